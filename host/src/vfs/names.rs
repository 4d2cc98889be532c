//! Making, removing and moving names. Each function checks in the order that Linux does, so that a
//! call with two faults gets the same errno.

use super::resolve::{check_length, check_path, split_last};
use super::resolved::Last;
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
        let is_directory = matches!(new, New::Directory { .. });
        vacant(at, is_directory)?;
        self.permit_creation(at, is_directory)?;
        self.require_writable_mount(&at.path)?;
        if let Some(mount) = self.server_of_name(&at.path) {
            return self.create_served(mount, &at.path, new);
        }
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
        self.add_name(dir, at, ino)?;
        Ok(Node::Stored(ino))
    }

    /// A file comes to be when it is opened.
    fn create_served(&mut self, mount: usize, path: &str, new: New) -> Fallible<Node> {
        let (files, inside) = self.mounts.files(mount, path);
        let (kind, permissions) = match new {
            New::File { permissions } => (Kind::File, permissions),
            New::Directory { permissions } => {
                files.make_directory(inside)?;
                (Kind::Directory, permissions)
            }
            New::Fifo { .. } | New::Symlink { .. } => return Err(Errno::NotPermitted.into()),
        };
        let inode = Inode::new(kind, permissions, Time::now());
        Ok((self.mounts).learn(path, Some(mount), Inode { nlink: 1, ..inode }))
    }

    fn add_name(&mut self, dir: Ino, at: &Resolved, ino: Ino) -> Fallible<()> {
        self.tree.link(dir, at.name(), ino, Time::now())?;
        self.uncover(&at.path)
    }

    pub fn link(&mut self, file: &Located, at: &Resolved) -> Fallible<()> {
        vacant(at, false)?;
        self.permit_link(file, at)?;
        self.require_writable_mount(&at.path)?;
        let is_elsewhere = matches!(file.node, Node::Builtin(_))
            || self.require_writable_mount(&file.path).is_err()
            || (self.mounts.served_at(&file.path))
                .or(self.server_of_name(&at.path))
                .is_some();
        require(!is_elsewhere, Errno::CrossDevice)?;
        let dir = self.writable_parent(at)?;
        require(
            self.inode(file.node)?.kind() != Kind::Directory,
            Errno::NotPermitted,
        )?;
        let ino = self.in_store(file.node)?;
        self.add_name(dir, at, ino)
    }

    pub fn unlink(&mut self, at: &Resolved) -> Fallible<()> {
        let node = self.check_unlink(at)?;
        self.remove(at, node)
    }

    /// Returns what would be removed.
    pub fn check_unlink(&self, at: &Resolved) -> Fallible<Node> {
        let (node, kind) = at.existing()?;
        require(kind != Kind::Directory, Errno::IsDirectory)?;
        self.permit_removal(at)?;
        self.require_writable_mount(&at.path)?;
        Ok(node)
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
        self.permit_removal(at)?;
        self.require_writable_mount(split_last(&at.path).0)?;
        self.check_removable_directory(at, node)?;
        self.remove(at, node)
    }

    /// Returns what would be moved, which is nothing if both names are of one file.
    pub fn check_rename(
        &mut self,
        from: &Resolved,
        to: &Resolved,
    ) -> Fallible<Option<(Node, Kind)>> {
        require(
            from.last == Last::Name && to.last == Last::Name,
            Errno::Busy,
        )?;
        self.permit_rename(from, to)?;
        let server = self.server_of_name(&from.path);
        require(server == self.server_of_name(&to.path), Errno::CrossDevice)?;
        for end in [from, to] {
            self.require_writable_mount(split_last(&end.path).0)?;
        }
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
            Some((replaced, _)) if replaced == node => return Ok(None),
            Some((replaced, Kind::Directory)) => {
                require(moves_directory, Errno::IsDirectory)?;
                self.check_removable_directory(to, replaced)?;
            }
            Some(_) => require(!moves_directory, Errno::NotDirectory)?,
            None => {}
        }
        require(!self.is_anchored(from), Errno::Busy)?;
        Ok(from.found)
    }

    pub fn rename(&mut self, from: &Resolved, to: &Resolved) -> Fallible<()> {
        let Some((node, kind)) = self.check_rename(from, to)? else {
            return Ok(());
        };
        if let Some(mount) = self.server_of_name(&from.path) {
            let (files, inside) = self.mounts.files(mount, &from.path);
            return files.rename(inside, &to.path[from.path.len() - inside.len()..]);
        }
        let replaced = to.found.map(|(replaced, _)| self.in_store(replaced));
        let (replaced, ino) = (replaced.transpose()?, self.in_store(node)?);
        if kind == Kind::Directory {
            let (node, path) = (Node::Stored(ino), from.path.clone());
            self.materialize_below(&Located { node, path })?;
            if to.path.len() > from.path.len() {
                self.check_room_below(from, node, to.path.len() - from.path.len())?;
            }
        }
        let (from_dir, to_dir) = (self.writable_parent(from)?, self.writable_parent(to)?);
        if let Some(replaced) = replaced {
            self.remove(to, Node::Stored(replaced))?;
        }
        self.places.forget(ino);
        self.tree.unlink(from_dir, from.name(), ino, Time::now())?;
        self.cover(&from.path)?;
        self.add_name(to_dir, to, ino)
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
        if let Some(mount) = self.server_of_name(&at.path) {
            let kind = self.inode(node)?.kind();
            let (files, inside) = self.mounts.files(mount, &at.path);
            return files.remove(inside, kind);
        }
        let ino = self.in_store(node)?;
        let dir = self.writable_parent(at)?;
        self.places.forget(ino);
        self.tree.unlink(dir, at.name(), ino, Time::now())?;
        self.cover(&at.path)?;
        Ok(self.destroy_if_unused(ino)?)
    }

    fn check_removable_directory(&mut self, at: &Resolved, node: Node) -> Fallible<()> {
        require(!self.is_anchored(at), Errno::Busy)?;
        let is_empty = match node {
            Node::Stored(ino) => self.tree.is_empty(ino)?,
            _ => true,
        };
        let is_empty = is_empty && self.mounted_names(&at.path)?.is_empty();
        Ok(require(is_empty, Errno::NotEmpty)?)
    }

    /// A mount point or a built-in directory, which would still be there afterwards.
    fn is_anchored(&self, at: &Resolved) -> bool {
        let (dir, name) = split_last(&at.path);
        matches!(at.found, Some((_, Kind::Directory)))
            && (matches!(self.builtin_at(dir, name), Some(Builtin::Directory(_)))
                || self.mounts.leads_to_one(&at.path))
    }

    pub fn is_removed(&mut self, dir: Node) -> Fallible<bool> {
        Ok(dir != self.root.node && self.inode(dir)?.nlink == 0)
    }

    fn writable_parent(&mut self, at: &Resolved) -> Fallible<Ino> {
        require(!self.is_removed(at.parent)?, Errno::NoEntry)?;
        let dir_path = split_last(&at.path).0;
        match at.parent {
            // A mistyped device would otherwise swallow its output without a word.
            Node::Builtin(_) if is_within(self.inside(dir_path), "/dev") => {
                Err(Errno::NoEntry.into())
            }
            Node::Builtin(_) => self.materialize(dir_path),
            node => self.in_store(node),
        }
    }
}

fn vacant(at: &Resolved, for_directory: bool) -> Result<(), Errno> {
    check_length(at.name())?;
    require(at.found.is_none(), Errno::Exists)?;
    require(for_directory || !at.trailing_slash, Errno::NoEntry)
}
