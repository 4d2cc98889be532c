//! The tree that guests see: the store's files, mounts, and the built-in `/bin`, `/dev` and `/tmp`,
//! with one path resolver and Linux's errors.
//!
//! Guests are root, so modes are kept and reported but refuse nothing here.

mod builtin;
mod content;
mod damage;
mod errno;
mod fetched;
mod filesystem;
mod mounts;
mod names;
mod outside;
mod overlay;
mod paths;
mod resolve;
mod resolved;
mod rules;
mod shortcut;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub(crate) use self::builtin::{Builtin, Builtins, Device, HOME, is_builtin_directory};
use self::damage::Places;
pub(crate) use self::errno::{Errno, Fallible, Fault, require};
pub(crate) use self::fetched::Fetched;
pub(crate) use self::filesystem::*;
use self::mounts::Mounts;
pub(crate) use self::names::New;
use self::overlay::Overlay;
pub(crate) use self::overlay::Pending;
pub(crate) use self::paths::{mount_point, normal_path};
pub(crate) use self::resolve::{Follow, MAX_NAME, MAX_PATH, Rules, check_name};
pub(crate) use self::resolved::Resolved;
use self::rules::Access;
pub(crate) use self::rules::Rule;
use self::shortcut::Shortcut;
use crate::error::Result;
pub(crate) use crate::store::is_within;
use crate::store::{Entry, Ino, Inode, Kind, ROOT, Time, Tree};

/// What Linux's usual filesystems report.
const DIRECTORY_SIZE: u64 = 4096;
const TREE_DEVICE: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Node {
    Stored(Ino),
    Builtin(Builtin),
    /// A file of a mount, by the number that guests know it by.
    Mounted(Ino),
    /// One opening of such a file.
    Opened(Ino, Handle),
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
    mounts: Mounts<'db>,
    overlay: Overlay<'db>,
    access: Access,
    shortcut: Shortcut,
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
            mounts: Mounts::default(),
            overlay: Overlay::default(),
            access: Access::default(),
            shortcut: Shortcut::default(),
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

    /// # Safety
    ///
    /// As for [`Tree::look_ahead`].
    pub unsafe fn look_ahead(&mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.tree.look_ahead() }
    }

    pub fn listing_size(&mut self, dir: Ino, overhead: usize) -> Result<u64> {
        self.tree.listing_size(dir, overhead)
    }

    /// A mounted file may have been copied up since it was found.
    fn current(&self, node: Node) -> Node {
        match node {
            Node::Mounted(number) | Node::Opened(number, _) => {
                let copy = self.mounts.known.get(&number).and_then(|known| known.copy);
                copy.map_or(node, Node::Stored)
            }
            node => node,
        }
    }

    /// The inode number that guests see, which a file keeps when it is copied up.
    pub fn number(&self, node: Node) -> Ino {
        self.overlay
            .number_of_copy(node.ino())
            .unwrap_or(node.ino())
    }

    pub fn inode(&mut self, node: Node) -> Result<Inode> {
        match self.current(node) {
            Node::Stored(ino) => self.tree.inode(ino),
            Node::Builtin(builtin) => {
                let mut inode = builtin.inode(self.tree.inode(ROOT)?.atime);
                inode.size = self.builtin_text(builtin).len() as u64;
                Ok(inode)
            }
            Node::Mounted(number) => Ok(self.mounts.known(number)?.inode),
            Node::Opened(number, handle) => Ok(self.mounts.files_of(number)?.describe(handle)),
        }
    }

    pub fn stat(&mut self, node: Node) -> Result<Stat> {
        let mut inode = self.inode(node)?;
        if inode.kind() == Kind::Directory && inode.nlink > 0 {
            inode.size = DIRECTORY_SIZE;
            inode.nlink = match self.current(node) {
                Node::Stored(ino) => (self.tree.subdirectories(ino)?)
                    .saturating_add(self.host_subdirectories(ino)?)
                    .saturating_add(2),
                Node::Builtin(_) => 2,
                Node::Mounted(_) | Node::Opened(..) => inode.nlink,
            };
            inode.nlink = self.access.links_shown(self.number(node), inode.nlink);
        }
        Ok(Stat {
            dev: TREE_DEVICE,
            ino: self.number(node),
            inode,
        })
    }

    /// The entries of a directory without `.` and `..`, in the byte order of their names.
    pub fn entries(&mut self, dir: &Located) -> Fallible<Vec<Entry>> {
        let entries = self.all_entries(dir)?;
        self.without_hidden(dir, entries)
    }

    fn all_entries(&mut self, dir: &Located) -> Fallible<Vec<Entry>> {
        let mut entries = match self.refresh(dir)? {
            Node::Stored(ino) => self.tree.entries(ino)?,
            _ => Vec::new(),
        };
        let stored = entries.len();
        if !self.mounts.table.is_empty() {
            self.add_mounted_entries(dir, &mut entries)?;
        }
        if let Some(builtins) = &self.builtins
            && self.mounts.served_at(&dir.path).is_none()
        {
            entries.extend(builtins.entries(self.inside(&dir.path)));
        }
        if entries.len() > stored {
            // The sort is stable, so an entry hides those that were added after it.
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|later, earlier| later.0 == earlier.0);
        }
        (entries.iter()).try_for_each(|entry| damage::check_entry(&dir.path, &entry.0))?;
        Ok(entries)
    }

    pub fn read_link(&mut self, node: Node) -> Fallible<String> {
        require(self.inode(node)?.kind() == Kind::Symlink, Errno::Invalid)?;
        if let Node::Stored(ino) = self.current(node) {
            let target = self.tree.target(ino)?;
            damage::check_target(ino, &target)?;
            return Ok(target);
        }
        let known = self.mounts.known(node.ino())?;
        let (mount, path) = (known.mount.ok_or(Errno::Invalid)?, known.path.clone());
        let (files, path) = self.mounts.files(mount, &path);
        files.read_link(path)
    }

    /// Changes a mode or times.
    pub fn change(&mut self, file: &Located, change: impl FnOnce(&mut Inode)) -> Fallible<()> {
        // So that `touch /dev/null` works.
        if let Node::Builtin(Builtin::Device(_) | Builtin::Descriptor(_)) = file.node {
            return Ok(());
        }
        self.require_changeable(file)?;
        if let Some(mount) = self.mounts.served_at(&file.path) {
            let mut wanted = self.inode(file.node)?;
            change(&mut wanted);
            let (files, path) = self.mounts.files(mount, &file.path);
            return files.change(path, &wanted);
        }
        let ino = match file.node {
            Node::Builtin(Builtin::Directory(_)) => self.materialize(&file.path)?,
            node => self.in_store(node)?,
        };
        self.tree.update(ino, |inode| {
            change(inode);
            inode.ctime = Time::now();
        })?;
        Ok(())
    }

    fn destroy_if_unused(&mut self, ino: Ino) -> Result<()> {
        if ino != ROOT && !self.is_held(ino) && self.tree.inode(ino)?.nlink == 0 {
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
            Self::Stored(ino) | Self::Mounted(ino) | Self::Opened(ino, _) => ino,
            Self::Builtin(builtin) => builtin.ino(),
        }
    }

    /// The inode, for changing it.
    pub fn stored(self) -> Result<Ino, Errno> {
        match self {
            Self::Stored(ino) => Ok(ino),
            _ => Err(Errno::ReadOnly),
        }
    }
}

/// An absolute path as people write it, where the empty one is `/`.
pub(crate) fn shown(path: &str) -> &str {
    if path.is_empty() { "/" } else { path }
}
