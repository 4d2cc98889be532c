//! What an overlay holds that its host does not, and letting go of that.

use std::collections::BTreeMap;

use super::paths_below;
use crate::error::{Error, Result};
use crate::store::history::{Body, Version};
use crate::store::overlay::Base;
use crate::store::{Entry, Ino, Inode, Kind};
use crate::vfs::resolve::{check_path, split_last};
use crate::vfs::{Errno, Fallible, Node, Vfs, damage, is_builtin_directory, is_within, shown};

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
    /// Holds each host mount to the directory that its changes were made for, and drops the copies
    /// that would hide a newer file of the host though no guest has changed them.
    pub fn settle_overlays(&mut self) -> Result<()> {
        for (path, host, read_only) in self.host_mounts() {
            let mut settle = || {
                let strangers = self.strangers(&path)?;
                self.noting(true, |vfs| {
                    for top in strangers {
                        vfs.forget_all(&top)?;
                    }
                    if !read_only {
                        vfs.bind(&path, &host)?;
                    }
                    vfs.drop_stale_copies(&path)
                })
            };
            settle().map_err(|fault| fault.at(shown(&path)))?;
        }
        Ok(())
    }

    fn host_mounts(&self) -> Vec<(String, String, bool)> {
        let mounts = self.mounts.table.iter();
        let hosts = mounts.filter_map(|at| Some((at.path.clone(), at.host.clone()?, at.read_only)));
        hosts.collect()
    }

    /// The mount points that the store remembers, each with its host.
    pub fn bindings(&self) -> impl Iterator<Item = (&str, &str)> {
        (self.overlay.bases.iter())
            .filter_map(|(path, base)| Some((&**path, base.host.as_deref()?)))
    }

    /// The parts of the mount at `path` that were last over another directory. Fails if one of them
    /// has changes.
    pub fn strangers(&mut self, path: &str) -> Fallible<Vec<String>> {
        let mount = self.mounts.at(path);
        let host = mount.and_then(|mount| self.mounts.table[mount].host.as_deref());
        let above = self.bindings().filter(|(top, _)| is_within(path, top));
        let owner = above
            .last()
            .filter(|&found| (found.0, Some(found.1)) != (path, host));
        let inside = self.bindings().filter(|(top, _)| {
            *top != path && is_within(top, path) && self.mounts.at(top) == mount
        });
        let strangers: Vec<_> = (owner.map(|found| (path, found)).into_iter())
            .chain(inside.map(|found| (found.0, found)))
            .map(|(part, (top, host))| (part.to_owned(), format!("{host}:{}", shown(top))))
            .collect();
        for (part, mount) in &strangers {
            if self.pending(part)?.values().any(Pending::is_change) {
                return Err(Error::invalid(format!(
                    "{} has pending changes for the mount {mount}; apply or discard them first",
                    shown(part)
                ))
                .into());
            }
        }
        Ok(strangers.into_iter().map(|(part, _)| part).collect())
    }

    /// Notes the host of a mount point that is in the store. Any other gets it when it is copied up.
    fn bind(&mut self, path: &str, host: &str) -> Result<()> {
        let Some(ino) = self.stored_at(path)? else {
            return Ok(());
        };
        if self
            .overlay
            .bases
            .get(path)
            .is_some_and(|base| base.ino == ino && base.host.is_some())
        {
            return Ok(());
        }
        let base = self.base_of_directory(ino, Some(host.into()))?;
        self.set_base(path, Some(base))?;
        self.overlay.origins.insert(ino, (path.into(), ino));
        Ok(())
    }

    fn base_of_directory(&mut self, ino: Ino, host: Option<String>) -> Result<Base> {
        Ok(Base {
            ino,
            inode: self.tree.inode(ino)?,
            body: Body::Directory.fingerprint(),
            run: None,
            host,
        })
    }

    fn drop_stale_copies(&mut self, top: &str) -> Fallible<()> {
        let mount = self.mounts.at(top);
        let copies = self.overlay.bases.range(paths_below(top)).rev();
        let shown =
            copies.filter(|(path, _)| !self.overlay.hides(path) && self.mounts.at(path) == mount);
        let copies: Vec<_> = shown
            .map(|(path, base)| (path.clone(), base.inode))
            .collect();
        for (path, then) in copies {
            check_recorded(&path)?;
            self.begin_walk();
            let facts = |inode: Inode| match inode.kind() {
                Kind::Directory => (inode.mode, None),
                _ => (inode.mode, Some((inode.size, inode.mtime, inode.ctime))),
            };
            let ino = self.stored_at(&path)?;
            // A file that cannot be looked at now is no reason to refuse the run.
            let now = self.on_host(&path).unwrap_or_default();
            let now = now.map(|node| self.inode(node)).transpose()?;
            let is_stale = ino.is_none() || now.map(facts) != Some(facts(then));
            if is_stale && !self.pending_at(&path, ino)?.is_change() {
                self.forget(&path)?;
            }
        }
        Ok(())
    }

    fn on_host(&mut self, path: &str) -> Fallible<Option<Node>> {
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

    fn pending_at(&mut self, path: &str, ino: Option<Ino>) -> Fallible<Pending> {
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

    /// Lets the host show through again at these paths, since it has their contents now. A directory
    /// that has to stay counts as unchanged.
    pub fn forget_applied(&mut self, paths: &[&str]) -> Fallible<()> {
        self.noting(true, |vfs| {
            for path in paths.iter().rev() {
                if !vfs.forget(path)? {
                    vfs.rebase_directory(path)?;
                }
            }
            Ok(())
        })
    }

    fn rebase_directory(&mut self, path: &str) -> Result<()> {
        let Some(ino) = self.stored_at(path)? else {
            return Ok(());
        };
        let former = self.overlay.bases.get(path).cloned();
        let (run, host) = former.map_or((None, None), |former| (former.run, former.host));
        let base = self.base_of_directory(ino, host)?;
        self.set_base(path, Some(Base { run, ..base }))
    }

    /// Gives these paths what the host has, as changes of this run, so that it can be undone.
    pub fn discard(&mut self, paths: &[&str]) -> Fallible<()> {
        for path in paths.iter().rev() {
            self.forget(path)?;
        }
        for path in paths {
            self.begin_walk();
            let found = self.on_host(path)?;
            let found = found.map(|node| self.inode(node)).transpose()?;
            match (found, self.stored_at(path)?) {
                (Some(found), Some(ino)) if found.kind() == Kind::Directory => {
                    (self.tree).update(ino, |inode| inode.set_permissions(found.permissions()))?;
                    self.rebase_directory(path)?;
                }
                (Some(_), None) => self.restore(path)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Copies up what the host has at a path, and the directories above it, deleted or not.
    fn restore(&mut self, path: &str) -> Fallible<()> {
        for end in (path.match_indices('/').map(|(end, _)| end).skip(1)).chain([path.len()]) {
            let path = &path[..end];
            if self.stored_at(path)?.is_none() {
                let dir = self.materialize(split_last(path).0)?;
                if self.tree.inode(dir)?.kind() != Kind::Directory {
                    let above = split_last(path).0;
                    let reason =
                        format!("the directory {above} has been replaced; discard that too");
                    return Err(Error::invalid(reason).into());
                }
                self.set_whiteout(path, false)?;
                if let Some(node) = self.on_host(path)? {
                    self.copy_up(dir, path, node)?;
                }
            }
        }
        Ok(())
    }

    fn forget_all(&mut self, top: &str) -> Fallible<()> {
        for path in self.pending(top)?.keys().rev() {
            self.forget(path)?;
        }
        Ok(self.set_base(top, None)?)
    }

    /// Removes all that the store has for a path. Returns false for a directory that is still needed.
    fn forget(&mut self, path: &str) -> Result<bool> {
        let (parent, name) = split_last(path);
        if let (Some(dir), Some(ino)) = (self.stored_at(parent)?, self.stored_at(path)?) {
            // Once the directory is gone, nothing would tie a whiteout inside it to its history.
            let covers = self
                .overlay
                .whiteouts
                .range(paths_below(path))
                .next()
                .is_some();
            let is_directory = self.tree.inode(ino)?.kind() == Kind::Directory;
            if self.mounts.leads_to_one(path)
                || (is_directory && (covers || !self.tree.is_empty(ino)?))
            {
                return Ok(false);
            }
            self.tree.set_name(dir, name, Some(ino), None)?;
            self.tree.update(ino, |inode| match is_directory {
                true => inode.nlink = 0,
                false => inode.nlink = inode.nlink.saturating_sub(1),
            })?;
            self.places.forget(ino);
            self.destroy_if_unused(ino)?;
        }
        self.set_whiteout(path, false)?;
        self.set_base(path, None).map(|()| true)
    }
}

/// A stranger's store could name `..`, and the path is about to be used on the host.
fn check_recorded(path: &str) -> Result<()> {
    let mut names = path.split('/').skip(1);
    check_path(path).map_err(|_| Error::damaged("an overlay has an impossible path"))?;
    names.try_for_each(|name| damage::check_entry(split_last(path).0, name))
}
