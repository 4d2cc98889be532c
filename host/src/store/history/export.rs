//! The part of the past that goes with exported runs.

use foldhash::HashMap;

use super::changes::{PathChange, path_changes};
use super::past::{Asked, Past, lost};
use super::version::{Contents, Version};
use crate::error::{Error, Result};
use crate::store::{Db, Run};

/// An export has the whole of a changed file up to this size, so that `diff` works there.
const MAX_LENT_FILE: u64 = 4 << 20;

impl Db {
    /// Gives an export, which has these runs' rows, what else `diff` needs for them.
    pub fn lend_past(&self, export: &Self, runs: &[Run]) -> Result<()> {
        let everything = ["/".into()];
        for run in runs.iter().filter(|run| !run.collected) {
            let (asked, here) = (Asked::default(), Past::before(self, run.id));
            let there = Past::before(export, run.id);
            let changes = path_changes(here.watched_by(&asked), &everything)?;
            for item in asked.into_inner() {
                let state = here.state(&item)?;
                if there.state(&item)? != state {
                    export.note_found(run.id, &item, &state)?;
                }
            }
            for (path, version) in printed(&changes) {
                if version.size() <= MAX_LENT_FILE {
                    lend_bytes(&Contents::new(self.into(), path, version)?, export)?;
                }
            }
        }
        let sql = "REPLACE INTO tape_config VALUES ('exported_through', ?)";
        let last = runs.last().map_or(0, |run| run.id);
        export.execute(sql, [last]).map(drop)
    }

    /// Refuses a run that came with an export, which knows only the files that its runs changed.
    pub(super) fn require_whole_past(&self, run: u64) -> Result<()> {
        let sql = "SELECT 1 FROM tape_config
                   WHERE key = 'exported_through' AND CAST(value AS INTEGER) >= ?";
        match self.value::<i64>(sql, [run])? {
            Some(_) => Err(lost(run, "it was exported without the store's files")),
            None => Ok(()),
        }
    }
}

/// The versions whose bytes a patch has, which it does not for a mere move or change of mode.
fn printed(changes: &[(String, PathChange)]) -> Vec<(&str, &Version)> {
    let (mut versions, mut gone) = (Vec::new(), HashMap::<_, Vec<_>>::default());
    for (path, PathChange { old, new }) in changes {
        if let (Some(old), None) = (old, new) {
            (gone.entry((old.ino, &old.body)).or_default()).push((&**path, old));
        }
    }
    for (path, PathChange { old, new }) in changes {
        match (old, new) {
            (Some(old), Some(new)) if old.body != new.body => {
                versions.extend([(&**path, old), (path, new)]);
            }
            (None, Some(new)) => {
                let source = gone.get_mut(&(new.ino, &new.body)).and_then(Vec::pop);
                versions.extend(source.is_none().then_some((&**path, new)));
            }
            _ => {}
        }
    }
    versions.extend(gone.into_values().flatten());
    versions
}

/// What is lost here is lost there too, and `diff` says so.
fn lend_bytes(contents: &Contents, export: &Db) -> Result<()> {
    for index in 0..contents.piece_count() {
        match contents.stored(index) {
            Ok(Some(bytes)) => drop(export.save_payload(&bytes)?),
            Ok(None) | Err(Error::HistoryLost { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
