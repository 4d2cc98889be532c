//! The tree that guests see: the store's files over the built-in `/bin`, `/dev` and `/tmp`, with
//! one path resolver and Linux's errors.
//!
//! Guests are root, so modes are kept and reported but refuse nothing here.

mod builtin;
mod damage;
mod errno;
mod filesystem;
mod names;
mod resolve;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub(crate) use self::builtin::{Builtin, Builtins, Device, HOME, is_builtin_directory};
use self::damage::Places;
pub(crate) use self::errno::{Errno, Fallible, Fault, require};
pub(crate) use self::filesystem::*;
pub(crate) use self::names::New;
pub(crate) use self::resolve::{Follow, MAX_PATH, Resolved, Rules, check_name};
use crate::error::{Error, Result};
pub(crate) use crate::store::is_within;
use crate::store::{Data, Db, Entry, Ino, Inode, Kind, ROOT, Time, Tree};

/// What Linux's usual filesystems report.
const DIRECTORY_SIZE: u64 = 4096;
const TREE_DEVICE: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Node {
    Stored(Ino),
    Builtin(Builtin),
}

/// A node, with its path in the store: absolute, free of links, and empty for the top.
#[derive(Clone, Debug)]
pub(crate) struct Located {
    pub node: Node,
    pub path: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stat {
    pub dev: u64,
    pub ino: Ino,
    #[serde(flatten)]
    pub inode: Inode,
}

pub(crate) struct Vfs<'db> {
    tree: Tree<'db>,
    /// The directory that is `/`.
    root: Located,
    builtins: Option<Builtins>,
    /// How often each inode is open. An open one outlives its last name.
    held: HashMap<Ino, u32>,
    places: Places,
}

impl<'db> Vfs<'db> {
    /// The whole store, and nothing else.
    pub fn new(tree: Tree<'db>) -> Self {
        Self {
            tree,
            root: Located {
                node: Node::Stored(ROOT),
                path: String::new(),
            },
            builtins: None,
            held: HashMap::default(),
            places: Places::default(),
        }
    }

    pub fn change_root(&mut self, path: &str) -> Fallible<()> {
        self.root = self.directory(path)?;
        Ok(())
    }

    pub fn add_builtins(&mut self, builtins: Builtins) {
        self.builtins = Some(builtins);
    }

    pub fn builtins(&self) -> Option<&Builtins> {
        self.builtins.as_ref()
    }

    pub fn root(&self) -> &Located {
        &self.root
    }

    /// A path in the store as the guest names it, which is empty for the guest's root.
    pub fn inside<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.root.path).unwrap_or(path)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.tree.flush()
    }

    pub fn inode(&mut self, node: Node) -> Result<Inode> {
        match node {
            Node::Stored(ino) => self.tree.inode(ino),
            Node::Builtin(builtin) => {
                let mut inode = builtin.inode(self.tree.inode(ROOT)?.atime);
                inode.size = self.builtin_text(builtin).len() as u64;
                Ok(inode)
            }
        }
    }

    pub fn stat(&mut self, node: Node) -> Result<Stat> {
        let mut inode = self.inode(node)?;
        if inode.kind() == Kind::Directory && inode.nlink > 0 {
            inode.size = DIRECTORY_SIZE;
            inode.nlink = match node {
                Node::Stored(ino) => self.tree.subdirectories(ino)?.saturating_add(2),
                Node::Builtin(_) => 2,
            };
        }
        Ok(Stat {
            dev: TREE_DEVICE,
            ino: node.ino(),
            inode,
        })
    }

    /// The entries of a directory without `.` and `..`, in the byte order of their names.
    pub fn entries(&mut self, dir: &Located) -> Result<Vec<Entry>> {
        let mut entries = match self.refresh(dir)? {
            Node::Stored(ino) => self.tree.entries(ino)?,
            Node::Builtin(_) => Vec::new(),
        };
        if let Some(builtins) = &self.builtins {
            let stored = entries.len();
            entries.extend(builtins.entries(self.inside(&dir.path)));
            if entries.len() > stored {
                // The sort is stable, so a stored entry hides a built-in one.
                entries.sort_by(|a, b| a.0.cmp(&b.0));
                entries.dedup_by(|later, earlier| later.0 == earlier.0);
            }
        }
        (entries.iter()).try_for_each(|entry| damage::check_entry(&dir.path, &entry.0))?;
        Ok(entries)
    }

    pub fn read_link(&mut self, node: Node) -> Fallible<String> {
        match node {
            Node::Stored(ino) if self.tree.inode(ino)?.kind() == Kind::Symlink => {
                let target = self.tree.target(ino)?;
                damage::check_target(ino, &target)?;
                Ok(target)
            }
            _ => Err(Errno::Invalid.into()),
        }
    }

    pub fn read(&mut self, file: Node, offset: u64, len: usize) -> Result<Data> {
        match file {
            Node::Stored(ino) => {
                damage::check_size(ino, &self.tree.inode(ino)?)?;
                self.tree.read(ino, offset, len)
            }
            Node::Builtin(builtin) => {
                let mut text = Data::new(self.builtin_text(builtin).into_bytes());
                text.take(usize::try_from(offset).unwrap_or(usize::MAX));
                Ok(text.take(len))
            }
        }
    }

    /// Visits the bytes that a file has in the store, with their offsets. The rest of it is holes.
    pub fn scan(
        &mut self,
        ino: Ino,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        damage::check_size(ino, &self.tree.inode(ino)?)?;
        self.tree.flush()?;
        let mut last = None;
        self.tree.scan_chunks(ino, |offset, bytes| {
            if last.replace(offset) >= Some(offset) {
                return Err(Error::damaged(format!(
                    "inode {ino} has chunks out of order"
                )));
            }
            visit(offset, bytes)
        })
    }

    /// Reads through `delimiter`, but not past the end of a chunk.
    pub fn read_until(
        &mut self,
        file: Node,
        offset: u64,
        len: usize,
        delimiter: u8,
    ) -> Result<Data> {
        let mut data = self.read(file, offset, len.min(self.tree.rest_of_chunk(offset)))?;
        Ok(data.take(data.length_through(delimiter)))
    }

    /// The caller has bounded the hole that this may fill with zeros, as for `resize`.
    pub fn write(&mut self, file: Node, offset: u64, bytes: &[u8]) -> Fallible<()> {
        if !bytes.is_empty() {
            let ino = file.growing_to(offset.saturating_add(bytes.len() as u64))?;
            self.tree.write(ino, offset, bytes, Time::now())?;
        }
        Ok(())
    }

    pub fn resize(&mut self, file: Node, size: u64) -> Fallible<()> {
        let ino = file.growing_to(size)?;
        Ok(self.tree.resize(ino, size, Time::now())?)
    }

    /// Changes a mode or times.
    pub fn change(&mut self, file: &Located, change: impl FnOnce(&mut Inode)) -> Fallible<()> {
        let ino = match file.node {
            Node::Builtin(Builtin::Directory(_)) => self.materialize(&file.path)?,
            // So that `touch /dev/null` works.
            Node::Builtin(Builtin::Device(_) | Builtin::Descriptor(_)) => return Ok(()),
            node => node.stored()?,
        };
        self.tree.update(ino, |inode| {
            change(inode);
            inode.ctime = Time::now();
        })?;
        Ok(())
    }

    pub fn hold(&mut self, node: Node) {
        if let Node::Stored(ino) = node {
            *self.held.entry(ino).or_default() += 1;
        }
    }

    pub fn release(&mut self, node: Node) -> Result<()> {
        if let Node::Stored(ino) = node
            && let Some(count) = self.held.get_mut(&ino)
        {
            *count -= 1;
            if *count == 0 {
                self.held.remove(&ino);
                self.destroy_if_unused(ino)?;
            }
        }
        Ok(())
    }

    fn destroy_if_unused(&mut self, ino: Ino) -> Result<()> {
        if ino != ROOT && !self.held.contains_key(&ino) && self.tree.inode(ino)?.nlink == 0 {
            self.tree.destroy(ino)?;
        }
        Ok(())
    }

    fn builtin_text(&self, builtin: Builtin) -> String {
        (self.builtins.as_ref()).map_or_else(String::new, |builtins| builtins.text(builtin))
    }
}

impl Node {
    pub fn ino(self) -> Ino {
        match self {
            Self::Stored(ino) => ino,
            Self::Builtin(builtin) => builtin.ino(),
        }
    }

    /// The inode, for changing it.
    pub fn stored(self) -> Result<Ino, Errno> {
        match self {
            Self::Stored(ino) => Ok(ino),
            Self::Builtin(_) => Err(Errno::ReadOnly),
        }
    }

    fn growing_to(self, end: u64) -> Result<Ino, Errno> {
        let ino = self.stored()?;
        require(end <= Db::MAX_FILE_SIZE, Errno::FileTooLarge).map(|()| ino)
    }
}

/// An absolute path as people write it, where the empty one is `/`.
pub(crate) fn shown(path: &str) -> &str {
    if path.is_empty() { "/" } else { path }
}
