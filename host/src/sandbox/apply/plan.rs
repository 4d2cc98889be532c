//! Which paths of the host are to change, and whether they still may.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foldhash::HashMap;

use super::Overlay;
use crate::error::{Error, OnHost, Result};
use crate::sandbox::history::list;
use crate::sandbox::transfer::{OWNER_BITS, PRIVILEGE_BITS};
use crate::sandbox::{Change, Diff};
use crate::store::history::{Body, Changes, PathChange, Version};
use crate::store::overlay::Base;
use crate::store::{Db, Ino, Inode, Kind, Selection, Time};
use crate::vfs::{Fallible, Node, Pending, Vfs, is_within, shown};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Apply,
    Discard,
}

pub(super) struct Plan {
    pub mount: String,
    /// From what the host has now to what the store has. After an interruption the two may be alike.
    pub steps: BTreeMap<String, PathChange>,
    /// For a file with several names, one that the host has already.
    pub anchors: HashMap<Ino, String>,
    /// The size and time that each file of a step had on the host, by its relative path.
    pub seen: HashMap<String, (u64, Time)>,
    pub warnings: Vec<String>,
    conflicts: BTreeSet<String>,
    /// Copies that are the same as the host's files, and directories that may end up empty.
    unchanged: Vec<String>,
}

impl Plan {
    pub fn new(
        vfs: &mut Vfs,
        overlay: &Overlay,
        mount: String,
        purpose: Purpose,
        db: &Db,
    ) -> Fallible<Self> {
        // Changes can be discarded even if their directory is gone, by naming another.
        if purpose == Purpose::Apply {
            vfs.has_changed_host(&mount)?;
        }
        let pending = vfs.pending(&mount)?;
        let is_bound = vfs.bindings().any(|(path, _)| path == mount);
        if !is_bound && pending.values().any(Pending::is_change) {
            let reason = format!("no directory has been mounted at {}", shown(&mount));
            return Err(Error::invalid(reason).into());
        }
        let tops = overlay.tops(&mount)?;
        let is_chosen = |path: &str| tops.is_empty() || tops.iter().any(|top| is_within(path, top));
        let mut plan = Self {
            mount,
            steps: BTreeMap::new(),
            anchors: HashMap::default(),
            seen: HashMap::default(),
            warnings: Vec::new(),
            conflicts: BTreeSet::new(),
            unchanged: Vec::new(),
        };
        let mut wanted = BTreeSet::new();
        for (path, entry) in &pending {
            if entry.is_change() || is_new_link(entry) {
                wanted.extend(is_chosen(path).then_some(path.as_str()));
                continue;
            }
            if is_chosen(path) || tops.iter().any(|top| is_within(top, path)) {
                plan.unchanged.push(path.clone());
            }
            if let Some((inode, version)) = &entry.stored
                && inode.nlink > 1
                && !overlay.spares(plan.relative(path))
                && is_like(vfs.host_version(path)?.as_ref(), Some(version))
            {
                plan.anchors.insert(version.ino, path.clone());
            }
        }
        if let Some(top) = (tops.iter()).find(|top| !wanted.iter().any(|path| is_within(path, top)))
        {
            return Err(Error::invalid(format!("nothing is pending at {}", shown(top))).into());
        }
        if purpose == Purpose::Apply {
            plan.leave_out(&mut wanted, &pending, overlay, db)?;
        }
        for &path in &wanted {
            plan.add(vfs, path, &pending[path])?;
        }
        if purpose == Purpose::Apply {
            plan.add_directories(vfs, &pending)?;
            plan.check_removed_directories(vfs, &overlay.host, db)?;
        }
        Ok(plan)
    }

    fn add(&mut self, vfs: &mut Vfs, path: &str, entry: &Pending) -> Fallible<()> {
        let old = vfs.host_version(path).map_err(|fault| fault.at(path))?;
        let new = entry.stored.as_ref().map(|stored| stored.1.clone());
        let was_directory = (entry.base.as_ref()).map(|base| base.inode.kind() == Kind::Directory);
        let is_half_done = match (&old, &new) {
            (None, Some(new)) => was_directory == Some(new.body != Body::Directory),
            (Some(old), Some(new)) if old.body == Body::Directory && new.body == old.body => {
                was_directory != Some(true) || old.permissions == new.permissions | OWNER_BITS
            }
            (Some(old), _) if old.body == Body::Directory && was_directory == Some(true) => {
                let opened = |base: &Base| base.inode.permissions() | OWNER_BITS;
                entry.base.as_ref().map(opened) == Some(old.permissions)
            }
            _ => false,
        };
        if !(entry.is_based_on(old.as_ref()) || is_like(old.as_ref(), new.as_ref()) || is_half_done)
        {
            self.conflicts.insert(self.relative(path).into());
        }
        if let Some(old) = old.as_ref().filter(|old| old.body != Body::Directory) {
            let Inode { size, mtime, .. } = vfs.inode(Node::Mounted(old.ino))?;
            self.seen.insert(self.relative(path).into(), (size, mtime));
        }
        // The inode tells a patch of a rename.
        let ino = entry.base.as_ref().map(|base| base.ino);
        let old = old.map(|old| Version {
            run: Self::HOST,
            ino: ino.unwrap_or(old.ino),
            ..old
        });
        self.steps.insert(path.into(), PathChange { old, new });
        Ok(())
    }

    /// Whatever is to be written needs real directories above it.
    fn add_directories(
        &mut self,
        vfs: &mut Vfs,
        pending: &BTreeMap<String, Pending>,
    ) -> Fallible<()> {
        let written = self.steps.iter().filter(|(_, step)| step.new.is_some());
        let above = written.flat_map(|(path, _)| self.above(path));
        let above: BTreeSet<_> = above.map(String::from).collect();
        for path in above {
            let Some(entry) = pending.get(&path).filter(|entry| is_directory(Some(entry))) else {
                continue;
            };
            if self.steps.contains_key(&path) {
                continue;
            }
            match vfs.host_version(&path)?.map(|found| found.body) {
                Some(Body::Directory) => {}
                None => {
                    let new = entry.stored.as_ref().map(|stored| stored.1.clone());
                    self.steps.insert(path, PathChange { old: None, new });
                }
                Some(_) => self.add(vfs, &path, entry)?,
            }
        }
        Ok(())
    }

    /// A directory cannot go while the host has something in it that no step removes.
    fn check_removed_directories(&mut self, vfs: &mut Vfs, host: &Path, db: &Db) -> Fallible<()> {
        let host = host.canonicalize().on_host(host)?;
        let mut strays = Vec::new();
        for path in
            (self.steps.iter()).filter_map(|(path, step)| removes_directory(step).then_some(path))
        {
            let inside = vfs
                .host_names(path)?
                .into_iter()
                .map(|name| format!("{path}/{name}"));
            strays.extend(inside.filter(|path| !self.steps.contains_key(path)));
            let real = host.join(self.relative(path));
            if db.own_files().iter().any(|own| own.starts_with(&real)) {
                let reason = format!("{} cannot be removed: the store is in it", real.display());
                return Err(Error::invalid(reason).into());
            }
        }
        let strays: Vec<_> = strays
            .iter()
            .map(|path| self.relative(path).into())
            .collect();
        self.conflicts.extend(strays);
        Ok(())
    }

    /// Stands for a run in the versions that are the host's.
    const HOST: u64 = u64::MAX;

    pub fn is_of_host(&self, version: &Version) -> bool {
        version.run == Self::HOST
    }

    pub fn require_no_conflict(&self) -> Result<()> {
        match Vec::from_iter(self.conflicts.iter().cloned()) {
            paths if paths.is_empty() => Ok(()),
            paths => Err(Error::HostChanged { paths }),
        }
    }

    pub fn relative<'a>(&self, path: &'a str) -> &'a str {
        path.get(self.mount.len() + 1..).unwrap_or(".")
    }

    /// The directories between the mount point and a path.
    pub fn above<'a>(&self, path: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let top = self.mount.len();
        let ends = path.match_indices('/').filter(move |(end, _)| *end > top);
        ends.map(|(end, _)| &path[..end])
    }

    pub fn changes(&self) -> Changes {
        let real = (self.steps.iter()).filter(|(_, step)| step.is_real());
        let paths = real.map(|(path, step)| (shown(path).into(), vec![step.clone()]));
        Changes {
            paths: paths.collect(),
            ..Changes::default()
        }
    }

    pub fn list(&self) -> Vec<Change> {
        let named = |mut change: Change| {
            let path = change.path.get(self.mount.len() + 1..).unwrap_or_default();
            change.path = if path.is_empty() { "./" } else { path }.into();
            change
        };
        let (changes, all) = (self.changes(), Diff::new(Selection::default()));
        list(&changes, &all).map(named).collect()
    }

    /// In order, the paths that the store needs no more once the steps are done.
    pub fn cleared(&self) -> Vec<&str> {
        let paths = self.steps.keys().chain(&self.unchanged).map(String::as_str);
        BTreeSet::from_iter(paths).into_iter().collect()
    }
}

pub(super) fn removes_directory(PathChange { old, new }: &PathChange) -> bool {
    let is_directory =
        |side: &Option<Version>| side.as_ref().is_some_and(|v| v.body == Body::Directory);
    is_directory(old) && !is_directory(new)
}

/// Whether the host's version is what applying the store's would give.
pub(super) fn is_like(host: Option<&Version>, stored: Option<&Version>) -> bool {
    let facts = |version: &Version, dropped: u32| match version.body {
        Body::File { .. } => version.permissions & !dropped,
        Body::Link(_) => 0,
        _ => version.permissions,
    };
    host.map(|host| (facts(host, 0), &host.body))
        == stored.map(|stored| (facts(stored, PRIVILEGE_BITS), &stored.body))
}

pub(super) fn is_directory(entry: Option<&Pending>) -> bool {
    let stored = entry.and_then(|entry| entry.stored.as_ref());
    stored.is_some_and(|stored| stored.1.body == Body::Directory)
}

/// A name that has become one of several of another file, perhaps with the same bytes.
fn is_new_link(Pending { base, stored, .. }: &Pending) -> bool {
    let is_other = |ino| base.as_ref().is_some_and(|base| base.ino != ino);
    (stored.as_ref()).is_some_and(|(inode, version)| {
        inode.nlink > 1 && version.body != Body::Directory && is_other(version.ino)
    })
}
