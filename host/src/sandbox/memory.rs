//! Stores that live in memory, and any store as bytes.

use std::sync::Arc;

use super::Sandbox;
use crate::error::Result;
use crate::runtime::{Bundled, Runtime};
use crate::store::Resident;

impl Sandbox {
    /// A sandbox on a new store that lives in memory, until its last clone is dropped. It touches no
    /// disk, and does all that one on a file does.
    ///
    /// Its operations take turns, those that only read too. So one that is started from a callback
    /// of another fails with [`Error::Invalid`](crate::Error::Invalid).
    ///
    /// ```
    /// use tapebox::{Command, Runtime, Sandbox};
    ///
    /// let runtime = Runtime::new()?;
    /// let sandbox = Sandbox::in_memory(&runtime)?;
    /// sandbox.run(Command::script("echo hello > note"))?;
    ///
    /// let copy = Sandbox::from_bytes(&runtime, &sandbox.to_bytes()?)?;
    /// assert_eq!(copy.run(Command::script("cat note"))?.stdout, b"hello\n");
    /// # Ok::<(), tapebox::Error>(())
    /// ```
    pub fn in_memory(runtime: &Runtime) -> Result<Self> {
        let resident = Resident::blank(Arc::new(Bundled::supply))?;
        Ok(Self::on_resident(runtime, resident))
    }

    /// Like [`in_memory`](Self::in_memory), starting from a copy of a store: what
    /// [`to_bytes`](Self::to_bytes) gave, or the contents of a file that nothing has open.
    ///
    /// The bytes need not be trusted. They are checked as a file is.
    pub fn from_bytes(runtime: &Runtime, bytes: &[u8]) -> Result<Self> {
        let resident = Resident::from_bytes(bytes, Arc::new(Bundled::supply))?;
        Ok(Self::on_resident(runtime, resident))
    }

    /// The whole store, as the file that [`fork`](Self::fork) would write: it has the wasm of the
    /// bundled tools that its runs used. A store of 2 GiB or more is refused.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let source = self.read()?;
        source.db.require_size_of_bytes()?;
        let going_on = source.run_going_on()?;
        let copy = source.db.copy_to_memory()?;
        source.db.embed_tools(&copy)?;
        drop(source);
        going_on.map(|run| copy.unmark_run(run)).transpose()?;
        copy.into_bytes()
    }
}
