//! Copying a store.

use std::path::Path;
use std::time::Duration;

use crate::error::Result;
use crate::sandbox::Sandbox;
use crate::sandbox::new_file::create_whole;
use crate::sandbox::upkeep::free_payloads;
use crate::store::{Run, Selection, State, Store};

impl Sandbox {
    /// Writes a copy of the store, which may be in use, and returns a sandbox on it. A run that is
    /// still going on is left out. `file` must not exist, and appears only once it is complete.
    pub fn fork(&self, file: impl AsRef<Path>) -> Result<Self> {
        self.copy(&self.read()?, file.as_ref(), None)
    }

    /// Like [`fork`](Self::fork), with the files, keys, tools and tape as they stood after `run`.
    ///
    /// If bytes of that time are gone, because an outside writer replaced them or `gc` freed them,
    /// the error is [`Error::HistoryLost`](crate::Error::HistoryLost).
    pub fn fork_at(&self, file: impl AsRef<Path>, run: u64) -> Result<Self> {
        let source = self.read()?;
        let run = source.db.run(run)?;
        source.db.require_state_after(&run)?;
        self.copy(&source, file.as_ref(), Some(&run))
    }

    fn copy(&self, source: &Store, file: &Path, at: Option<&Run>) -> Result<Self> {
        let going_on = source.run_going_on()?;
        create_whole(file, |draft| {
            source.db.copy_to(draft)?;
            let copy = Store::write(draft, Duration::ZERO)?;
            copy.db.transaction(|| source.db.embed_tools(&copy.db))?;
            if let Some(run) = at {
                copy.db.transaction(|| {
                    source.db.rewind(&copy.db, run)?;
                    free_payloads(&copy.db)
                })?;
                // Free pages would still hold what later runs did.
                copy.db.vacuum()?;
            } else if let Some(run) = going_on {
                copy.db.unmark_run(run)?;
            }
            copy.close().map(drop)
        })?;
        Ok(Self {
            path: file.to_owned(),
            resident: None,
            screen: None,
            ..self.clone()
        })
    }
}

impl Store {
    /// The run whose marker a copy must leave out, since it was not interrupted.
    pub(in crate::sandbox) fn run_going_on(&self) -> Result<Option<u64>> {
        let last = self.db.runs(&Selection::default().last(1))?.pop();
        let going_on = last.filter(|run| run.state == State::Running && self.has_writer());
        Ok(going_on.map(|run| run.id))
    }
}
