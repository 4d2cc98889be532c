//! Host directories beneath the store.
//!
//! A name that the store lacks is looked up on the host, unless it has a whiteout. Whatever is about
//! to change is first copied up, with the directories above it, and from then on is a stored file.

mod binding;
mod clearing;
mod host;
mod pending;
mod spellings;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::Path;

use foldhash::HashMap;

use self::host::HostDirectory;
pub(crate) use self::pending::Pending;
use super::mounts::{Mounted, number_of};
use super::resolve::split_last;
use super::{Errno, Fallible, Located, Node, Vfs, is_within};
use crate::error::{OnHost, Result};
use crate::store::history::Body;
use crate::store::overlay::Base;
use crate::store::{Entry, Ino, Inode, Kind, ROOT, Time};

/// Asked before each part of a copy, with the bytes of that file which are still to come.
pub(crate) type Allowance<'db> = Box<dyn Fn(u64) -> Fallible<()> + 'db>;

/// What a copy takes beyond its bytes.
const COPY_BYTES: u64 = 2 << 10;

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

    pub fn limit_copies(&mut self, allowance: Allowance<'db>) {
        self.overlay.allowance = Some(allowance);
    }

    pub fn take_copied_bytes(&mut self) -> u64 {
        std::mem::take(&mut self.overlay.copied_bytes)
    }

    /// The inode of a node that is about to change.
    pub(super) fn in_store(&mut self, node: Node) -> Fallible<Ino> {
        match self.current(node) {
            Node::Mounted(number) | Node::Opened(number, _) => {
                let path = self.mounts.known(number)?.path.clone();
                self.materialize(&path)
            }
            node => Ok(node.stored()?),
        }
    }

    /// Puts what is at a path that is free of links in the store, with the directories above it.
    pub(super) fn materialize(&mut self, path: &str) -> Fallible<Ino> {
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

    fn copy_up(&mut self, dir: Ino, path: &str, node: Node) -> Fallible<Ino> {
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
        self.overlay.copied_bytes += COPY_BYTES + 4 * path.len() as u64;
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

    fn allow(&self, bytes: u64) -> Fallible<()> {
        (self.overlay.allowance.as_ref()).map_or(Ok(()), |allow| allow(bytes))
    }

    /// Reads a node as history would describe it. `visit` gets each chunk of a file.
    fn body(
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
    pub(super) fn materialize_below(&mut self, top: &Located) -> Fallible<()> {
        let mut waiting = Vec::from_iter(self.mounts.host_at(&top.path).map(|_| top.clone()));
        while let Some(dir) = waiting.pop() {
            for Entry(name, _, kind) in self.all_entries(&dir)? {
                let path = format!("{}/{name}", dir.path);
                super::resolve::check_path(&path)?;
                let node = Node::Stored(self.materialize(&path)?);
                if kind == Kind::Directory {
                    self.meet(dir.node, &dir.path, &name, node)?;
                    waiting.push(Located { node, path });
                }
            }
        }
        Ok(())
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
            self.overlay.copied_bytes += COPY_BYTES + 4 * path.len() as u64;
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
