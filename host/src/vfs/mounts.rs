//! The mount table, and the nodes that mounts have shown.
//!
//! A served mount hides whatever the store has at its path. A host mount lies beneath the store:
//! see [`overlay`](super::overlay).

use foldhash::HashMap;

use super::resolve::split_last;
use super::{Errno, Fallible, Filesystem, Located, Node, Vfs, check_name, is_within, shown};
use crate::error::{Error, Result};
use crate::store::{Entry, Ino, Inode, Kind, ROOT};

/// Above the numbers of the store and the built-in files, and exact in a JavaScript number.
const FIRST_NUMBER: Ino = 1 << 52;
const MOST_KNOWN: usize = 1 << 16;
/// No call resolves as many paths, so none still has a node that is older.
const RECENT_WALKS: u64 = 16;

pub(super) struct Mounted<'db> {
    /// As in [`Located`].
    pub path: String,
    pub files: Box<dyn Filesystem + 'db>,
    pub read_only: bool,
    /// The directory's canonical path, unless the mount is served.
    pub host: Option<String>,
}

/// A file of a mount, or a directory on the way to one.
pub(super) struct Known {
    pub path: String,
    pub mount: Option<usize>,
    /// As of the last lookup.
    pub inode: Inode,
    /// What it has become in the store.
    pub copy: Option<Ino>,
    last_walk: u64,
}

#[derive(Default)]
pub(super) struct Mounts<'db> {
    pub table: Vec<Mounted<'db>>,
    pub known: HashMap<Ino, Known>,
    walks: u64,
    next_cleaning: usize,
}

impl<'db> Mounts<'db> {
    /// The index of the innermost mount that has this path.
    pub fn at(&self, path: &str) -> Option<usize> {
        (0..self.table.len())
            .filter(|&index| is_within(path, &self.table[index].path))
            .max_by_key(|&index| self.table[index].path.len())
    }

    pub fn served_at(&self, path: &str) -> Option<usize> {
        self.at(path).filter(|&at| self.table[at].host.is_none())
    }

    pub fn host_at(&self, path: &str) -> Option<usize> {
        self.at(path).filter(|&at| self.table[at].host.is_some())
    }

    /// Whether this is a mount point, or a directory above one.
    pub fn leads_to_one(&self, path: &str) -> bool {
        self.table.iter().any(|mount| is_within(&mount.path, path))
    }

    /// A mount's filesystem, and its own name for `path`.
    pub fn files<'a>(
        &mut self,
        mount: usize,
        path: &'a str,
    ) -> (&mut (dyn Filesystem + 'db), &'a str) {
        let mount = &mut self.table[mount];
        (&mut *mount.files, &path[mount.path.len()..])
    }

    pub fn known(&self, number: Ino) -> Result<&Known> {
        let reason = "a mounted file was forgotten while in use";
        (self.known.get(&number)).ok_or_else(|| Error::invalid(reason))
    }

    /// The filesystem of a file that is open.
    pub fn files_of(&mut self, number: Ino) -> Result<&mut (dyn Filesystem + 'db)> {
        let mount = self.known(number)?.mount.unwrap_or_default();
        Ok(&mut *self.table[mount].files)
    }

    pub fn learn(&mut self, path: &str, mount: Option<usize>, inode: Inode) -> Node {
        let mut number = number_of(path);
        while (self.known.get(&number)).is_some_and(|other| other.path != path) {
            number += 1;
        }
        let known = Known {
            path: path.into(),
            mount,
            inode,
            copy: None,
            last_walk: self.walks,
        };
        self.known.insert(number, known);
        Node::Mounted(number)
    }
}

/// A mounted file's inode number follows from its path, so it is the same in every run.
pub(super) fn number_of(path: &str) -> Ino {
    let hash = blake3::hash(path.as_bytes());
    let low = hash.as_bytes().first_chunk().copied().unwrap_or_default();
    FIRST_NUMBER | (u64::from_le_bytes(low) % (FIRST_NUMBER - u64::from(u32::MAX)))
}

impl<'db> Vfs<'db> {
    /// Shows `files` in place of whatever is at `path`, which is as in [`Located`].
    pub fn mount(
        &mut self,
        path: &str,
        files: Box<dyn Filesystem + 'db>,
        read_only: bool,
    ) -> Result<()> {
        if path == self.root.path {
            return Err(Error::invalid("only a host directory can be mounted at /"));
        }
        self.add_mount(Mounted {
            path: path.into(),
            files,
            read_only,
            host: None,
        })
    }

    pub(super) fn add_mount(&mut self, mount: Mounted<'db>) -> Result<()> {
        let refuse = |reason: String| {
            let path = shown(&mount.path);
            Err(Error::invalid(format!("cannot mount at {path}: {reason}")))
        };
        for other in &self.mounts.table {
            let is_in = |inner: &Mounted, outer: &Mounted| {
                outer.host.is_none() && is_within(&inner.path, &outer.path)
            };
            if other.path == mount.path || is_in(&mount, other) || is_in(other, &mount) {
                return refuse(format!("the mount at {} is in the way", shown(&other.path)));
            }
        }
        let (mut dir, mut end) = (ROOT, 0);
        for name in mount.path.split('/').skip(1) {
            end += 1 + name.len();
            let Some(ino) = self.tree.lookup(dir, name)? else {
                break;
            };
            if self.tree.inode(ino)?.kind() != Kind::Directory {
                let path = &mount.path[..end];
                return refuse(format!("{path} in the store is not a directory"));
            }
            dir = ino;
        }
        self.mounts.table.push(mount);
        Ok(())
    }

    /// What a name leads to where the store does not have it, or a served mount hides the store.
    pub(super) fn mounted_child(&mut self, dir: Node, path: &str) -> Fallible<Option<Node>> {
        let Some(mount) = self.mounts.at(path) else {
            return Ok(None);
        };
        let is_top = self.mounts.table[mount].path == path;
        let is_host = self.mounts.table[mount].host.is_some();
        let inode = match is_host {
            // So that listing its parent asks nothing of it.
            false if is_top => Some(self.plain_directory()?),
            true if !is_top && (self.overlay.hides(path) || self.is_removed(dir)?) => None,
            _ => {
                let (files, path) = self.mounts.files(mount, path);
                files.find(path)?
            }
        };
        let is_way = self.mounts.leads_to_one(path);
        let inode = inode.filter(|inode| !is_way || inode.kind() == Kind::Directory);
        Ok(inode.map(|inode| self.mounts.learn(path, Some(mount), inode)))
    }

    /// A directory that exists only for a mount point below it.
    pub(super) fn scaffold(&mut self, path: &str) -> Result<Option<Node>> {
        if !self.mounts.leads_to_one(path) {
            return Ok(None);
        }
        let inode = self.plain_directory()?;
        Ok(Some(self.mounts.learn(path, None, inode)))
    }

    fn plain_directory(&mut self) -> Result<Inode> {
        let inode = Inode::new(Kind::Directory, 0o755, self.tree.inode(ROOT)?.atime);
        Ok(Inode { nlink: 2, ..inode })
    }

    /// Adds to a directory's stored entries what mounts show there. Earlier entries outrank later.
    pub(super) fn add_mounted_entries(
        &mut self,
        dir: &Located,
        entries: &mut Vec<Entry>,
    ) -> Fallible<()> {
        for entry in entries.iter_mut() {
            entry.1 = self.number(Node::Stored(entry.1));
        }
        let mut ways = Vec::new();
        for mount in &self.mounts.table {
            if mount.path != dir.path && is_within(&mount.path, &dir.path) {
                let rest = &mount.path[dir.path.len() + 1..];
                ways.push(rest.split('/').next().unwrap_or(rest).to_owned());
            }
        }
        for name in ways {
            let node = self.child(dir.node, &dir.path, &name)?;
            let entry = node.map(|node| Entry(name, self.number(node), Kind::Directory));
            entries.splice(..0, entry);
        }
        for (name, kind) in self.mounted_names(&dir.path)? {
            let number = number_of(&format!("{}/{name}", dir.path));
            entries.push(Entry(name, number, kind));
        }
        Ok(())
    }

    pub(super) fn mounted_names(&mut self, dir_path: &str) -> Fallible<Vec<(String, Kind)>> {
        let Some(mount) = self.mounts.at(dir_path) else {
            return Ok(Vec::new());
        };
        let is_host = self.mounts.table[mount].host.is_some();
        let (files, path) = self.mounts.files(mount, dir_path);
        let mut names = files.list(path)?;
        names.retain(|(name, _)| {
            check_name(name) != Err(Errno::Invalid)
                && !(is_host && self.overlay.hides(&format!("{dir_path}/{name}")))
        });
        Ok(names)
    }

    /// Fails if `path` is on a read-only mount.
    pub(super) fn require_writable_mount(&self, path: &str) -> Result<(), Errno> {
        match self.mounts.at(path) {
            Some(mount) if self.mounts.table[mount].read_only => Err(Errno::ReadOnly),
            _ => Ok(()),
        }
    }

    /// The served mount that keeps the name at `path`, which for a mount point is not that mount.
    pub(super) fn server_of_name(&self, path: &str) -> Option<usize> {
        self.mounts.served_at(split_last(path).0)
    }

    /// Called as a path's resolution begins. Keeps the known nodes to a bounded number.
    pub(super) fn begin_walk(&mut self) {
        let mounts = &mut self.mounts;
        mounts.walks += 1;
        if mounts.known.len() > MOST_KNOWN + mounts.next_cleaning {
            mounts.known.retain(|&number, known| {
                known.last_walk + RECENT_WALKS > mounts.walks
                    || self.held.contains_key(&number)
                    || self.root.node == Node::Mounted(number)
            });
            mounts.next_cleaning = mounts.known.len();
        }
    }
}
