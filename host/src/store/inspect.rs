//! The checks that a file passes before it is used as a store.

use std::path::Path;

use rusqlite::ErrorCode;

use super::db::{Db, failure};
use super::schema::FORMAT;
use crate::error::{Error, Result};

/// Columns that other versions of AgentFS lack.
const RECENT_COLUMNS: &[(&str, &str)] = &[
    (
        "fs_inode",
        "nlink, rdev, atime_nsec, mtime_nsec, ctime_nsec",
    ),
    ("tool_calls", "status"),
];

pub(super) fn not_a_store(path: &Path, reason: impl Into<String>) -> Error {
    Error::NotAStore {
        path: path.to_owned(),
        reason: reason.into(),
    }
}

/// Refuses a file that this release cannot use. Returns the names of its tables.
pub(super) fn inspect(db: &Db, path: &Path) -> Result<Vec<String>> {
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table'";
    if let Err(error) = db.connection.prepare_cached(sql) {
        return Err(match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => not_a_store(path, "it is not a SQLite database"),
            _ => failure(error),
        });
    }
    let present: Vec<String> = db.rows(sql, [], |row| row.get(0))?;
    let has = |table: &str| present.iter().any(|name| name == table);
    if has("tape_config") {
        check_format(db, path)?;
    }
    if present.is_empty() {
        // SQLite takes a file of one byte for an empty database.
        return match path.metadata() {
            Ok(file) if file.len() == 1 => Err(not_a_store(path, "it is not a SQLite database")),
            _ => Ok(present),
        };
    }
    let essential = ["fs_inode", "fs_dentry", "fs_data"];
    if let Some(table) = essential.iter().find(|table| !has(table)) {
        let reason = format!("it is a SQLite database without the table {table}");
        return Err(not_a_store(path, reason));
    }
    for (table, columns) in RECENT_COLUMNS.iter().filter(|(table, _)| has(table)) {
        if db
            .statement(&format!("SELECT {columns} FROM {table}"))
            .is_err()
        {
            let reason = format!("its table {table} is not that of AgentFS schema 0.4 ({columns})");
            return Err(not_a_store(path, reason));
        }
    }
    Ok(present)
}

fn check_format(db: &Db, path: &Path) -> Result<()> {
    let sql = "SELECT CAST(value AS INTEGER) FROM tape_config WHERE key = 'format'";
    match db.value::<u64>(sql, [])? {
        Some(FORMAT) => Ok(()),
        Some(found) if found > FORMAT => Err(Error::NewerFormat {
            path: path.to_owned(),
            found,
            supported: FORMAT,
        }),
        _ => Err(Error::damaged("tape_config names no format")),
    }
}
