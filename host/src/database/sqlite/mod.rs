//! A SQLite file, opened read-only.

mod authorizer;

use std::path::{self, PathBuf};
use std::sync::Arc;

use rusqlite::StatementStatus::MemUsed;
use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags, Params, Row, Statement};

use super::rows::{Field, MAX_ROW, RowWriter};
use super::worker::Watch;
use super::{Column, Connection, Database, Engine, NOT_A_QUERY, NOT_ONE_STATEMENT, Outcome, Table};
use crate::kernel::size;

const STEPS_BETWEEN_CHECKS: i32 = 1000;
/// SQLite has no limit on one connection's memory, only on the length of a value. So the more
/// values a statement can hold at once, the shorter each must be.
const MAX_HELD_BYTES: usize = 2 << 30;
/// The least that a value adds to a prepared statement: an instruction and a register.
const STATEMENT_BYTES_PER_VALUE: usize = 80;
/// A tree's content as its file has it.
const CONTENT: &str = "iif(typeof(content) = 'blob', content, CAST(content AS TEXT))";

pub(super) struct File(pub PathBuf);

struct Reading {
    db: rusqlite::Connection,
    watch: Arc<Watch>,
    /// How to look a tree's path up. A cast would keep SQLite from using an index.
    key: &'static str,
}

impl Engine for File {
    fn dialect(&self) -> &'static str {
        "SQLite"
    }

    fn connect(self: Arc<Self>, watch: Arc<Watch>) -> Outcome<Box<dyn Connection>> {
        // A relative name could be taken for a URI, or for `:memory:`.
        let found = path::absolute(&self.0).and_then(|path| Ok((path.metadata()?, path)));
        let (status, path) = found.map_err(|cause| format!("cannot open its file: {cause}"))?;
        if !status.is_file() {
            return Err("cannot open its file: it is not a regular file".into());
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let db = rusqlite::Connection::open_with_flags(path, flags);
        let mut db = db.map_err(|_| "cannot open its file for reading")?;
        confine(&mut db, watch.clone()).map_err(message)?;
        let key = "path";
        Ok(Box::new(Reading { db, watch, key }))
    }
}

fn confine(db: &mut rusqlite::Connection, watch: Arc<Watch>) -> rusqlite::Result<()> {
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    // Otherwise a misspelt "column" is silently a string.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    db.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    db.execute_batch("PRAGMA query_only = ON; BEGIN")?;
    db.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || watch.check().is_err()))
}

impl Reading {
    fn each_row(
        &self,
        statement: &mut Statement,
        parameters: impl Params,
        mut visit: impl FnMut(&Row) -> Outcome,
    ) -> Outcome {
        let failure = |error| self.failure(error);
        let mut rows = statement.query(parameters).map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            visit(row)?;
        }
        Ok(())
    }

    fn failure(&self, error: rusqlite::Error) -> String {
        if error.sqlite_error_code() == Some(ErrorCode::TooBig)
            && let Ok(longest) = self.db.limit(Limit::SQLITE_LIMIT_LENGTH)
        {
            let limit = size(longest as u64);
            return format!("a value is larger than the limit of {limit}");
        }
        self.watch.check().err().unwrap_or_else(|| message(error))
    }

    fn prepare(&self, sql: &str) -> Outcome<Statement<'_>> {
        self.db.prepare(sql).map_err(message)
    }

    fn columns(&self, table: &str) -> rusqlite::Result<Vec<Column>> {
        let sql = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1";
        let column = |row: &Row| {
            let (name, sql_type) = (quoted(row.get(0)?), row.get(1)?);
            Ok(Column { name, sql_type })
        };
        self.db.prepare(sql)?.query_map([table], column)?.collect()
    }
}

impl Connection for Reading {
    fn query(&mut self, sql: &str, _: &Database, rows: &mut RowWriter) -> Outcome {
        authorizer::install(&self.db);
        let mut statement = self.prepare(sql)?;
        let count = statement.column_count();
        if !statement.readonly() || count == 0 {
            return Err(NOT_A_QUERY.into());
        }
        let values = statement.get_status(MemUsed) as usize / STATEMENT_BYTES_PER_VALUE;
        let longest = MAX_ROW.min(MAX_HELD_BYTES / values.next_power_of_two()) as i32;
        (self.db.set_limit(Limit::SQLITE_LIMIT_LENGTH, longest)).map_err(message)?;
        rows.begin(&statement.column_names().collect::<Vec<_>>())?;
        self.each_row(&mut statement, [], |row| {
            (0..count).try_for_each(|column| match row.get_ref(column).map_err(message)? {
                ValueRef::Null => rows.field(Field::Null),
                ValueRef::Integer(number) => rows.field(Field::Number(&number.to_string())),
                ValueRef::Real(number) => rows.field(Field::Number(&format!("{number:?}"))),
                ValueRef::Text(text) => rows.field(Field::Text(text)),
                ValueRef::Blob(bytes) => rows.field(Field::Binary(bytes)),
            })
        })
    }

    fn tables(&mut self) -> Outcome<Vec<Table>> {
        let sql = "SELECT name FROM pragma_table_list
                   WHERE type <> 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY name";
        let mut tables = Vec::new();
        self.each_row(&mut self.prepare(sql)?, [], |row| {
            let name: String = row.get(0).map_err(message)?;
            // A broken view, or a table of an extension, has no column that can be read.
            let columns = self.columns(&name).unwrap_or_default();
            let name = quoted(name);
            tables.push(Table { name, columns });
            self.watch.check()
        })?;
        Ok(tables)
    }

    fn list(&mut self, tree: &str, visit: &mut dyn FnMut(Option<&str>, u64) -> Outcome) -> Outcome {
        // A tree's queries read each page once, and growing a cache for them takes longer than that.
        (self.db.execute_batch("PRAGMA cache_size = -256")).map_err(message)?;
        let encoding = self.db.query_row("PRAGMA encoding", [], |row| row.get(0));
        let encoding: String = encoding.map_err(message)?;
        let measure = match encoding.as_str() {
            "UTF-8" => "octet_length(content)",
            _ => CONTENT,
        };
        let sql = format!("SELECT CAST(path AS TEXT), {measure}, typeof(path) FROM {tree}");
        let mut key = self.key;
        self.each_row(&mut self.prepare(&sql)?, [], |row| {
            let size = match row.get_ref_unwrap(1) {
                ValueRef::Integer(size) => size as u64,
                content => bytes(content).len() as u64,
            };
            if bytes(row.get_ref_unwrap(2)) != b"text" {
                key = "CAST(path AS TEXT)";
            }
            let path = row.get_ref_unwrap(0).as_str_or_null();
            visit(path.map_err(|_| "a row's path is not UTF-8")?, size)
        })?;
        self.key = key;
        Ok(())
    }

    fn fetch(
        &mut self,
        tree: &str,
        paths: &[String],
        visit: &mut dyn FnMut(&str, &[u8]),
    ) -> Outcome {
        let sql = format!(
            "SELECT CAST(path AS TEXT), {CONTENT} FROM {tree}
             WHERE {} IN (SELECT value FROM json_each(?))",
            self.key
        );
        self.each_row(&mut self.prepare(&sql)?, [crate::to_json(&paths)], |row| {
            let path = String::from_utf8_lossy(bytes(row.get_ref_unwrap(0)));
            visit(&path, bytes(row.get_ref_unwrap(1)));
            Ok(())
        })
    }
}

fn bytes(value: ValueRef<'_>) -> &[u8] {
    match value {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes,
        _ => &[],
    }
}

/// A name as a query has to write it.
fn quoted(name: String) -> String {
    let is_word = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|one| one.is_alphanumeric() || one == '_');
    // SAFETY: it only reads that many bytes, and the name has them.
    let keyword =
        unsafe { rusqlite::ffi::sqlite3_keyword_check(name.as_ptr().cast(), name.len() as _) };
    match is_word && keyword == 0 {
        true => name,
        false => format!("\"{}\"", name.replace('"', "\"\"")),
    }
}

fn message(error: rusqlite::Error) -> String {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::AuthorizationForStatementDenied), error) => authorizer::reason(&error),
        (_, rusqlite::Error::MultipleStatement) => NOT_ONE_STATEMENT.into(),
        // In full, it would repeat the statement.
        (_, rusqlite::Error::SqlInputError { msg, .. }) => msg,
        (_, other) => other.to_string(),
    }
}
