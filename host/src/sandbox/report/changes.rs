//! What a run changed, by the journal: the paths, and the patch.

use std::slice;

use serde::Serialize;

use super::budget::Budget;
use super::patch::{Patch, PatchWriter};
use super::text::cost;
use crate::error::Result;
use crate::sandbox::history::{ChangeKind, Diff, list_changes, write_patch};
use crate::store::{Db, Run, Selection};

/// What an entry takes in JSON, without its path.
const ENTRY_BYTES: usize = 16;

#[derive(Default, Serialize)]
pub(super) struct Changes {
    /// Each a path, and what became of it.
    list: Vec<(String, &'static str)>,
    left_out: u64,
    patch: Patch,
}

impl Changes {
    pub fn load(&mut self, db: &Db, run: &Run, budget: &mut Budget) -> Result<()> {
        let (runs, diff) = (slice::from_ref(run), Diff::new(Selection::default()));
        for change in list_changes(db, runs, &diff)? {
            let kind = match change.kind {
                ChangeKind::Added => "added",
                ChangeKind::Modified => "modified",
                ChangeKind::Deleted => "deleted",
            };
            self.add(change.path, kind, budget);
        }
        let mut writer = PatchWriter::new(&mut self.patch, &mut budget.patches);
        let written = write_patch(db, runs, &diff.without_binary(), &mut writer);
        if self.patch.stopped { Ok(()) } else { written }
    }

    /// Where the journal cannot tell what a run changed, the paths that it wrote are still known.
    pub fn load_written(&mut self, db: &Db, run: u64, budget: &mut Budget) -> Result<()> {
        if self.list.is_empty() && self.left_out == 0 {
            for path in db.written_paths(run)? {
                self.add(path, "written", budget);
            }
        }
        Ok(())
    }

    fn add(&mut self, path: String, kind: &'static str, budget: &mut Budget) {
        match budget.changes.take(ENTRY_BYTES + cost(&path)) {
            true => self.list.push((path, kind)),
            false => self.left_out += 1,
        }
    }

    pub fn is_abridged(&self) -> bool {
        self.left_out > 0 || self.patch.is_abridged()
    }
}
