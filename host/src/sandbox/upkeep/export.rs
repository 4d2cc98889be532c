//! Writing some runs to a store of their own.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::sandbox::Sandbox;
use crate::sandbox::new_file::create_whole;
use crate::store::{Db, Pages, Run, Selection, Store};
use crate::tape;

/// What [`Sandbox::export`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
    /// How many runs the new store has.
    pub runs: u64,
    /// How many calls those have.
    pub calls: u64,
    /// Its size in bytes.
    pub size: u64,
}

impl Sandbox {
    /// Writes a new store that replays the selected runs, under the same ids. It has what they read
    /// and wrote, and no other runs, files or keys.
    ///
    /// Runs that did not finish are left out, and a collected one is an error. `file` must not
    /// exist, and appears only once it is complete.
    pub fn export(&self, selection: &Selection, file: impl AsRef<Path>) -> Result<Exported> {
        let source = self.read()?;
        let runs = source.db.finished_runs(selection)?;
        if let Some(run) = runs.iter().rfind(|run| run.collected) {
            return Err(Error::HistoryLost {
                run: run.id,
                reason: "it cannot be exported, because gc has freed its payloads".into(),
            });
        }
        create_whole(file.as_ref(), |draft| {
            Db::create(draft, Pages::Small)?;
            let target = Store::write(draft, Duration::ZERO)?;
            let exported = Exported {
                runs: runs.len() as u64,
                calls: (target.db).transaction(|| copy(&source.db, &target.db, &runs))?,
                size: target.db.file_size()?,
            };
            target.close()?.then_some(exported).ok_or(Error::Locked)
        })
    }
}

/// Returns how many calls it copied.
fn copy(source: &Db, target: &Db, runs: &[Run]) -> Result<u64> {
    let sealed = || (runs.iter()).filter_map(|run| Some((run, run.seal.as_ref()?)));
    source.prepare_excerpt(target)?;
    let mut payloads = BTreeSet::new();
    for (run, seal) in sealed() {
        payloads.extend(source.copy_run(target, run, seal)?);
        payloads.extend(target.payloads_of(seal)?);
    }
    (payloads.into_iter()).try_for_each(|id| source.copy_payload(target, id))?;
    for (run, seal) in sealed() {
        if let Some(fault) = tape::verify(target, run, seal)? {
            return Err(Error::damaged(format!("run {}: {fault}", run.id)));
        }
    }
    source.lend_past(target, runs)?;
    Ok(sealed().map(|(_, seal)| seal.call_count()).sum())
}
