//! The checks that a file passes before it is used as a store.
//!
//! A schema is code that SQLite runs for whoever reads or writes. So the tables that tapebox uses
//! must behave as its own do, whatever else an application has added.

mod shape;
mod sql_text;

use std::path::Path;

use rusqlite::ErrorCode;

use super::db::{Db, failure};
use super::schema::{self, FORMAT};
use crate::error::{Error, Result};

const OWN_PREFIX: &str = "tape_";
const ESSENTIAL: [&str; 3] = ["fs_inode", "fs_dentry", "fs_data"];
const SEQUENCE: (&str, &str) = ("sqlite_sequence", "name, seq");
/// A table or view with such a name would hide one of SQLite's table-valued functions.
const FUNCTION_PREFIXES: [&str; 5] = [
    "pragma_",
    "json_each",
    "json_tree",
    "jsonb_each",
    "jsonb_tree",
];
/// On all the tables that tapebox writes. Each is a further copy of what it writes.
const MOST_INDEXES: usize = 64;
/// Past the largest id, SQLite picks ids at random, and the tape would lose its order.
const ORDERED_TABLES: [&str; 2] = ["tape_runs", "tool_calls"];
const MAX_ID: i64 = 1 << 62;

const SCHEMA: &str = "SELECT lower(type), lower(name), lower(tbl_name), rootpage, coalesce(sql, '')
                      FROM main.sqlite_schema";

/// A row of `sqlite_schema`. SQLite holds its kind and names against its SQL, ignoring case.
struct Object {
    kind: String,
    name: String,
    table: String,
    root_page: i64,
    /// Empty for the index of a key.
    sql: String,
}

pub(super) fn not_a_store(path: &Path, reason: impl Into<String>) -> Error {
    Error::NotAStore {
        path: path.to_owned(),
        reason: reason.into(),
    }
}

/// Refuses a file that this release cannot use. Returns the names of its tables.
pub(super) fn inspect(db: &Db, path: &Path) -> Result<Vec<String>> {
    if let Err(error) = db.connection.prepare_cached(SCHEMA) {
        return Err(match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => not_a_store(path, "it is not a SQLite database"),
            _ => failure(error),
        });
    }
    let objects = objects(db)?;
    // SQLite takes a file of one byte for an empty database.
    if objects.is_empty() && path.metadata().is_ok_and(|file| file.len() == 1) {
        return Err(not_a_store(path, "it is not a SQLite database"));
    }
    // The file's header would otherwise choose how much memory its pages take.
    db.start_with_small_cache()?;
    if db.value::<String>("PRAGMA encoding", [])?.as_deref() != Some("UTF-8") {
        return Err(not_a_store(path, "its text is not UTF-8"));
    }
    // First, since a later format may differ in anything else.
    if let Some(config) = objects.iter().find(|object| object.name == "tape_config") {
        check_object(db, path, config)?;
        check_format(db, path)?;
    }
    for object in &objects {
        check_object(db, path, object)?;
    }
    let is_added_index = |object: &&Object| {
        object.kind == "index" && !object.sql.is_empty() && columns_of(&object.table).is_some()
    };
    if objects.iter().filter(is_added_index).count() > MOST_INDEXES {
        let reason = format!("its tables have more than {MOST_INDEXES} indexes");
        return Err(not_a_store(path, reason));
    }
    let tables = objects.iter().filter(|object| object.kind == "table");
    let present: Vec<_> = tables.map(|table| table.name.clone()).collect();
    let has = |table: &str| present.iter().any(|name| name == table);
    if let Some(table) = ESSENTIAL.iter().find(|table| !has(table))
        && !objects.is_empty()
    {
        let reason = format!("it is a SQLite database without the table {table}");
        return Err(not_a_store(path, reason));
    }
    for table in ORDERED_TABLES.iter().filter(|table| has(table)) {
        let last = db.value(&format!("SELECT max(id) FROM {table}"), [])?;
        if let Some(id) = last.flatten().filter(|id| !(0..MAX_ID).contains(id)) {
            return Err(Error::damaged(format!("{table} has the id {id}")));
        }
    }
    Ok(present)
}

/// The tables of tapebox that the file has, if verifying the others would run their SQL.
pub(super) fn only_tables_to_verify(db: &Db) -> Result<Option<Vec<String>>> {
    let objects = objects(db)?;
    let is_passive = |object: &Object| match object.kind.as_str() {
        "table" => !sql_text::has_any(&object.sql, &["as", "check", "virtual"]),
        "index" => sql_text::is_cheap_index(&object.sql),
        _ => true,
    };
    let is_own = |object: &Object| columns_of(&object.table).is_some();
    if (objects.iter()).all(|object| is_own(object) || is_passive(object)) {
        return Ok(None);
    }
    let tables = (objects.into_iter()).filter(|object| object.kind == "table" && is_own(object));
    Ok(Some(tables.map(|table| table.name).collect()))
}

fn objects(db: &Db) -> Result<Vec<Object>> {
    let objects = db.rows(SCHEMA, [], |row| {
        Ok(Object {
            kind: row.get(0)?,
            name: row.get(1)?,
            table: row.get(2)?,
            root_page: row.get::<_, Option<_>>(3)?.unwrap_or(0),
            sql: row.get(4)?,
        })
    })?;
    let mut root_pages = foldhash::HashSet::default();
    for object in &objects {
        // SQLite would read only as far as the NUL, and so see something else than we do.
        let texts = [&object.kind, &object.name, &object.table, &object.sql];
        if texts.iter().any(|text| text.contains('\0'))
            || (object.root_page != 0 && !root_pages.insert(object.root_page))
        {
            let name = &object.name;
            return Err(Error::damaged(format!("the schema of {name} is malformed")));
        }
    }
    Ok(objects)
}

/// The definition of a table that tapebox uses.
fn columns_of(table: &str) -> Option<&'static str> {
    let mut tables = schema::TABLES.iter().chain([&SEQUENCE]);
    tables.find_map(|&(name, columns)| (name == table).then_some(columns))
}

fn check_object(db: &Db, path: &Path, object: &Object) -> Result<()> {
    let Object {
        kind, name, table, ..
    } = object;
    match objection(db, object)? {
        Some(fault) if kind == "index" => Err(format!("its index {name} on {table} {fault}")),
        Some(fault) => Err(format!("its {kind} {name} {fault}")),
        None => Ok(()),
    }
    .map_err(|reason| not_a_store(path, reason))
}

fn objection(db: &Db, object: &Object) -> Result<Option<String>> {
    let Object { name, sql, .. } = object;
    let unless = |is_fine: bool, fault: &str| Ok((!is_fine).then(|| fault.to_owned()));
    let is = |ours: String| sql_text::is_same(sql, &ours);
    let is_own = name.starts_with(OWN_PREFIX);
    match (object.kind.as_str(), columns_of(&object.table)) {
        // The connection fires no triggers.
        ("trigger", _) | ("index", None) => Ok(None),
        ("index", Some(_)) if sql.is_empty() => Ok(None),
        ("index", Some(_)) if !sql_text::is_cheap_index(sql) => {
            unless(false, "has an expression that may be costly")
        }
        ("index", Some(columns)) if sql_text::has_any(sql, &["unique"]) => {
            shape::difference(db, &object.table, columns)
        }
        ("index", Some(_)) => Ok(None),
        ("table", Some(columns)) if is(format!("CREATE TABLE {name} ({columns})")) => Ok(None),
        ("table", Some(_)) if is_own => unless(false, "is not as tapebox makes it"),
        ("table", Some(columns)) => {
            let mut clauses = ["check", "collate", "conflict", "virtual"].into_iter();
            match clauses.find(|word| sql_text::has_any(sql, &[word])) {
                Some(word) => Ok(Some(format!("is declared with {}", word.to_uppercase()))),
                None => shape::difference(db, name, columns),
            }
        }
        (_, Some(_)) => unless(false, "stands in for a table"),
        _ if FUNCTION_PREFIXES.iter().any(|own| name.starts_with(own)) => {
            unless(false, "hides a function of SQLite")
        }
        (kind, None) => match schema::VIEWS.iter().find(|(view, _)| view == name) {
            Some((_, query)) => unless(
                is(format!("CREATE VIEW {name} AS {query}")),
                "is not as tapebox makes it",
            ),
            None => unless(
                !is_own || (kind == "table" && !sql_text::has_any(sql, &["as", "virtual"])),
                "has a name that belongs to tapebox",
            ),
        },
    }
}

fn check_format(db: &Db, path: &Path) -> Result<()> {
    let sql = "SELECT CAST(value AS INTEGER) FROM tape_config WHERE key = 'format'";
    match db.value::<u64>(sql, [])? {
        Some(1..=FORMAT) => Ok(()),
        Some(found) if found > FORMAT => Err(Error::NewerFormat {
            path: path.to_owned(),
            found,
            supported: FORMAT,
        }),
        _ => Err(Error::damaged("tape_config names no format")),
    }
}
