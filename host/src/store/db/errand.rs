//! Work that nothing waits for yet, done with the connection on another thread.

use std::sync::mpsc::{self, Receiver, TryRecvError};

use rusqlite::Connection;

use super::Db;
use crate::error::{Error, Result};

/// Rows that are being read on a guess. They are the store's as of when they were asked for.
pub(in crate::store) struct Fetch<T>(Receiver<T>);

/// An errand that fails brings nothing, and the next use of the connection says why.
impl<T: Default> Fetch<T> {
    pub fn wait(self) -> T {
        self.0.recv().unwrap_or_default()
    }

    /// The rows if they have come, after which this is spent.
    pub fn poll(&self) -> Option<T> {
        match self.0.try_recv() {
            Err(TryRecvError::Empty) => None,
            received => Some(received.unwrap_or_default()),
        }
    }
}

impl Db {
    /// # Safety
    ///
    /// No statement or other borrow of the connection may be alive.
    pub(in crate::store) unsafe fn send_on_errand(
        &self,
        work: impl FnOnce(&Connection) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let effort = self.effort.clone();
        let errand = move |connection: &Connection| {
            effort.restart(connection);
            work(connection)
        };
        // SAFETY: the caller's promise.
        unsafe { self.connection.send(errand) }
    }

    /// Has `read` fill a value on an errand.
    ///
    /// # Safety
    ///
    /// As for [`send_on_errand`](Self::send_on_errand).
    pub(in crate::store) unsafe fn fetch<T: Default + Send + 'static>(
        &self,
        read: impl FnOnce(&Connection, &mut T) -> Result<()> + Send + 'static,
    ) -> Result<Fetch<T>> {
        let (sender, receiver) = mpsc::channel();
        let work = move |connection: &Connection| {
            let _ = sender.send(up_to_damage(connection, read)?);
            Ok(())
        };
        // SAFETY: the caller's promise.
        unsafe { self.send_on_errand(work) }.map(|()| Fetch(receiver))
    }

    pub(in crate::store) fn fetch_now<T: Default>(
        &self,
        read: impl FnOnce(&Connection, &mut T) -> Result<()>,
    ) -> Result<T> {
        up_to_damage(self.ready()?, read)
    }
}

/// A bad row is an error only for whoever gets that far. After a bad page, SQLite itself refuses
/// the transaction's next write.
fn up_to_damage<T: Default>(
    connection: &Connection,
    read: impl FnOnce(&Connection, &mut T) -> Result<()>,
) -> Result<T> {
    let mut rows = T::default();
    match read(connection, &mut rows) {
        Ok(()) | Err(Error::Damaged { .. }) => Ok(rows),
        Err(error) => Err(error),
    }
}
