//! Opening, reading and writing regular files, wherever they are kept.

use super::{Errno, Fallible, Located, Node, Opening, Vfs, damage, require};
use crate::error::{Error, Result};
use crate::store::{Data, Db, Ino, Time};

impl Vfs<'_> {
    /// The node for a descriptor of a regular file to have. The caller holds it at once.
    pub fn open(&mut self, file: &Located, opening: Opening) -> Fallible<Node> {
        let changes = opening.write || opening.truncate;
        if changes {
            self.require_changeable(file)?;
        }
        match self.current(file.node) {
            Node::Builtin(_) if changes => Err(Errno::ReadOnly.into()),
            node @ (Node::Stored(_) | Node::Builtin(_)) => Ok(node),
            node if changes && self.mounts.served_at(&file.path).is_none() => {
                Ok(Node::Stored(self.in_store(node)?))
            }
            Node::Mounted(number) | Node::Opened(number, _) => self.open_mounted(number, opening),
        }
    }

    fn open_mounted(&mut self, number: Ino, opening: Opening) -> Fallible<Node> {
        let known = self.mounts.known(number)?;
        let (mount, path) = (known.mount.ok_or(Errno::IsDirectory)?, known.path.clone());
        let (files, path) = self.mounts.files(mount, &path);
        Ok(Node::Opened(number, files.open(path, opening)?))
    }

    pub fn read(&mut self, file: Node, offset: u64, len: usize) -> Fallible<Data> {
        match self.current(file) {
            Node::Stored(ino) => {
                damage::check_size(ino, &self.tree.inode(ino)?)?;
                Ok(self.tree.read(ino, offset, len)?)
            }
            Node::Builtin(builtin) => {
                let mut text = Data::new(self.builtin_text(builtin).into_bytes());
                text.take(usize::try_from(offset).unwrap_or(usize::MAX));
                Ok(text.take(len))
            }
            Node::Opened(number, handle) => self.mounts.files_of(number)?.read(handle, offset, len),
            Node::Mounted(number) => {
                self.while_open(number, |vfs, file| vfs.read(file, offset, len))
            }
        }
    }

    pub(super) fn while_open<T>(
        &mut self,
        number: Ino,
        work: impl FnOnce(&mut Self, Node) -> Fallible<T>,
    ) -> Fallible<T> {
        let file = self.open_mounted(number, Opening::default())?;
        self.hold(file);
        let outcome = work(self, file);
        self.release(file).and(outcome)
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
    ) -> Fallible<Data> {
        let mut data = self.read(file, offset, len.min(self.tree.rest_of_chunk(offset)))?;
        Ok(data.take(data.length_through(delimiter)))
    }

    /// The caller has bounded the hole that this may fill with zeros, as for `resize`.
    pub fn write(&mut self, file: Node, offset: u64, bytes: &[u8]) -> Fallible<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        require_size(offset.saturating_add(bytes.len() as u64))?;
        match file {
            Node::Opened(number, handle) => {
                self.mounts.files_of(number)?.write(handle, offset, bytes)
            }
            file => Ok((self.tree).write(file.stored()?, offset, bytes, Time::now())?),
        }
    }

    pub fn resize(&mut self, file: Node, size: u64) -> Fallible<()> {
        require_size(size)?;
        match file {
            Node::Opened(number, handle) => self.mounts.files_of(number)?.resize(handle, size),
            file => Ok(self.tree.resize(file.stored()?, size, Time::now())?),
        }
    }

    /// Keeps a node for a descriptor, even past its last name.
    pub fn hold(&mut self, node: Node) {
        if !matches!(node, Node::Builtin(_)) {
            *self.held.entry(node.ino()).or_default() += 1;
        }
    }

    /// A mount may refuse what was written to it only now.
    pub fn release(&mut self, node: Node) -> Fallible<()> {
        let current = self.current(node);
        if let Some(count) = self.held.get_mut(&node.ino()) {
            *count -= 1;
            if *count == 0 {
                self.held.remove(&node.ino());
                if let Node::Stored(ino) = current {
                    self.destroy_if_unused(ino)?;
                }
            }
        }
        match node {
            Node::Opened(number, handle) => self.mounts.files_of(number)?.close(handle),
            _ => Ok(()),
        }
    }

    /// Whether a descriptor has it, perhaps from before it was copied up.
    pub fn is_held(&self, ino: Ino) -> bool {
        let number = self.number(Node::Stored(ino));
        self.held.contains_key(&ino) || self.held.contains_key(&number)
    }
}

fn require_size(size: u64) -> Result<(), Errno> {
    require(size <= Db::MAX_FILE_SIZE, Errno::FileTooLarge)
}
