//! What passes between the kernel and served mounts, besides the calls themselves.

use super::{Fallible, Node, Outgoing, Rejection, Vfs};
use crate::store::Kind;

impl Vfs<'_> {
    pub fn has_served_mounts(&self) -> bool {
        self.mounts.table.iter().any(|mount| mount.host.is_none())
    }

    /// Whether a served mount keeps this name.
    pub fn is_served(&self, path: &str) -> bool {
        self.server_of_name(path).is_some()
    }

    /// Asks a served mount for what its `find` may have left out or remembered. None if the file
    /// is not there after all.
    pub fn confirm(&mut self, node: Node, kind: Kind) -> Fallible<Option<(Node, Kind)>> {
        let Node::Mounted(number) = node else {
            return Ok(Some((node, kind)));
        };
        let path = self.mounts.known(number)?.path.clone();
        let Some(mount) = self.server_of_name(&path) else {
            return Ok(Some((node, kind)));
        };
        let (files, inside) = self.mounts.files(mount, &path);
        let inode = files.stat(inside)?;
        Ok(inode.map(|inode| (self.mounts.learn(&path, Some(mount), inode), inode.kind())))
    }

    /// Keeps what was written to an open file of a served mount from taking effect.
    pub fn spoil(&mut self, file: Node) {
        if let Node::Opened(number, handle) = file
            && let Ok(files) = self.mounts.files_of(number)
        {
            files.spoil(handle);
        }
    }

    pub fn take_outgoing(&mut self) -> Option<Result<Outgoing, Rejection>> {
        (self.mounts.table.iter_mut()).find_map(|mount| mount.files.take_outgoing())
    }

    pub fn take_message(&mut self) -> Option<String> {
        (self.mounts.table.iter_mut()).find_map(|mount| mount.files.take_message())
    }
}
