//! The connection, which another thread may have for one errand while the run goes on.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use rusqlite::Connection;

use super::failure;
use crate::error::{Error, Result};

/// Every use waits until the errand is over.
pub(in crate::store) struct Handle {
    connection: Arc<InTurns>,
    errand: RefCell<Option<JoinHandle<Result<()>>>>,
    /// SQLite may have ended the transaction for it, so no statement may follow.
    errand_failure: RefCell<Option<Error>>,
    was_used: Cell<bool>,
}

struct InTurns(Connection);

// SAFETY: a connection may move between threads, and `Handle` lets only one reach it at a time.
unsafe impl Sync for InTurns {}

impl Handle {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection: Arc::new(InTurns(connection)),
            errand: RefCell::default(),
            errand_failure: RefCell::default(),
            was_used: Cell::default(),
        }
    }

    /// Whether it has been used since this was last asked.
    pub fn take_use(&self) -> bool {
        self.was_used.take()
    }

    /// Has another thread do `work` in the open transaction. Returns false if there is none to be had.
    ///
    /// # Safety
    ///
    /// No statement or other borrow of the connection may be alive.
    pub unsafe fn send_on_errand(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<()> + Send + 'static,
    ) -> Result<bool> {
        debug_assert!(!self.is_busy() && !self.is_autocommit());
        self.require_no_failure()?;
        let connection = self.connection.clone();
        let errand = thread::Builder::new().spawn(move || work(&connection.0).map_err(failure));
        self.errand.replace(errand.ok());
        Ok(self.errand.borrow().is_some())
    }

    pub fn require_no_failure(&self) -> Result<()> {
        self.await_errand();
        match &*self.errand_failure.borrow() {
            None => Ok(()),
            Some(error) => Err(Error::Database {
                reason: error.to_string(),
            }),
        }
    }

    /// Waits for the errand, and gives up its failure. The transaction must then be rolled back.
    pub fn settle(&self) -> Result<()> {
        self.await_errand();
        self.errand_failure.take().map_or(Ok(()), Err)
    }

    fn await_errand(&self) {
        match self.errand.take().map(JoinHandle::join) {
            None | Some(Ok(Ok(()))) => {}
            Some(Ok(Err(error))) => *self.errand_failure.borrow_mut() = Some(error),
            Some(Err(panic)) => std::panic::resume_unwind(panic),
        }
    }
}

impl Deref for Handle {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.await_errand();
        self.was_used.set(true);
        &self.connection.0
    }
}

impl DerefMut for Handle {
    fn deref_mut(&mut self) -> &mut Connection {
        self.await_errand();
        &mut Arc::get_mut(&mut self.connection)
            .expect("only an errand shares it")
            .0
    }
}

impl Drop for Handle {
    /// The file must be closed by the time that the writer lock is released.
    fn drop(&mut self) {
        let _ = self.errand.take().map(JoinHandle::join);
    }
}
