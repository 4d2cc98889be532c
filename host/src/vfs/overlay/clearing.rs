//! Letting the host show through again.

use super::paths_below;
use crate::error::{Error, Result};
use crate::store::overlay::Base;
use crate::store::{Ino, Inode, Kind};
use crate::vfs::resolve::split_last;
use crate::vfs::{Fallible, Vfs};

impl Vfs<'_> {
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

    /// For a directory that has to stay in the store, over the one that the host has.
    pub(super) fn take_mode_of_host(&mut self, path: &str, ino: Ino, host: Inode) -> Result<()> {
        (self.tree).update(ino, |inode| inode.set_permissions(host.permissions()))?;
        self.rebase_directory(path)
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
                    self.take_mode_of_host(path, ino, found)?;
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

    pub(super) fn forget_all(&mut self, top: &str) -> Fallible<()> {
        for path in self.pending(top)?.keys().rev() {
            self.forget(path)?;
        }
        Ok(self.set_base(top, None)?)
    }

    /// Removes all that the store has for a path. Returns false for a directory that is still needed.
    pub(super) fn forget(&mut self, path: &str) -> Result<bool> {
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
