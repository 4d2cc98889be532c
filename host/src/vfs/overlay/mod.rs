//! Host directories beneath the store.
//!
//! A name that the store lacks is looked up on the host, unless it has a whiteout. Whatever is about
//! to change is first copied up, with the directories above it, and from then on is a stored file.

mod binding;
mod clearing;
mod copying;
mod host;
mod own_files;
mod pending;
mod spellings;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::Path;

use foldhash::HashMap;

use self::copying::Allowance;
use self::host::HostDirectory;
pub(crate) use self::pending::Pending;
use super::mounts::{Mounted, number_of};
use super::{Fallible, Vfs};
use crate::error::{OnHost, Result};
use crate::store::overlay::Base;
use crate::store::{Ino, Kind, ROOT};

const RECORD_BYTES: u64 = 2 << 10;

#[derive(Default)]
pub(super) struct Overlay<'db> {
    bases: BTreeMap<String, Base>,
    whiteouts: BTreeSet<String>,
    /// The path that each copy was made of, and the number that guests knew it by.
    origins: HashMap<Ino, (String, Ino)>,
    /// For a stored directory, how many of its subdirectories only the host has.
    subdirectories: HashMap<Ino, u32>,
    allowance: Option<Allowance<'db>>,
    /// The most that copies have added to the store since the kernel last asked.
    copied_bytes: u64,
}

impl Overlay<'_> {
    pub fn hides(&self, path: &str) -> bool {
        self.whiteouts.contains(path)
    }

    pub fn number_of_copy(&self, ino: Ino) -> Option<Ino> {
        self.origins.get(&ino).map(|origin| origin.1)
    }

    /// Counts what a copy takes beyond its bytes, or a whiteout.
    fn count_record(&mut self, path: &str) {
        self.copied_bytes += RECORD_BYTES + 4 * path.len() as u64;
    }
}

impl<'db> Vfs<'db> {
    /// Puts a host directory beneath `path`. [`Vfs::settle_overlays`] must follow before a change.
    pub fn mount_host(&mut self, path: &str, host: &Path, read_only: bool) -> Result<()> {
        let db = self.tree.journal().db;
        let real = host.canonicalize().on_host(host)?;
        let files = HostDirectory::open(&real, db.own_files()).on_host(host)?;
        if self.mounts.table.iter().all(|mount| mount.host.is_none()) {
            (self.overlay.bases, self.overlay.whiteouts) = (db.bases()?, db.whiteouts()?);
            let origin = |(path, base): (&String, &Base)| {
                let number = base.run.map_or(base.ino, |_| number_of(path));
                (base.ino, (path.clone(), number))
            };
            self.overlay.origins = self.overlay.bases.iter().map(origin).collect();
        }
        self.add_mount(Mounted {
            path: path.into(),
            files: Box::new(files),
            read_only,
            host: Some(real.to_string_lossy().into_owned()),
        })
    }

    /// Does `work` as a change of this run, or else as a state that the run found.
    fn noting<T>(
        &mut self,
        as_found: bool,
        work: impl FnOnce(&mut Self) -> Fallible<T>,
    ) -> Fallible<T> {
        let was = self.tree.set_finding(as_found)?;
        let outcome = work(self);
        self.tree.set_finding(was)?;
        outcome
    }

    /// Keeps the host's files from showing where a name has gone, and below it.
    pub(super) fn cover(&mut self, path: &str) -> Fallible<()> {
        let Some(mount) = self.mounts.host_at(path) else {
            return Ok(());
        };
        let (files, inside) = self.mounts.files(mount, path);
        if self.overlay.bases.contains_key(path) || matches!(files.stat(inside), Ok(Some(_))) {
            self.set_whiteout(path, true)?;
        }
        let below = self.overlay.bases.range(paths_below(path));
        for path in Vec::from_iter(below.map(|(path, _)| path.clone())) {
            self.set_whiteout(&path, true)?;
        }
        Ok(())
    }

    /// Drops the whiteouts that stored names now stand in for, at a new name and below it.
    pub(super) fn uncover(&mut self, path: &str) -> Fallible<()> {
        if self.overlay.whiteouts.is_empty() {
            return Ok(());
        }
        self.set_whiteout(path, false)?;
        for path in Vec::from_iter(self.overlay.whiteouts.range(paths_below(path)).cloned()) {
            if self.stored_at(&path)?.is_some() {
                self.set_whiteout(&path, false)?;
            }
        }
        Ok(())
    }

    pub(super) fn host_subdirectories(&mut self, dir: Ino) -> Result<u32> {
        if let Some(&count) = self.overlay.subdirectories.get(&dir) {
            return Ok(count);
        }
        let Some((path, _)) = self.overlay.origins.get(&dir).cloned() else {
            return Ok(0);
        };
        let mut count = 0;
        // A directory that cannot be listed still has attributes.
        for (name, kind) in self.mounted_names(&path).unwrap_or_default() {
            count += u32::from(kind == Kind::Directory && self.tree.lookup(dir, &name)?.is_none());
        }
        self.overlay.subdirectories.insert(dir, count);
        Ok(count)
    }

    fn stored_at(&mut self, path: &str) -> Result<Option<Ino>> {
        (path.split('/').skip(1)).try_fold(Some(ROOT), |dir, name| {
            dir.map_or(Ok(None), |dir| self.tree.lookup(dir, name))
        })
    }

    fn set_whiteout(&mut self, path: &str, is_there: bool) -> Result<()> {
        let has_changed = match is_there {
            true => self.overlay.whiteouts.insert(path.into()),
            false => self.overlay.whiteouts.remove(path),
        };
        if has_changed {
            self.overlay.count_record(path);
            self.tree.journal().set_whiteout(path, is_there)?;
        }
        Ok(())
    }

    fn set_base(&mut self, path: &str, base: Option<Base>) -> Result<()> {
        self.tree.journal().set_base(path, base.as_ref())?;
        let ino = base.as_ref().map(|base| base.ino);
        let former = match base {
            Some(base) => self.overlay.bases.insert(path.into(), base),
            None => self.overlay.bases.remove(path),
        };
        if let Some(former) = former.filter(|former| Some(former.ino) != ino) {
            self.overlay.origins.remove(&former.ino);
        }
        Ok(())
    }
}

/// The range of all paths below a directory, as `0` is the character after `/`.
fn paths_below(dir: &str) -> (Bound<String>, Bound<String>) {
    (
        Bound::Included(format!("{dir}/")),
        Bound::Excluded(format!("{dir}0")),
    )
}
