//! The connection, which another thread may have for some errands while the run goes on.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use rusqlite::Connection;

use crate::error::{Error, Result};

const MOST_ERRANDS: usize = 4;

/// Every use waits until the errands are over.
pub(in crate::store) struct Handle {
    connection: Arc<InTurns>,
    /// From the first errand until the handle is settled.
    helper: RefCell<Option<Helper>>,
    /// How many have been sent, and not yet heard of.
    errands: Cell<usize>,
    /// SQLite may have ended the transaction for it, so no statement may follow.
    errand_failure: RefCell<Option<Error>>,
    was_used: Cell<bool>,
}

type Errand = Box<dyn FnOnce() -> Result<()> + Send>;

/// A thread that runs errands in order, and none after one has failed. It ends when this is dropped.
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
            errands: Cell::default(),
            errand_failure: RefCell::default(),
            was_used: Cell::default(),
        }
    }

    /// Whether it has been used since this was last asked. Errands do not count.
    pub fn take_use(&self) -> bool {
        self.was_used.take()
    }

    /// Has another thread do `work` after the errands before it, or this one if there is no other.
    ///
    /// # Safety
    ///
    /// No statement or other borrow of the connection may be alive.
    pub(super) unsafe fn send(
        &self,
        work: impl FnOnce(&Connection) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.await_all_but(MOST_ERRANDS - 1);
        self.known_failure()?;
        let connection = self.connection.clone();
        let errand: Errand = Box::new(move || {
            debug_assert!(!connection.0.is_busy());
            work(&connection.0)
        });
        let mut helper = self.helper.borrow_mut();
        *helper = helper.take().or_else(Helper::start);
        let Some(helper) = &*helper else {
            return errand();
        };
        // Only a panic ends the thread early, and that shows among the outcomes.
        let _ = helper.errands.send(errand);
        self.errands.update(|count| count + 1);
        Ok(())
    }

    pub fn require_no_failure(&self) -> Result<()> {
        self.await_all_but(0);
        self.known_failure()
    }

    /// Lets the thread go. After a failure, the transaction must be rolled back.
    pub fn settle(&self) -> Result<()> {
        self.await_all_but(0);
        self.helper.take();
        self.errand_failure.take().map_or(Ok(()), Err)
    }

    fn known_failure(&self) -> Result<()> {
        match &*self.errand_failure.borrow() {
            None => Ok(()),
            Some(error) => Err(Error::Database {
                reason: error.to_string(),
            }),
        }
    }

    fn await_all_but(&self, left: usize) {
        while self.errands.get() > left
            && let Some(helper) = &*self.helper.borrow()
        {
            self.errands.update(|count| count - 1);
            let outcome = helper.outcomes.recv().unwrap_or_else(|_| {
                let reason = "a thread that had the connection panicked".into();
                Err(Error::Database { reason })
            });
            if let Err(error) = outcome {
                self.errand_failure.borrow_mut().get_or_insert(error);
            }
        }
    }
}

impl Helper {
    fn start() -> Option<Self> {
        let ((errands, received), (done, outcomes)) = (mpsc::channel::<Errand>(), mpsc::channel());
        let work = move || {
            let mut has_failed = false;
            for errand in received {
                let outcome = if has_failed {
                    // It must let go of the connection before it is heard of.
                    drop(errand);
                    Ok(())
                } else {
                    errand()
                };
                has_failed |= outcome.is_err();
                let _ = done.send(outcome);
            }
        };
        thread::Builder::new().spawn(work).ok()?;
        Some(Self { errands, outcomes })
    }
}

impl Deref for Handle {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.await_all_but(0);
        self.was_used.set(true);
        &self.connection.0
    }
}

impl DerefMut for Handle {
    fn deref_mut(&mut self) -> &mut Connection {
        self.await_all_but(0);
        &mut Arc::get_mut(&mut self.connection)
            .expect("only an errand shares it")
            .0
    }
}

impl Drop for Handle {
    /// The file must be closed by the time that the writer lock is released.
    fn drop(&mut self) {
        self.await_all_but(0);
    }
}
