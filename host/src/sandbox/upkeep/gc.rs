//! Freeing what runs read, wrote and replaced.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::sandbox::Sandbox;
use crate::store::{Db, PayloadId, Selection};

/// What [`Sandbox::gc`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Collected {
    /// How many runs were collected.
    pub runs: u64,
    /// How many payloads were freed.
    pub payloads: u64,
    /// The size of the store before, in bytes.
    pub size_before: u64,
    /// Its size now.
    pub size: u64,
}

impl Sandbox {
    /// Frees the payloads and journal of the selected runs that have finished, for good, and gives
    /// the space back to the filesystem. Whatever another run, an added tool or a session needs is
    /// kept.
    ///
    /// The record of their calls stays, but they can no longer be replayed, undone or exported.
    pub fn gc(&self, selection: &Selection) -> Result<Collected> {
        let store = self.write_existing()?;
        let db = &store.db;
        let size_before = db.file_size()?;
        let mut runs = db.runs(selection)?;
        runs.retain(|run| run.seal.is_some() && !run.collected);
        let payloads = db.transaction(|| {
            db.collect(&runs)?;
            free_payloads(db)
        })?;
        self.shrink(&store, "the runs are collected")?;
        let size = db.file_size()?;
        self.close(store);
        Ok(Collected {
            runs: runs.len() as u64,
            payloads,
            size_before,
            size,
        })
    }
}

/// The payloads that must have their bytes.
pub(in crate::sandbox) fn needed_payloads(db: &Db) -> Result<BTreeSet<PayloadId>> {
    let mut needed = named_by_calls(db, false)?;
    needed.extend(db.required_payloads()?);
    Ok(needed)
}

/// Frees the payloads that nothing needs, and returns how many.
pub(in crate::sandbox) fn free_payloads(db: &Db) -> Result<u64> {
    let mut kept = needed_payloads(db)?;
    kept.extend(db.wanted_payloads()?);
    // The hash chain covers the hashes of these.
    let mut named = named_by_calls(db, true)?;
    named.extend(db.program_payloads()?);
    let mut freed = 0;
    for (id, has_data) in db.payloads()? {
        if kept.contains(&id) {
            continue;
        }
        if !named.contains(&id) {
            db.delete_payload(id)?;
        } else if has_data {
            db.empty_payload(id)?;
        }
        freed += u64::from(has_data);
    }
    Ok(freed)
}

/// The payloads of the collected runs, or of the others.
fn named_by_calls(db: &Db, collected: bool) -> Result<BTreeSet<PayloadId>> {
    let mut named = BTreeSet::new();
    for run in db.runs(&Selection::default())? {
        if let Some(seal) = run.seal.filter(|_| run.collected == collected) {
            named.extend(db.payloads_of(&seal)?);
        }
    }
    Ok(named)
}
