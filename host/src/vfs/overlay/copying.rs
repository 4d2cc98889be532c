//! Copying up: what the host or the built-in files have enters the store.

use std::collections::BTreeMap;

use crate::store::history::Body;
use crate::store::overlay::Base;
use crate::store::{Entry, Ino, Inode, Kind, ROOT, Time};
use crate::vfs::resolve::{check_path, split_last};
use crate::vfs::{Errno, Fallible, Located, Node, Vfs, is_within};

/// Asked before each part of a copy, with the bytes of that file which are still to come.
pub(crate) type Allowance<'db> = Box<dyn Fn(u64) -> Fallible<()> + 'db>;

impl<'db> Vfs<'db> {
    pub fn limit_copies(&mut self, allowance: Allowance<'db>) {
        self.overlay.allowance = Some(allowance);
    }

    pub fn take_copied_bytes(&mut self) -> u64 {
        std::mem::take(&mut self.overlay.copied_bytes)
    }

    /// The inode of a node that is about to change.
    pub(in crate::vfs) fn in_store(&mut self, node: Node) -> Fallible<Ino> {
        match self.current(node) {
            Node::Mounted(number) | Node::Opened(number, _) => {
                let path = self.mounts.known(number)?.path.clone();
                self.materialize(&path)
            }
            node => Ok(node.stored()?),
        }
    }

    /// Puts what is at a path that is free of links in the store, with the directories above it.
    pub(in crate::vfs) fn materialize(&mut self, path: &str) -> Fallible<Ino> {
        let (mut ino, mut end) = (ROOT, 0);
        for name in path.split('/').skip(1) {
            let node = self.child(Node::Stored(ino), &path[..end], name)?;
            end += 1 + name.len();
            ino = match node.ok_or(Errno::NoEntry)? {
                Node::Stored(child) => child,
                node => self.bring_in(ino, &path[..end], node)?,
            };
        }
        Ok(ino)
    }

    fn bring_in(&mut self, dir: Ino, path: &str, node: Node) -> Fallible<Ino> {
        let name = split_last(path).1;
        let is_above_host = (self.mounts.table.iter())
            .any(|mount| mount.host.is_some() && is_within(&mount.path, path));
        let ino = if is_above_host || self.mounts.host_at(path).is_some() {
            // History cannot have found a name in a place that this run has made or changed.
            let was_there = !self.tree.is_new(dir) && !self.tree.journal().has_entry(dir, name)?;
            self.noting(was_there, |vfs| vfs.copy_up(dir, path, node))?
        } else {
            let (permissions, now) = (self.inode(node)?.permissions(), Time::now());
            let ino = (self.tree).create(Inode::new(Kind::Directory, permissions, now))?;
            self.tree.link(dir, name, ino, now)?;
            ino
        };
        if let Some(known) = self.mounts.known.get_mut(&node.ino()) {
            known.copy = Some(ino);
        }
        self.root.node = self.current(self.root.node);
        Ok(ino)
    }

    pub(super) fn copy_up(&mut self, dir: Ino, path: &str, node: Node) -> Fallible<Ino> {
        self.allow(0)?;
        let found = self.inode(node)?;
        let ino = match found.kind() {
            Kind::Symlink => {
                let target = self.read_link(node)?;
                self.tree.create_symlink(&target, found.mtime)?
            }
            kind => self.tree.create(Inode::new(kind, 0, found.mtime))?,
        };
        let body = self.body(node, |vfs, offset, bytes| {
            vfs.allow(found.size.saturating_sub(offset))?;
            vfs.overlay.copied_bytes += bytes.len() as u64;
            Ok(vfs.tree.write(ino, offset, bytes, found.mtime)?)
        });
        let body = match body {
            Ok(body) => body,
            Err(fault) => return self.tree.destroy(ino).map_err(Into::into).and(Err(fault)),
        };
        let inode = self.tree.update(ino, |inode| {
            (inode.mode, inode.nlink) = (found.mode, 1);
            (inode.atime, inode.mtime, inode.ctime) = (found.atime, found.mtime, found.ctime);
        })?;
        self.tree
            .set_name(dir, split_last(path).1, None, Some(ino))?;
        if found.kind() == Kind::Directory {
            self.overlay.subdirectories.remove(&dir);
        }
        self.overlay.count_record(path);
        let mount = self.mounts.table.iter().find(|mount| mount.path == path);
        let base = Base {
            ino,
            inode,
            body: body.fingerprint(),
            run: Some(self.tree.journal().run),
            host: mount.and_then(|mount| mount.host.clone()),
        };
        self.set_base(path, Some(base))?;
        self.overlay.origins.insert(ino, (path.into(), node.ino()));
        Ok(ino)
    }

    pub(super) fn allow(&self, bytes: u64) -> Fallible<()> {
        (self.overlay.allowance.as_ref()).map_or(Ok(()), |allow| allow(bytes))
    }

    /// Reads a node as history would describe it. `visit` gets each chunk of a file.
    pub(super) fn body(
        &mut self,
        node: Node,
        mut visit: impl FnMut(&mut Self, u64, &[u8]) -> Fallible<()>,
    ) -> Fallible<Body> {
        let mut read = |vfs: &mut Self, file| {
            let (mut size, mut chunks) = (0, BTreeMap::new());
            let chunk_size = vfs.tree.rest_of_chunk(0);
            for index in 0.. {
                let bytes = vfs.read(file, size, chunk_size)?.to_vec();
                if !bytes.is_empty() {
                    visit(vfs, size, &bytes)?;
                    chunks.insert(index, blake3::hash(&bytes).into());
                    size += bytes.len() as u64;
                }
                if bytes.len() < chunk_size {
                    break;
                }
            }
            Ok(Body::File { size, chunks })
        };
        match (self.inode(node)?.kind(), node) {
            (Kind::File, Node::Mounted(number)) => self.while_open(number, read),
            (Kind::File, _) => read(self, node),
            (Kind::Directory, _) => Ok(Body::Directory),
            (Kind::Symlink, _) => self.read_link(node).map(Body::Link),
            (other, _) => Ok(Body::Special(other.bits())),
        }
    }

    /// Copies up all that a directory holds, since after a move nothing of the host lies beneath it.
    pub(in crate::vfs) fn materialize_below(&mut self, top: &Located) -> Fallible<()> {
        let mut waiting = Vec::from_iter(self.mounts.host_at(&top.path).map(|_| top.clone()));
        while let Some(dir) = waiting.pop() {
            for Entry(name, _, kind) in self.all_entries(&dir)? {
                let path = format!("{}/{name}", dir.path);
                check_path(&path)?;
                let node = Node::Stored(self.materialize(&path)?);
                if kind == Kind::Directory {
                    self.meet(dir.node, &dir.path, &name, node)?;
                    waiting.push(Located { node, path });
                }
            }
        }
        Ok(())
    }
}
