//! What stood at a path at one moment.

use std::collections::BTreeMap;

use super::past::{Past, lost_bytes};
use crate::error::{Error, Result};
use crate::store::item::{Item, read_inode_state, read_state};
use crate::store::{Db, Hash, Ino, Inode, Kind, schema};

#[derive(Clone, Debug)]
pub(crate) struct Version {
    /// The run that found it or left it.
    pub run: u64,
    pub ino: Ino,
    pub permissions: u32,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Body {
    /// A chunk that is missing is a hole.
    File {
        size: u64,
        chunks: BTreeMap<u64, Hash>,
    },
    Link(String),
    Directory,
    /// A named pipe or a device, with the bits of its kind.
    Special(u32),
}

impl Version {
    /// Times, owners and which inode holds a file are no difference.
    pub fn is_like(&self, other: &Self) -> bool {
        self.permissions == other.permissions && self.body == other.body
    }

    pub fn size(&self) -> u64 {
        match &self.body {
            Body::File { size, .. } => *size,
            Body::Link(target) => target.len() as u64,
            Body::Directory | Body::Special(_) => 0,
        }
    }
}

impl Past<'_> {
    pub fn version(self, ino: Ino) -> Result<Version> {
        let inode = self.inode(ino)?;
        Ok(Version {
            run: self.run,
            ino,
            permissions: inode.permissions(),
            body: self.body(ino, &inode)?,
        })
    }

    /// None if there was no such inode.
    pub fn body_of(self, ino: Ino) -> Result<Option<Body>> {
        let inode = read_inode_state(&self.state(&Item::Inode(ino))?)?;
        inode.map(|inode| self.body(ino, &inode)).transpose()
    }

    fn body(self, ino: Ino, inode: &Inode) -> Result<Body> {
        Ok(match inode.kind() {
            Kind::Directory => Body::Directory,
            Kind::Symlink => {
                let target = read_state(&self.state(&Item::Symlink(ino))?)?;
                Body::Link(target.ok_or_else(|| self.lacks(ino))?)
            }
            Kind::File => {
                let mut chunks = BTreeMap::new();
                for (item, state) in self.parts("chunk", ino)? {
                    if let (Item::Chunk(_, index), Some(hash)) = (item, read_state(&state)?) {
                        chunks.insert(index, hash);
                    }
                }
                let size = inode.size;
                Body::File { size, chunks }
            }
            other => Body::Special(other.bits()),
        })
    }
}

/// Reads a path's version from an offset.
type ReadPresent<'a> = &'a dyn Fn(&str, &Version, u64, usize) -> Result<Vec<u8>>;

/// Where the bytes of versions are: in history, unless they are those of present files.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    db: &'a Db,
    present: Option<ReadPresent<'a>>,
}

impl<'a> Source<'a> {
    pub fn present(db: &'a Db, read: ReadPresent<'a>) -> Self {
        let present = Some(read);
        Self { db, present }
    }
}

impl<'a> From<&'a Db> for Source<'a> {
    fn from(db: &'a Db) -> Self {
        Self { db, present: None }
    }
}

/// The bytes of a version of a file, or the target of a link, in pieces.
pub(crate) struct Contents<'a> {
    db: &'a Db,
    present: Option<ReadPresent<'a>>,
    path: &'a str,
    version: &'a Version,
    piece_size: u64,
}

impl<'a> Contents<'a> {
    pub fn new(
        Source { db, present }: Source<'a>,
        path: &'a str,
        version: &'a Version,
    ) -> Result<Self> {
        let piece_size = match version.body {
            Body::File { .. } => schema::chunk_size(db)? as u64,
            _ => version.size().max(1),
        };
        Ok(Self {
            db,
            present,
            path,
            version,
            piece_size,
        })
    }

    pub fn size(&self) -> u64 {
        self.version.size()
    }

    pub fn piece_count(&self) -> u64 {
        self.size().div_ceil(self.piece_size)
    }

    /// Where a piece starts, and its length.
    pub fn extent(&self, index: u64) -> (u64, usize) {
        let start = index * self.piece_size;
        let len = self.size().saturating_sub(start).min(self.piece_size);
        (start, len as usize)
    }

    /// Whether `other` has the same bytes there, as far as the hashes tell.
    pub fn shares(&self, other: &Self, index: u64) -> bool {
        self.hash(index).is_some()
            && self.hash(index) == other.hash(index)
            && self.extent(index) == other.extent(index)
    }

    pub fn piece(&self, index: u64) -> Result<Vec<u8>> {
        if let Body::Link(target) = &self.version.body {
            return Ok(target.as_bytes().to_vec());
        }
        let mut bytes = self.stored(index)?.unwrap_or_default();
        bytes.resize(self.extent(index).1, 0);
        Ok(bytes)
    }

    pub fn pieces(&self) -> impl Iterator<Item = Result<Vec<u8>>> {
        (0..self.piece_count()).map(|index| self.piece(index))
    }

    /// Fails now if reading a piece would find it lost.
    pub fn require_bytes(&self) -> Result<()> {
        if let Body::File { chunks, .. } = &self.version.body {
            for (&index, hash) in chunks.range(..self.piece_count()) {
                if self.db.find_payload(hash)?.is_none() {
                    self.stored(index)?;
                }
            }
        }
        Ok(())
    }

    /// A chunk as `fs_data` had it. It is there still, or whoever replaced it kept it.
    pub(super) fn stored(&self, index: u64) -> Result<Option<Vec<u8>>> {
        let Some(hash) = self.hash(index) else {
            return Ok(None);
        };
        if let Some(read) = self.present {
            let (offset, len) = self.extent(index);
            let bytes = read(self.path, self.version, offset, len)?;
            let changed = || Error::invalid(format!("{} changed while it was read", self.path));
            return (blake3::hash(&bytes) == *hash)
                .then_some(Some(bytes))
                .ok_or_else(changed);
        }
        if let Some(id) = self.db.find_payload(hash)? {
            return self.db.load_payload(id).map(Some);
        }
        let present = self.db.read_chunk(self.version.ino, index)?;
        let same = present.filter(|bytes| blake3::hash(bytes) == *hash);
        same.ok_or_else(|| self.lost()).map(Some)
    }

    fn hash(&self, index: u64) -> Option<&Hash> {
        match &self.version.body {
            Body::File { chunks, .. } => chunks.get(&index),
            _ => None,
        }
    }

    fn lost(&self) -> Error {
        lost_bytes(self.version.run, self.path)
    }
}
