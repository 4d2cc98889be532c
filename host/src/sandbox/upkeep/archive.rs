//! Packing runs' calls.

use super::ArchivePolicy;
use crate::error::Result;
use crate::event::Event;
use crate::sandbox::Sandbox;
use crate::store::{Db, Selection, Store};

/// What [`Sandbox::archive`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Archived {
    /// How many runs were packed.
    pub runs: u64,
    /// How many calls those have.
    pub calls: u64,
    /// The size of the store before, in bytes.
    pub size_before: u64,
    /// Its size now.
    pub size: u64,
}

impl Sandbox {
    /// Packs the calls of the selected runs that have finished, without loss, and gives the space
    /// back to the filesystem. Everything but SQLite's own programs reads them as before.
    pub fn archive(&self, selection: &Selection) -> Result<Archived> {
        let store = self.write_existing()?;
        let size_before = store.db.file_size()?;
        let (runs, calls) = self.pack(&store.db, selection)?;
        if store.db.has_free_pages()? {
            self.shrink(&store, "the runs are archived")?;
        }
        let size = store.db.file_size()?;
        self.close(store);
        Ok(Archived {
            runs,
            calls,
            size_before,
            size,
        })
    }

    /// When the store archives runs by itself.
    pub fn archive_policy(&self) -> Result<ArchivePolicy> {
        self.read()?.db.archive_policy()
    }

    /// Keeps a policy in the store, for all who write to it, and archives what is due by it.
    pub fn set_archive_policy(&self, policy: ArchivePolicy) -> Result<()> {
        let store = self.write()?;
        store
            .db
            .transaction(|| store.db.set_archive_policy(policy))?;
        self.archive_if_due(&store)?;
        self.close(store);
        Ok(())
    }

    /// Called under the writer lock, after each run has committed.
    pub(in crate::sandbox) fn archive_if_due(&self, store: &Store) -> Result<()> {
        match store.db.due_for_archive()? {
            Some(due) => self.pack(&store.db, &due).map(drop),
            None => Ok(()),
        }
    }

    /// Returns how many runs and calls it packed.
    fn pack(&self, db: &Db, selection: &Selection) -> Result<(u64, u64)> {
        let mut runs = db.runs(selection)?;
        runs.retain(|run| run.seal.is_some() && !run.archived);
        let seals = runs.iter().filter_map(|run| run.seal.as_ref());
        let total = seals.fold(0, |total, seal| seal.call_count().saturating_add(total));
        let progress = |calls: u64| {
            let calls = calls.min(total);
            (self.observer)(Event::Archiving { calls, total });
        };
        if !runs.is_empty() {
            db.transaction(|| db.archive(&runs, progress))?;
        }
        Ok((runs.len() as u64, total))
    }
}
