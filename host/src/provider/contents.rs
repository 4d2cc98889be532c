//! The bytes of a provider's open files, which count as the run's memory.

use crate::kernel::{Account, Charge, Holder};
use crate::store::{Data, Inode, Kind, Time};
use crate::vfs::{Errno, Fetched, require};

/// A directory's link count is 1, which tells tools that it does not count subdirectories.
pub(super) fn inode(kind: Kind, size: u64, time: Time) -> Inode {
    let permissions = if kind == Kind::Directory {
        0o755
    } else {
        0o644
    };
    Inode {
        nlink: 1,
        size,
        ..Inode::new(kind, permissions, time)
    }
}

/// A file as it was at one moment.
pub(super) struct Snapshot {
    pub bytes: Fetched,
    pub modified: Time,
    _charge: Charge,
}

impl Snapshot {
    pub fn new(bytes: &[u8], modified: Time, account: &Account) -> Result<Self, Errno> {
        let mut charge = account.charge(Holder::Host, 0);
        require(charge.add(bytes.len()), Errno::NoSpace)?;
        Ok(Self {
            bytes: Fetched::new(bytes),
            modified,
            _charge: charge,
        })
    }
}

/// A file that is being written. All who have it open share it, and the last to close it sends it.
pub(super) struct Draft {
    /// None once it has been removed or replaced.
    pub path: Option<String>,
    /// The provider has no file there.
    pub is_new: bool,
    pub is_changed: bool,
    /// Part of it is missing.
    pub is_spoiled: bool,
    pub modified: Time,
    pub bytes: Vec<u8>,
    charge: Charge,
}

impl Draft {
    pub fn new(path: &str, is_new: bool, account: &Account) -> Self {
        Self {
            path: Some(path.to_owned()),
            is_new,
            is_changed: is_new,
            is_spoiled: false,
            modified: Time::now(),
            bytes: Vec::new(),
            charge: account.charge(Holder::Host, 0),
        }
    }

    pub fn read(&self, offset: u64, len: usize) -> Data {
        let start = offset.min(self.bytes.len() as u64) as usize;
        let rest = &self.bytes[start..];
        Data::new(rest[..len.min(rest.len())].to_vec())
    }

    pub fn inode(&self) -> Inode {
        inode(Kind::File, self.bytes.len() as u64, self.modified)
    }

    /// The caller has bounded the end, as for `resize`.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), Errno> {
        let end = offset + bytes.len();
        self.resize(end.max(self.bytes.len()))?;
        self.bytes[offset..end].copy_from_slice(bytes);
        Ok(())
    }

    pub fn resize(&mut self, size: usize) -> Result<(), Errno> {
        let growth = size.saturating_sub(self.bytes.len());
        require(self.charge.add(growth), Errno::NoSpace)?;
        self.bytes.resize(size, 0);
        if growth == 0 {
            self.bytes.shrink_to(2 * size);
            self.charge.set(size);
        }
        (self.is_changed, self.modified) = (true, Time::now());
        Ok(())
    }
}
