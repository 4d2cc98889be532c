//! The tables. `docs/format.md` describes them.
//!
//! The SDKs cannot open a file with CHECK constraints, triggers, generated columns or a unique
//! column in a table WITHOUT ROWID, so there are none.
//!
//! A store is refused unless its `tape_*` definitions are these, word for word, so changing one takes
//! a new format.

use std::path::Path;

use super::db::{Db, Durability};
use super::inspect::{inspect, not_a_store};
use super::{Block, Inode, Kind, ROOT, Time};
use crate::error::{Error, Result};

pub(super) const FORMAT: u64 = 2;
const MAX_CHUNK_SIZE: usize = 16 << 20;

pub(super) const TABLES: &[(&str, &str)] = &[
    ("fs_config", "key TEXT PRIMARY KEY, value TEXT NOT NULL"),
    (
        "fs_inode",
        "ino INTEGER PRIMARY KEY AUTOINCREMENT, mode INTEGER NOT NULL, \
         nlink INTEGER NOT NULL DEFAULT 0, uid INTEGER NOT NULL DEFAULT 0, \
         gid INTEGER NOT NULL DEFAULT 0, size INTEGER NOT NULL DEFAULT 0, \
         atime INTEGER NOT NULL, mtime INTEGER NOT NULL, ctime INTEGER NOT NULL, \
         rdev INTEGER NOT NULL DEFAULT 0, atime_nsec INTEGER NOT NULL DEFAULT 0, \
         mtime_nsec INTEGER NOT NULL DEFAULT 0, ctime_nsec INTEGER NOT NULL DEFAULT 0",
    ),
    (
        "fs_dentry",
        "id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, parent_ino INTEGER NOT NULL, \
         ino INTEGER NOT NULL, UNIQUE (parent_ino, name)",
    ),
    (
        "fs_data",
        "ino INTEGER NOT NULL, chunk_index INTEGER NOT NULL, data BLOB NOT NULL, \
         PRIMARY KEY (ino, chunk_index)",
    ),
    (
        "fs_symlink",
        "ino INTEGER PRIMARY KEY, target TEXT NOT NULL",
    ),
    (
        "kv_store",
        "key TEXT PRIMARY KEY, value TEXT NOT NULL, created_at INTEGER DEFAULT (unixepoch()), \
         updated_at INTEGER DEFAULT (unixepoch())",
    ),
    // Without the SDKs' AUTOINCREMENT and indexes, which would halve the rate of recording.
    (
        "tool_calls",
        "id INTEGER PRIMARY KEY, name TEXT NOT NULL, parameters TEXT, result TEXT, error TEXT, \
         status TEXT NOT NULL DEFAULT 'pending', started_at INTEGER NOT NULL, \
         completed_at INTEGER, duration_ms INTEGER",
    ),
    ("tape_config", "key TEXT PRIMARY KEY, value TEXT NOT NULL"),
    (
        "tape_runs",
        "id INTEGER PRIMARY KEY, argv TEXT NOT NULL, session TEXT, program BLOB, \
         dry_run INTEGER NOT NULL, started_ms INTEGER NOT NULL, state TEXT NOT NULL, \
         exit_code INTEGER, duration_ms INTEGER, first_call INTEGER, last_call INTEGER, \
         shell_state BLOB, digest BLOB, chain BLOB, previous_chain BLOB, follows INTEGER, \
         archived INTEGER NOT NULL DEFAULT 0, collected INTEGER NOT NULL DEFAULT 0",
    ),
    (
        "tape_archive",
        "last_call INTEGER PRIMARY KEY, first_call INTEGER NOT NULL, calls INTEGER NOT NULL, \
         data BLOB NOT NULL",
    ),
    (
        "tape_payloads",
        "id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, \
         data BLOB",
    ),
    (
        "tape_journal",
        "run INTEGER NOT NULL, kind TEXT NOT NULL, ino INTEGER NOT NULL, item BLOB NOT NULL, \
         old_state BLOB, new_state BLOB, PRIMARY KEY (kind, ino, item, run)",
    ),
    (
        "tape_found",
        "run INTEGER NOT NULL, kind TEXT NOT NULL, ino INTEGER NOT NULL, item BLOB NOT NULL, \
         state BLOB, PRIMARY KEY (kind, ino, item, run)",
    ),
    (
        "tape_writes",
        "run INTEGER NOT NULL, path TEXT NOT NULL, pid INTEGER, program TEXT, \
         PRIMARY KEY (path, run, pid)",
    ),
    ("tape_tools", "name TEXT PRIMARY KEY, program BLOB NOT NULL"),
    // From format 2 on.
    (
        "fs_whiteout",
        "path TEXT PRIMARY KEY, created_at INTEGER NOT NULL",
    ),
    ("tape_bases", "path TEXT PRIMARY KEY, base TEXT NOT NULL"),
    super::effects::TABLE,
    super::requests::TABLE,
];

pub(super) const INDEXES: &[(&str, &str)] = &[
    ("tape_dentry_by_inode", "fs_dentry (ino)"),
    ("tape_journal_by_run", "tape_journal (run)"),
    ("tape_writes_by_run", "tape_writes (run)"),
    ("tape_runs_by_session", "tape_runs (session)"),
    ("tape_runs_by_start", "tape_runs (started_ms)"),
];

/// For users alone. Every start parses them, so they are few and short.
pub(super) const VIEWS: &[(&str, &str)] = &[
    (
        "tape_log",
        "SELECT id AS run, datetime(started_ms / 1000, 'unixepoch') AS started, session, argv, \
         state, exit_code, duration_ms, last_call - first_call AS calls, dry_run, archived, \
         collected FROM tape_runs",
    ),
    // CROSS JOIN keeps SQLite from searching all runs for each call.
    (
        "tape_calls",
        "SELECT c.id AS id, r.id AS run, parameters ->> 'pid' AS pid, name, \
         parameters ->> 'path' AS path, error, parameters, result \
         FROM tape_runs r CROSS JOIN tool_calls c WHERE c.id >= first_call AND c.id < last_call",
    ),
    (
        "tape_files",
        "SELECT DISTINCT run, pid, path, substr(name, 5) AS access FROM tape_calls \
         WHERE name IN ('sys.read', 'sys.readdir') AND path NOT NULL AND error IS NULL \
         UNION ALL SELECT DISTINCT run, pid, path, 'write' FROM tape_writes",
    ),
];

/// Checks the file, stands empty temporary tables in for missing ones, and starts the read.
pub(super) fn prepare_for_reading(db: &Db, path: &Path) -> Result<()> {
    db.batch("BEGIN")?;
    let present = inspect(db, path)?;
    if present.is_empty() {
        return Err(not_a_store(path, "it is empty"));
    }
    create_missing(db, &present, "TEMP")?;
    db.batch("PRAGMA query_only = ON")
}

/// Checks the file and adds whatever tables it lacks, which is all that an older format needs.
pub(super) fn prepare_for_writing(db: &Db, path: &Path) -> Result<()> {
    db.batch("BEGIN")?;
    let present = inspect(db, path)?;
    db.batch("COMMIT; PRAGMA journal_mode = WAL")?;
    if missing(&present).next().is_none() {
        return Ok(());
    }
    db.transaction_with(Durability::Process, || {
        create_missing(db, &present, "")?;
        for (name, columns) in INDEXES {
            db.batch(&format!("CREATE INDEX IF NOT EXISTS {name} ON {columns}"))?;
        }
        for (name, query) in VIEWS {
            db.batch(&format!("CREATE VIEW IF NOT EXISTS {name} AS {query}"))?;
        }
        if present.is_empty() {
            db.execute(
                "INSERT INTO fs_config VALUES ('chunk_size', ?), ('schema_version', '0.4')",
                [Block::SIZE],
            )?;
            let mut root = Inode::new(Kind::Directory, 0o755, Time::now());
            root.nlink = 1;
            db.write_inode(ROOT, Some(&root))?;
        }
        db.execute("REPLACE INTO tape_config VALUES ('format', ?)", [FORMAT])?;
        Ok(())
    })
}

pub(super) fn chunk_size(db: &Db) -> Result<usize> {
    let sql = "SELECT CAST(value AS TEXT) FROM fs_config WHERE key = 'chunk_size'";
    // The SDKs assume 4 KiB where the file does not say.
    let text = db.value(sql, [])?.unwrap_or_else(|| String::from("4096"));
    text.parse()
        .ok()
        .filter(|size| (1..=MAX_CHUNK_SIZE).contains(size))
        .ok_or_else(|| Error::damaged(format!("its chunk size is {text:?}")))
}

fn missing(present: &[String]) -> impl Iterator<Item = &(&str, &str)> {
    (TABLES.iter()).filter(|(table, _)| !present.iter().any(|name| name == table))
}

fn create_missing(db: &Db, present: &[String], modifier: &str) -> Result<()> {
    missing(present).try_for_each(|(table, columns)| {
        db.batch(&format!("CREATE {modifier} TABLE {table} ({columns})"))
    })
}
