//! Making, removing and moving names. Each function checks in the order that Linux does, so that a
//! call with two faults gets the same errno.

use super::resolve::{Last, check_length, check_path, split_last};
use super::{
    Builtin, Errno, Fallible, Located, MAX_PATH, Node, Resolved, Rules, Vfs, damage, is_within,
    require,
};
use crate::store::{Entry, Ino, Inode, Kind, Time};

const SET_GROUP_ID: u32 = 0o2000;

#[derive(Clone, Copy)]
pub(crate) enum New<'a> {
    File { permissions: u32 },
    Directory { permissions: u32 },
    Fifo { permissions: u32 },
    Symlink { target: &'a str },
}

impl New<'_> {
    /// What is wrong with it, wherever it is to be made.
    pub fn check(self, rules: Rules) -> Result<(), Errno> {
        match self {
            Self::Symlink { target } => {
                check_path(target)?;
                require(
                    rules == Rules::Linux || !target.starts_with('/'),
                    Errno::NotPermitted,
                )
            }
            _ => Ok(()),
        }
    }
}

impl Vfs<'_> {
    pub fn create(&mut self, at: &Resolved, new: New) -> Fallible<Node> {
        vacant(at, matches!(new, New::Directory { .. }))?;
        let dir = self.writable_parent(at)?;
        let now = Time::now();
        let ino = match new {
            New::File { permissions } => {
                self.tree.create(Inode::new(Kind::File, permissions, now))?
            }
            New::Directory { permissions } => {
                let permissions = permissions | self.tree.inode(dir)?.mode & SET_GROUP_ID;
                self.tree
                    .create(Inode::new(Kind::Directory, permissions, now))?
            }
            New::Fifo { permissions } => {
                self.tree.create(Inode::new(Kind::Fifo, permissions, now))?
            }
            New::Symlink { target } => self.tree.create_symlink(target, now)?,
        };
        self.tree.link(dir, at.name(), ino, now)?;
        Ok(Node::Stored(ino))
    }

    pub fn link(&mut self, file: Node, at: &Resolved) -> Fallible<()> {
        vacant(at, false)?;
        let ino = file.stored().map_err(|_| Errno::CrossDevice)?;
        let dir = self.writable_parent(at)?;
        require(
            self.tree.inode(ino)?.kind() != Kind::Directory,
            Errno::NotPermitted,
        )?;
        Ok(self.tree.link(dir, at.name(), ino, Time::now())?)
    }

    pub fn unlink(&mut self, at: &Resolved) -> Fallible<()> {
        let (node, kind) = at.existing()?;
        require(kind != Kind::Directory, Errno::IsDirectory)?;
        self.remove(at, node)
    }

    pub fn remove_directory(&mut self, at: &Resolved) -> Fallible<()> {
        match at.last {
            Last::Name => {}
            Last::Dot => return Err(Errno::Invalid.into()),
            Last::DotDot => return Err(Errno::NotEmpty.into()),
            Last::Root => return Err(Errno::Busy.into()),
        }
        let (node, kind) = at.existing()?;
        require(kind == Kind::Directory, Errno::NotDirectory)?;
        self.check_removable_directory(at, node)?;
        self.remove(at, node)
    }

    pub fn rename(&mut self, from: &Resolved, to: &Resolved) -> Fallible<()> {
        require(
            from.last == Last::Name && to.last == Last::Name,
            Errno::Busy,
        )?;
        check_length(from.name())?;
        let (node, kind) = from.found.ok_or(Errno::NoEntry)?;
        check_length(to.name())?;
        require(!self.is_removed(to.parent)?, Errno::NoEntry)?;
        let moves_directory = kind == Kind::Directory;
        require(
            moves_directory || !(from.trailing_slash || to.trailing_slash),
            Errno::NotDirectory,
        )?;
        require(
            !is_within(split_last(&to.path).0, &from.path),
            Errno::Invalid,
        )?;
        require(
            !is_within(split_last(&from.path).0, &to.path),
            Errno::NotEmpty,
        )?;
        match to.found {
            Some((replaced, _)) if replaced == node => return Ok(()),
            Some((replaced, Kind::Directory)) => {
                require(moves_directory, Errno::IsDirectory)?;
                self.check_removable_directory(to, replaced)?;
            }
            Some(_) => require(!moves_directory, Errno::NotDirectory)?,
            None => {}
        }
        require(!self.is_builtin_directory(from), Errno::Busy)?;
        let (ino, from_dir) = (node.stored()?, from.parent.stored()?);
        to.found
            .map(|(replaced, _)| replaced.stored())
            .transpose()?;
        if moves_directory && to.path.len() > from.path.len() {
            self.check_room_below(from, node, to.path.len() - from.path.len())?;
        }
        let (to_dir, now) = (self.writable_parent(to)?, Time::now());
        if let Some((replaced, _)) = to.found {
            self.remove(to, replaced)?;
        }
        self.places.forget(ino);
        self.tree.unlink(from_dir, from.name(), ino, now)?;
        Ok(self.tree.link(to_dir, to.name(), ino, now)?)
    }

    /// Refuses to lengthen the paths below a directory past the limit, where nothing could reach
    /// or remove their files.
    fn check_room_below(&mut self, top: &Resolved, node: Node, growth: usize) -> Fallible<()> {
        let path = top.path.clone();
        let mut pending = vec![Located { node, path }];
        while let Some(dir) = pending.pop() {
            for Entry(name, ino, kind) in self.tree.entries(dir.node.stored()?)? {
                damage::check_entry(&dir.path, &name)?;
                let length = dir.path.len() + 1 + name.len() + growth;
                require(length < MAX_PATH, Errno::NameTooLong)?;
                if kind == Kind::Directory {
                    let (node, path) = (Node::Stored(ino), format!("{}/{name}", dir.path));
                    self.meet(dir.node, &dir.path, &name, node)?;
                    pending.push(Located { node, path });
                }
            }
        }
        Ok(())
    }

    fn remove(&mut self, at: &Resolved, node: Node) -> Fallible<()> {
        let ino = node.stored()?;
        self.places.forget(ino);
        self.tree
            .unlink(at.parent.stored()?, at.name(), ino, Time::now())?;
        Ok(self.destroy_if_unused(ino)?)
    }

    fn check_removable_directory(&mut self, at: &Resolved, dir: Node) -> Fallible<()> {
        require(!self.is_builtin_directory(at), Errno::Busy)?;
        Ok(require(
            self.tree.is_empty(dir.stored()?)?,
            Errno::NotEmpty,
        )?)
    }

    /// Such a directory is like a mount point: it would still be there afterwards.
    fn is_builtin_directory(&self, at: &Resolved) -> bool {
        let (dir, name) = split_last(&at.path);
        matches!(at.found, Some((_, Kind::Directory)))
            && matches!(self.builtin_at(dir, name), Some(Builtin::Directory(_)))
    }

    pub fn is_removed(&mut self, dir: Node) -> Fallible<bool> {
        Ok(dir != self.root.node && self.inode(dir)?.nlink == 0)
    }

    fn writable_parent(&mut self, at: &Resolved) -> Fallible<Ino> {
        require(!self.is_removed(at.parent)?, Errno::NoEntry)?;
        let dir_path = split_last(&at.path).0;
        match at.parent {
            Node::Stored(ino) => Ok(ino),
            // A mistyped device would otherwise swallow its output without a word.
            Node::Builtin(_) if is_within(self.inside(dir_path), "/dev") => {
                Err(Errno::NoEntry.into())
            }
            Node::Builtin(_) => self.materialize(dir_path),
        }
    }

    /// Puts a built-in directory, and those above it, in the store.
    pub(super) fn materialize(&mut self, path: &str) -> Fallible<Ino> {
        let node = self.node_at(path)?.ok_or(Errno::NoEntry)?;
        if let Node::Stored(ino) = node {
            return Ok(ino);
        }
        let (parent, name) = split_last(path);
        let (parent, now) = (self.materialize(parent)?, Time::now());
        let permissions = self.inode(node)?.permissions();
        let ino = self
            .tree
            .create(Inode::new(Kind::Directory, permissions, now))?;
        self.tree.link(parent, name, ino, now)?;
        Ok(ino)
    }
}

fn vacant(at: &Resolved, for_directory: bool) -> Result<(), Errno> {
    check_length(at.name())?;
    require(at.found.is_none(), Errno::Exists)?;
    require(for_directory || !at.trailing_slash, Errno::NoEntry)
}
