//! What a run changed, by the journal: the paths, and the patch.

use serde::Serialize;

use super::budget::{Budget, Share};
use super::patch::{Patch, PatchWriter};
use super::text::cost;
use crate::error::Result;
use crate::sandbox::history::{Change, ChangeKind, Setting, list_and_write};

use crate::store::{Db, Run};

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
        let mut patch = Patch::default();
        let mut writer = PatchWriter::new(&mut patch, &mut budget.patches);
        let add = |change: Change| {
            let kind = match change.kind {
                ChangeKind::Added => "added",
                ChangeKind::Modified => "modified",
                ChangeKind::Deleted => "deleted",
            };
            self.add(change.path, kind, &mut budget.changes);
        };
        let written = list_and_write(db, run, add, &mut writer);
        self.patch = patch;
        if self.patch.stopped { Ok(()) } else { written }
    }

    /// Where the journal cannot tell what a run changed, the paths that it wrote are still known.
    pub fn load_written(
        &mut self,
        db: &Db,
        run: u64,
        setting: &Setting,
        budget: &mut Budget,
    ) -> Result<()> {
        if self.list.is_empty() && self.left_out == 0 {
            let written = db.written_paths(run)?.into_iter();
            for path in written.filter(|path| !setting.is_device(path)) {
                self.add(path, "written", &mut budget.changes);
            }
        }
        Ok(())
    }

    fn add(&mut self, path: String, kind: &'static str, share: &mut Share) {
        match share.take(ENTRY_BYTES + cost(&path)) {
            true => self.list.push((path, kind)),
            false => self.left_out += 1,
        }
    }

    pub fn is_abridged(&self) -> bool {
        self.left_out > 0 || self.patch.is_abridged()
    }
}
