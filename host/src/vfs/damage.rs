//! Noticing a store that is no tree of files, at the moment when a walk would go astray in it.
//!
//! Such damage ends the operation. As an errno it would let `rm -r` or `tar` go on to a wrong result.

use std::hash::BuildHasher;

use foldhash::HashMap;

use super::resolve::check_path;
use super::{Errno, Node, Vfs, check_name, shown};
use crate::error::{Error, Result};
use crate::store::{Db, Ino, Inode, Kind, ROOT};

/// For each directory met so far, a hash of its parent and name.
#[derive(Default)]
pub(super) struct Places(HashMap<Ino, u64>);

impl Places {
    pub fn forget(&mut self, ino: Ino) {
        self.0.remove(&ino);
    }

    fn is_only_place(&mut self, ino: Ino, parent: Node, name: &str) -> bool {
        let place = self.0.hasher().hash_one((parent.ino(), name));
        ino != ROOT && *self.0.entry(ino).or_insert(place) == place
    }
}

impl Vfs<'_> {
    /// The kind of the node that `name` in `dir` leads to.
    pub(super) fn meet(
        &mut self,
        dir: Node,
        dir_path: &str,
        name: &str,
        node: Node,
    ) -> Result<Kind> {
        let inode = self.inode(node)?;
        let fault = match (node, inode.kind()) {
            // It would be taken for a removed file, and closing it would destroy it.
            _ if inode.nlink == 0 => "has a link count of 0",
            (Node::Stored(ino), Kind::Directory) if !self.places.is_only_place(ino, dir, name) => {
                "is a directory that has another place in the tree"
            }
            (_, kind) => return Ok(kind),
        };
        Err(Error::damaged(format!("{dir_path}/{name} {fault}")))
    }

    pub(super) fn check_root(&mut self) -> Result<()> {
        match self.inode(self.root.node)?.kind() {
            Kind::Directory => Ok(()),
            _ => Err(Error::damaged("the root is not a directory")),
        }
    }
}

/// A name that is merely too long, which the SDKs allow, fails only where it is used.
pub(super) fn check_entry(dir_path: &str, name: &str) -> Result<()> {
    match check_name(name) {
        Err(Errno::Invalid) => Err(Error::damaged(format!(
            "{} has an entry with the impossible name {name:?}",
            shown(dir_path)
        ))),
        _ => Ok(()),
    }
}

pub(super) fn check_target(ino: Ino, target: &str) -> Result<()> {
    check_path(target).map_err(|_| {
        Error::damaged(format!(
            "the symbolic link at inode {ino} has an impossible target"
        ))
    })
}

pub(super) fn check_size(ino: Ino, inode: &Inode) -> Result<()> {
    match inode.size {
        0..=Db::MAX_FILE_SIZE => Ok(()),
        size => Err(Error::damaged(format!(
            "inode {ino} has the impossible size {size}"
        ))),
    }
}
