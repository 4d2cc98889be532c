//! The interface `provider-state`: a component's keys and values, in a SQLite file of their own.
//!
//! They are not in the store, where a guest could change them behind the component's rules.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension};
use wasmtime::component::Linker;
use wasmtime::format_err;

use crate::lock;
use crate::wasi::Process;

/// The file may grow to 65,536 pages of 4 KiB.
const SETUP: &str = "PRAGMA trusted_schema = OFF; PRAGMA max_page_count = 65536;
    CREATE TABLE IF NOT EXISTS provider_state (key TEXT PRIMARY KEY, value BLOB NOT NULL)";
/// SQLite counts milliseconds in 32 bits.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct State {
    file: Option<PathBuf>,
    /// How long to wait for another run's request.
    wait: Duration,
    session: Mutex<Session>,
}

#[derive(Default)]
struct Session {
    connection: Option<Connection>,
    may_change: bool,
}

impl State {
    pub fn new(file: Option<PathBuf>, wait: Duration) -> Self {
        Self {
            file,
            wait: wait.min(LONGEST_WAIT),
            session: Mutex::default(),
        }
    }

    pub fn link(self: &Arc<Self>, linker: &mut Linker<Process>) -> wasmtime::Result<()> {
        let mut interface = linker.instance("tapebox:sys/provider-state@0.1.0")?;
        let state = self.clone();
        interface.func_wrap("get", move |_, (key,): (String,)| {
            let sql = "SELECT value FROM provider_state WHERE key = ?";
            let value = |row: &rusqlite::Row| row.get::<_, Vec<u8>>(0);
            Ok((state.access(|db| db.query_row(sql, [key], value).optional())?,))
        })?;
        let state = self.clone();
        interface.func_wrap("find", move |_, (prefix,): (String,)| {
            // No UTF-8 has the byte FF.
            let sql = "SELECT key FROM provider_state
                       WHERE key >= ?1 AND key < ?1 || CAST(x'ff' AS TEXT) ORDER BY key";
            let keys: Vec<String> = state
                .access(|db| (db.prepare(sql)?.query_map([prefix], |row| row.get(0))?).collect())?;
            Ok((keys,))
        })?;
        let state = self.clone();
        interface.func_wrap("set", move |_, (key, value): (String, Vec<u8>)| {
            state.change("REPLACE INTO provider_state VALUES (?, ?)", (key, value))
        })?;
        let state = self.clone();
        interface.func_wrap("delete", move |_, (key,): (String,)| {
            state.change("DELETE FROM provider_state WHERE key = ?", [key])
        })
    }

    pub fn begin(&self, may_change: bool) {
        lock(&self.session).may_change = may_change;
    }

    /// Keeps or drops the changes since `begin`.
    pub fn end(&self, keep: bool) -> rusqlite::Result<()> {
        let mut session = lock(&self.session);
        // A connection that fails is dropped, which rolls it back.
        if let Some(db) = session.connection.take_if(|db| !db.is_autocommit()) {
            db.execute_batch(if keep { "COMMIT" } else { "ROLLBACK" })?;
            session.connection = Some(db);
        }
        Ok(())
    }

    fn change(&self, sql: &str, values: impl rusqlite::Params) -> wasmtime::Result<()> {
        if !lock(&self.session).may_change {
            return Err(format_err!(
                "only write, create and remove may change its state"
            ));
        }
        if self.file.is_none() {
            return Err(format_err!("it was given no file for its state"));
        }
        self.access(|db| db.execute(sql, values)).map(drop)
    }

    /// Without a file, the state is empty.
    fn access<T: Default>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> wasmtime::Result<T> {
        let session = &mut *lock(&self.session);
        let may_change = session.may_change;
        let Some(file) = (self.file.as_ref()).filter(|file| may_change || file.exists()) else {
            return Ok(T::default());
        };
        let attempt = || {
            let db = match session.connection.take() {
                Some(db) => db,
                None => {
                    let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
                    let db = Connection::open_with_flags(file, flags)?;
                    db.busy_timeout(self.wait)?;
                    db.execute_batch(SETUP).map(|()| db)?
                }
            };
            let db = session.connection.insert(db);
            if db.is_autocommit() {
                db.execute_batch(if may_change {
                    "BEGIN IMMEDIATE"
                } else {
                    "BEGIN"
                })?;
            }
            work(db)
        };
        // SQLite's own message may name the host's file.
        attempt().map_err(|error| match error.sqlite_error() {
            Some(cause) => format_err!("its state cannot be used: {cause}"),
            None => format_err!("its state cannot be read"),
        })
    }
}
