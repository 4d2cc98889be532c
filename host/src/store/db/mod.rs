//! The connection: its settings, statements and errors.

mod cache;
mod commit;
mod create;
mod effort;
mod errand;
mod handle;
mod lent;
mod memory;

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{CachedStatement, Connection, ErrorCode, OpenFlags, OptionalExtension, Params};
use rustix::fs::{Access, access};

pub(super) use self::commit::Durability;
pub(crate) use self::create::Pages;
use self::effort::Effort;
pub(super) use self::errand::Fetch;
use self::handle::Handle;
pub(super) use self::lent::Lent;
use super::{Supplier, beside, lock};
use crate::error::{Error, OnHost, Result};

/// Long enough for another SQLite connection to finish a commit or to close. Writers of tapebox
/// queue on the writer lock instead.
const OTHER_PROGRAM_WAIT: Duration = Duration::from_secs(5);
/// Only a longer list is held against the size of the file.
const MANY_ROWS: usize = 1 << 16;
const LEAST_ROW: u64 = 8;

pub(crate) struct Db {
    pub(super) connection: Handle,
    effort: Arc<Effort>,
    /// Only the connection of a [`Resident`](super::Resident) has one.
    pub(super) tools: Option<Arc<Supplier>>,
    /// None in memory.
    file: Option<PathBuf>,
    /// Whether the next transaction starts a log where there was none.
    starts_log: Cell<bool>,
    /// Since the cache was last small.
    statements: Cell<u64>,
    pub(super) last_payload_was_new: Cell<bool>,
}

impl Db {
    /// The caller holds the writer lock. `pages` counts only if there is no store yet.
    pub(super) fn open_for_writing(path: &Path, pages: Pages) -> Result<Self> {
        if path.exists() {
            check_file(path, Access::READ_OK | Access::WRITE_OK)?;
        } else if !path.is_symlink() {
            Self::create(path, pages)?;
        }
        let has_log = beside(path, "-wal").exists();
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        Self::open(path, flags).inspect(|db| db.starts_log.set(!has_log))
    }

    pub(super) fn open_for_reading(path: &Path) -> Result<Self> {
        check_file(path, Access::READ_OK)?;
        let writable = |path: &Path| access(path, Access::WRITE_OK).is_ok();
        if writable(path) && path.parent().is_some_and(writable) {
            // A read-only connection would leave its `-wal` and `-shm` files behind.
            Self::open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)
        } else if beside(path, "-wal").exists() {
            Self::open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        } else {
            let escaped: String = (path.as_os_str().as_bytes().iter())
                .map(|byte| format!("%{byte:02x}"))
                .collect();
            Self::open_as(
                path,
                format!("file:{escaped}?immutable=1").as_ref(),
                OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
            )
        }
    }

    pub(super) fn open(path: &Path, flags: OpenFlags) -> Result<Self> {
        Self::open_as(path, path, flags)
    }

    pub(super) fn open_as(path: &Path, name: &Path, flags: OpenFlags) -> Result<Self> {
        let connection = Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX);
        Self::configure(connection.map_err(failure)?, Some(path.to_owned()))
    }

    /// Gives our settings to a connection that was opened elsewhere.
    pub(super) fn adopt(connection: Connection) -> Result<Self> {
        let file = connection.path().filter(|path| !path.is_empty());
        let file = file.map(PathBuf::from);
        Self::configure(connection, file)
    }

    fn configure(mut connection: Connection, file: Option<PathBuf>) -> Result<Self> {
        let configure = || {
            // A store is data: nothing in its schema may act on our behalf.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
            // Otherwise a cached statement is planned again for each value that is bound.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
            connection.execute_batch("PRAGMA cell_size_check = ON")?;
            connection.set_prepared_statement_cache_capacity(64);
            connection.busy_timeout(OTHER_PROGRAM_WAIT)
        };
        configure().map_err(failure)?;
        let effort = Effort::bound(&mut connection, file.as_deref()).map_err(failure)?;
        Ok(Self {
            connection: Handle::new(connection),
            effort,
            tools: None,
            file,
            starts_log: Cell::new(false),
            statements: Cell::new(0),
            last_payload_was_new: Cell::new(false),
        })
    }

    pub(super) fn become_resident(&mut self, tools: Arc<Supplier>) -> Result<()> {
        self.tools = Some(tools);
        self.effort.allow_for(self.file_size()?);
        Ok(())
    }

    /// If so, durability and checkpoints are its owner's business.
    pub(super) fn is_resident(&self) -> bool {
        self.tools.is_some()
    }

    /// Makes the connection fit for the next operation, however the last one ended.
    pub(super) fn reset(&mut self) -> Result<()> {
        // Only a panic leaves an errand's failure, and its transaction is rolled back here.
        let _ = self.connection.settle();
        if self.effort.rebind() {
            self.end_query()?;
        }
        if !self.connection.is_autocommit() {
            self.execute("ROLLBACK", [])?;
        }
        self.shrink_cache()
    }

    /// The store's file and those that may stand beside it while it is open.
    pub fn own_files(&self) -> Vec<PathBuf> {
        let suffixes = ["", "-wal", "-shm", "-journal", lock::SUFFIX];
        (self.file.iter())
            .flat_map(|file| suffixes.map(|suffix| beside(file, suffix)))
            .collect()
    }

    /// For the user's own SQL, which may take as long as it likes.
    pub(super) fn allow_any_effort(&self) {
        self.effort.unbind();
    }

    /// The connection, for a new piece of work.
    pub(super) fn ready(&self) -> Result<&Connection> {
        self.connection.require_no_failure()?;
        self.effort.restart(&self.connection);
        self.count_statement()?;
        Ok(&self.connection)
    }

    pub(super) fn batch(&self, sql: &str) -> Result<()> {
        self.ready()?.execute_batch(sql).map_err(failure)
    }

    pub(super) fn statement(&self, sql: &str) -> Result<CachedStatement<'_>> {
        self.ready()?.prepare_cached(sql).map_err(failure)
    }

    /// Returns how many rows changed.
    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.statement(sql)?.execute(params).map_err(failure)
    }

    /// Returns the new row's id.
    pub(super) fn insert(&self, sql: &str, params: impl Params) -> Result<u64> {
        self.execute(sql, params)?;
        u64::try_from(self.connection.last_insert_rowid())
            .map_err(|_| Error::damaged("a table has negative ids"))
    }

    /// The first row, if there is one.
    pub(super) fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let row = self.statement(sql)?.query_row(params, read);
        row.optional().map_err(failure)
    }

    /// The first column of the first row, if there is one.
    pub(super) fn value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        self.row(sql, params, |row| row.get(0))
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.statement(sql)?;
        let mut rows = Vec::new();
        for row in statement.query_map(params, read).map_err(failure)? {
            rows.push(row.map_err(failure)?);
            // The bound on effort alone would let endless rows fill the memory first.
            if rows.len().is_multiple_of(MANY_ROWS)
                && rows.len() as u64 * LEAST_ROW > self.file_size()?
            {
                return Err(Error::damaged(
                    "a table has more rows than the file has room for",
                ));
            }
        }
        Ok(rows)
    }
}

/// Opening a pipe could wait for ever.
fn check_file(path: &Path, wanted: Access) -> Result<()> {
    access(path, wanted).on_host(path)?;
    let refusal = || super::inspect::not_a_store(path, "it is not a regular file");
    path.is_file().then_some(()).ok_or_else(refusal)
}

/// Not a `From` impl, which would make rusqlite part of the public API.
pub(super) fn failure(error: rusqlite::Error) -> Error {
    use rusqlite::Error::{
        FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, Utf8Error,
    };
    // SQLite says only "disk I/O error" for most ways of running out of room.
    let cause = io::Error::last_os_error();
    let lacks_room = matches!(
        cause.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge
    );
    match (error.sqlite_error_code(), &error) {
        (Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure), _) if lacks_room => {
            Error::Full { cause }
        }
        (Some(ErrorCode::OperationInterrupted), _) => {
            Error::damaged("a query took far more work than the file's size explains")
        }
        (Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked), _) => Error::Locked,
        (Some(ErrorCode::DatabaseCorrupt), _)
        | (
            _,
            FromSqlConversionFailure(..)
            | IntegralValueOutOfRange(..)
            | InvalidColumnType(..)
            | Utf8Error(..),
        ) => Error::damaged(error.to_string()),
        _ => Error::Database {
            reason: error.to_string(),
        },
    }
}
