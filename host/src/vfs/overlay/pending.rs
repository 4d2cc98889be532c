//! What an overlay holds that its host does not.

use std::collections::BTreeMap;

use super::paths_below;
use crate::error::{Error, Result};
use crate::store::history::Version;
use crate::store::overlay::Base;
use crate::store::{Entry, Ino, Inode, Kind};
use crate::vfs::resolve::{check_path, split_last};
use crate::vfs::{Errno, Fallible, Node, Vfs, damage, is_builtin_directory, is_within};

/// What the store has for a path of an overlay.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pending {
    pub base: Option<Base>,
    pub stored: Option<(Inode, Version)>,
    pub is_whiteout: bool,
}

impl Pending {
    /// Whether the host has to change for it. Times are no change.
    pub fn is_change(&self) -> bool {
        match &self.stored {
            Some((_, version)) => !self.is_based_on(Some(version)),
            None => self.is_whiteout,
        }
    }

    pub fn is_based_on(&self, version: Option<&Version>) -> bool {
        match (&self.base, version) {
            (Some(base), Some(version)) => {
                base.inode.permissions() == version.permissions
                    && base.body == version.body.fingerprint()
            }
            (base, version) => base.is_none() && version.is_none(),
        }
    }
}

impl Vfs<'_> {
    pub(super) fn on_host(&mut self, path: &str) -> Fallible<Option<Node>> {
        let Some(mount) = self.mounts.host_at(path) else {
            return Ok(None);
        };
        let (files, inside) = self.mounts.files(mount, path);
        let inode = files.stat(inside)?;
        Ok(inode.map(|inode| self.mounts.learn(path, Some(mount), inode)))
    }

    /// What the host has at a path now, whatever the store has over it.
    pub fn host_version(&mut self, path: &str) -> Fallible<Option<Version>> {
        self.begin_walk();
        let node = self.on_host(path)?;
        node.map(|node| self.version(node)).transpose()
    }

    /// The names in a directory of the host, whatever the store has over it.
    pub fn host_names(&mut self, path: &str) -> Fallible<Vec<String>> {
        let mount = self.mounts.host_at(path).ok_or(Errno::NoEntry)?;
        let (files, inside) = self.mounts.files(mount, path);
        Ok(files
            .list(inside)?
            .into_iter()
            .map(|entry| entry.0)
            .collect())
    }

    /// Part of a file that the host has at a path.
    pub fn read_host(&mut self, path: &str, offset: u64, len: usize) -> Fallible<Vec<u8>> {
        let node = self.on_host(path)?.ok_or(Errno::NoEntry)?;
        Ok(self.read(node, offset, len)?.to_vec())
    }

    fn version(&mut self, node: Node) -> Fallible<Version> {
        Ok(Version {
            run: self.tree.journal().run,
            ino: node.ino(),
            permissions: self.inode(node)?.permissions(),
            body: self.body(node, |vfs, _, _| vfs.allow(0))?,
        })
    }

    /// Every path at or below `top` that the store has anything for, short of other mount points.
    pub fn pending(&mut self, top: &str) -> Fallible<BTreeMap<String, Pending>> {
        let others: Vec<_> = (self.bindings().map(|(path, _)| path.to_owned()))
            .filter(|path| path != top && is_within(path, top))
            .collect();
        let is_ours = |path: &str| !others.iter().any(|other| is_within(path, other));
        let bases = self
            .overlay
            .bases
            .range(paths_below(top))
            .map(|(path, _)| path);
        let named = bases.chain(self.overlay.whiteouts.range(paths_below(top)));
        let mut paths: BTreeMap<_, _> = named.map(|path| (path.clone(), None)).collect();
        paths.keys().try_for_each(|path| check_recorded(path))?;
        paths.insert(top.into(), None);
        let mut waiting = Vec::from_iter(self.stored_at(top)?.map(|ino| (top.to_owned(), ino)));
        while let Some((path, ino)) = waiting.pop() {
            if is_ours(&path) && self.tree.inode(ino)?.kind() == Kind::Directory {
                for Entry(name, child, _) in self.tree.entries(ino)? {
                    damage::check_entry(&path, &name)?;
                    self.meet(Node::Stored(ino), &path, &name, Node::Stored(child))?;
                    waiting.push((format!("{path}/{name}"), child));
                }
            }
            paths.insert(path, Some(ino));
        }
        let ours = paths.into_iter().filter(|(path, _)| is_ours(path));
        ours.map(|(path, ino)| Ok((path.clone(), self.pending_at(&path, ino)?)))
            .collect()
    }

    pub(super) fn pending_at(&mut self, path: &str, ino: Option<Ino>) -> Fallible<Pending> {
        let mut pending = Pending {
            base: self.overlay.bases.get(path).cloned(),
            stored: None,
            is_whiteout: self.overlay.hides(path),
        };
        let Some(ino) = ino else {
            return Ok(pending);
        };
        let inode = self.tree.inode(ino)?;
        // Neither a mount point nor a `/tmp` that a tool has used is anybody's addition.
        let is_given = self.mounts.leads_to_one(path) || is_builtin_directory(path);
        if pending.base.is_none() && inode.kind() == Kind::Directory && is_given {
            pending.base = Some(self.base_of_directory(ino, None)?);
        }
        pending.stored = Some((inode, self.version(Node::Stored(ino))?));
        Ok(pending)
    }
}

/// A stranger's store could name `..`, and the path is about to be used on the host.
pub(super) fn check_recorded(path: &str) -> Result<()> {
    let mut names = path.split('/').skip(1);
    check_path(path).map_err(|_| Error::damaged("an overlay has an impossible path"))?;
    names.try_for_each(|name| damage::check_entry(split_last(path).0, name))
}
