//! Keeping an overlay in step with its host from one run to the next.

use super::paths_below;
use super::pending::{Pending, check_recorded};
use crate::error::{Error, Result};
use crate::store::history::Body;
use crate::store::overlay::Base;
use crate::store::{Ino, Inode, Kind};
use crate::vfs::{Fallible, Vfs, is_within, shown};

impl Vfs<'_> {
    /// Holds each host mount to the directory that its changes were made for, and drops the copies
    /// that would hide a newer file of the host though no guest has changed them.
    /// A dry run leaves no changes, and so ties no mount point to its host.
    pub fn settle_overlays(&mut self, is_dry_run: bool) -> Result<()> {
        for (path, host, read_only) in self.host_mounts() {
            let settled = self.noting(true, |vfs| {
                let inner = vfs.bindings().map(|(top, _)| top);
                let inner =
                    inner.filter(|top| *top != path && vfs.mounts.at(top) == vfs.mounts.at(&path));
                for top in Vec::from_iter(inner.chain([&*path]).map(String::from)) {
                    if vfs.has_changed_host(&top)? {
                        vfs.forget_all(&top)?;
                    }
                }
                if !read_only && !is_dry_run {
                    vfs.bind(&path, &host)?;
                }
                vfs.drop_stale_copies(&path)
            });
            settled.map_err(|fault| fault.at(shown(&path)))?;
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

    /// Whether `path` was last over another directory than it is now. Fails if it has changes for that.
    pub fn has_changed_host(&mut self, path: &str) -> Fallible<bool> {
        let mount = self.mounts.at(path).map(|mount| &self.mounts.table[mount]);
        let now = mount.and_then(|mount| Some((&*mount.path, mount.host.as_deref()?)));
        let then = self
            .bindings()
            .filter(|(top, _)| is_within(path, top))
            .last();
        let Some((top, host)) = then.filter(|&then| Some(then) != now) else {
            return Ok(false);
        };
        let reason = format!(
            "{} has pending changes for the mount {host}:{}; apply or discard them first",
            shown(path),
            shown(top)
        );
        match self.pending(path)?.values().any(Pending::is_change) {
            true => Err(Error::invalid(reason).into()),
            false => Ok(true),
        }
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

    pub(super) fn base_of_directory(&mut self, ino: Ino, host: Option<String>) -> Result<Base> {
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
        // A mount point that was in the store already is no copy.
        let own = (self.overlay.bases.get_key_value(top)).filter(|(_, base)| base.run.is_some());
        let copies = self.overlay.bases.range(paths_below(top)).rev().chain(own);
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
            if is_stale
                && !self.pending_at(&path, ino)?.is_change()
                && !self.forget(&path)?
                && let Some((ino, now)) = ino.zip(now)
                && now.kind() == Kind::Directory
            {
                self.take_mode_of_host(&path, ino, now)?;
            }
        }
        Ok(())
    }
}
