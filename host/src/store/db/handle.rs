//! The connection, which another thread may have for one errand while the run goes on.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use rusqlite::Connection;

use super::failure;
use crate::error::{Error, Result};

/// Every use waits until the errand is over.
pub(in crate::store) struct Handle {
    connection: Arc<InTurns>,
    /// From the first errand until the handle is settled.
    helper: RefCell<Option<Helper>>,
    is_away: Cell<bool>,
    /// SQLite may have ended the transaction for it, so no statement may follow.
    errand_failure: RefCell<Option<Error>>,
    was_used: Cell<bool>,
}

type Errand = Box<dyn FnOnce() -> Result<()> + Send>;

/// A thread that ends when this is dropped.
struct Helper {
    errands: Sender<Errand>,
    outcomes: Receiver<Result<()>>,
}

struct InTurns(Connection);

// SAFETY: a connection may move between threads, and `Handle` lets only one reach it at a time.
unsafe impl Sync for InTurns {}

impl Handle {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection: Arc::new(InTurns(connection)),
            helper: RefCell::default(),
            is_away: Cell::default(),
            errand_failure: RefCell::default(),
            was_used: Cell::default(),
        }
    }

    /// Whether it has been used since this was last asked.
    pub fn take_use(&self) -> bool {
        self.was_used.take()
    }

    /// Has another thread do `work`. Returns false if there is none to be had.
    ///
    /// # Safety
    ///
    /// No statement or other borrow of the connection may be alive.
    pub unsafe fn send_on_errand(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<()> + Send + 'static,
    ) -> Result<bool> {
        debug_assert!(!self.is_busy());
        self.require_no_failure()?;
        let connection = self.connection.clone();
        let errand = Box::new(move || work(&connection.0).map_err(failure));
        let helper = self.helper.take().or_else(Helper::start);
        let is_sent = (helper.as_ref()).is_some_and(|helper| helper.errands.send(errand).is_ok());
        self.helper.replace(helper);
        self.is_away.set(is_sent);
        Ok(is_sent)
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

    /// Lets the thread go. After a failure, the transaction must be rolled back.
    pub fn settle(&self) -> Result<()> {
        self.await_errand();
        self.helper.take();
        self.errand_failure.take().map_or(Ok(()), Err)
    }

    fn await_errand(&self) {
        if self.is_away.take()
            && let Some(helper) = &*self.helper.borrow()
        {
            let outcome = helper.outcomes.recv().unwrap_or_else(|_| {
                let reason = "a thread that had the connection panicked".into();
                Err(Error::Database { reason })
            });
            self.errand_failure.replace(outcome.err());
        }
    }
}

impl Helper {
    fn start() -> Option<Self> {
        let ((errands, received), (done, outcomes)) = (mpsc::channel::<Errand>(), mpsc::channel());
        let work = move || received.iter().try_for_each(|errand| done.send(errand()));
        thread::Builder::new().spawn(work).ok()?;
        Some(Self { errands, outcomes })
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
        self.await_errand();
    }
}
