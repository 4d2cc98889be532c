//! Reverting runs.

use crate::error::{Error, Result};
use crate::sandbox::Sandbox;
use crate::store::effects::Effect;
use crate::store::{Run, Selection};
use crate::vfs::is_builtin_directory;

/// What [`Sandbox::undo`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Undone {
    /// The id of the new run, which can be undone in turn.
    pub run: u64,
    /// The runs that it reverted, oldest first.
    pub reverted: Vec<u64>,
    /// What those runs did outside the store, which stands. Oldest first.
    pub effects: Vec<Effect>,
}

impl Sandbox {
    /// Reverts what the selected runs did to files, keys and tools, newest first, as one new run.
    ///
    /// Later work stays. If it touched the same things, nothing changes, and the error is
    /// [`Error::Conflict`].
    pub fn undo(&self, selection: &Selection) -> Result<Undone> {
        let runs = self.read()?.db.finished_runs(selection)?;
        let stretches = runs.chunk_by(|run, next| run.id + 1 == next.id);
        let words: Vec<_> = stretches.map(as_typed).collect();
        let argv: Vec<_> = ["undo"]
            .into_iter()
            .chain(words.iter().map(String::as_str))
            .collect();
        let reverted = Vec::from_iter(runs.iter().map(|run| run.id));
        let mut outcome = self.edit(&argv, |store, journal| {
            // Read again under the lock, since gc may have come first.
            (runs.iter().rev())
                .try_for_each(|run| journal.undo(&store.db.run(run.id)?, is_builtin_directory))?;
            let effects = runs.iter().map(|run| store.db.effects_of(run.id));
            Ok(effects.collect::<Result<Vec<_>>>()?.concat())
        });
        if let Err(Error::Conflict { later, .. }) = &mut outcome {
            later.retain(|run| reverted.binary_search(run).is_err());
        }
        let (run, effects) = outcome?;
        Ok(Undone {
            run,
            reverted,
            effects,
        })
    }
}

fn as_typed(runs: &[Run]) -> String {
    match runs {
        [first, .., last] => format!("{}..{}", first.id, last.id),
        _ => runs.iter().map(|run| run.id.to_string()).collect(),
    }
}
