//! A row of `fs_inode`.

use std::sync::LazyLock;
use std::time::SystemTime;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::Db;
use crate::error::Result;

pub(crate) type Ino = u64;
pub(crate) const ROOT: Ino = 1;

const KIND_BITS: u32 = 0o170_000;
const PERMISSION_BITS: u32 = 0o7777;
const NANOS_PER_SECOND: u32 = 1_000_000_000;

/// Seconds since 1970, and nanoseconds below one billion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Time(pub i64, pub u32);

impl Time {
    pub fn now() -> Self {
        Self::from_nanos(
            SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_nanos() as u64,
        )
    }

    pub fn from_nanos(nanos: u64) -> Self {
        let second = u64::from(NANOS_PER_SECOND);
        Self((nanos / second) as i64, (nanos % second) as u32)
    }

    /// Nanoseconds since 1970, held to what WASI's unsigned timestamps can say.
    pub fn as_nanos(self) -> u64 {
        let nanos = i128::from(self.0) * i128::from(NANOS_PER_SECOND) + i128::from(self.1);
        nanos.clamp(0, u64::MAX.into()) as u64
    }

    pub fn new(seconds: i64, nanos: i64) -> Self {
        Self(
            seconds,
            nanos.clamp(0, (NANOS_PER_SECOND - 1).into()) as u32,
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    File,
    #[serde(rename = "dir")]
    Directory,
    #[serde(rename = "link")]
    Symlink,
    Fifo,
    #[serde(rename = "char")]
    CharacterDevice,
    #[serde(rename = "block")]
    BlockDevice,
    Socket,
    Unknown,
}

impl Kind {
    pub fn of_mode(mode: u32) -> Self {
        use Kind::{BlockDevice, CharacterDevice, Directory, Fifo, File, Socket, Symlink};
        [
            File,
            Directory,
            Symlink,
            Fifo,
            CharacterDevice,
            BlockDevice,
            Socket,
        ]
        .into_iter()
        .find(|kind| kind.bits() == mode & KIND_BITS)
        .unwrap_or(Self::Unknown)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::File => 0o100_000,
            Self::Directory => 0o040_000,
            Self::Symlink => 0o120_000,
            Self::Fifo => 0o010_000,
            Self::CharacterDevice => 0o020_000,
            Self::BlockDevice => 0o060_000,
            Self::Socket => 0o140_000,
            Self::Unknown => 0,
        }
    }
}

/// The journal keeps this as JSON, so the field names are part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inode {
    pub mode: u32,
    pub nlink: u32,
    pub size: u64,
    pub atime: Time,
    pub mtime: Time,
    pub ctime: Time,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub uid: u32,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub gid: u32,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub rdev: i64,
}

impl Inode {
    /// An empty inode that has no name yet.
    pub fn new(kind: Kind, permissions: u32, now: Time) -> Self {
        Self {
            mode: kind.bits() | permissions & PERMISSION_BITS,
            nlink: 0,
            size: 0,
            atime: now,
            mtime: now,
            ctime: now,
            uid: 0,
            gid: 0,
            rdev: 0,
        }
    }

    pub fn kind(&self) -> Kind {
        Kind::of_mode(self.mode)
    }

    pub fn permissions(&self) -> u32 {
        self.mode & PERMISSION_BITS
    }

    pub fn set_permissions(&mut self, permissions: u32) {
        self.mode = self.mode & !PERMISSION_BITS | permissions & PERMISSION_BITS;
    }

    pub fn mark_modified(&mut self, now: Time) {
        (self.mtime, self.ctime) = (now, now);
    }
}

/// The columns that [`read_inode`] takes, which must come first.
pub(super) const INODE_COLUMNS: &str =
    "mode, nlink, size, uid, gid, rdev, atime, atime_nsec, mtime, mtime_nsec, ctime, ctime_nsec";

pub(super) fn read_inode(row: &rusqlite::Row) -> rusqlite::Result<Inode> {
    let time = |at| row.get(at).and_then(|s| Ok(Time::new(s, row.get(at + 1)?)));
    Ok(Inode {
        mode: row.get(0)?,
        nlink: row.get(1)?,
        size: row.get(2)?,
        uid: row.get(3)?,
        gid: row.get(4)?,
        rdev: row.get(5)?,
        atime: time(6)?,
        mtime: time(8)?,
        ctime: time(10)?,
    })
}

impl Db {
    pub(super) fn read_inode(&self, ino: Ino) -> Result<Option<Inode>> {
        static SQL: LazyLock<String> =
            LazyLock::new(|| format!("SELECT {INODE_COLUMNS} FROM fs_inode WHERE ino = ?"));
        self.row(&SQL, [ino], read_inode)
    }

    pub(super) fn write_inode(&self, ino: Ino, inode: Option<&Inode>) -> Result<()> {
        let Some(i) = inode else {
            return self
                .execute("DELETE FROM fs_inode WHERE ino = ?", [ino])
                .map(drop);
        };
        let sql =
            "REPLACE INTO fs_inode (ino, mode, nlink, size, uid, gid, rdev, atime, atime_nsec,
                                          mtime, mtime_nsec, ctime, ctime_nsec)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let values = params![
            ino, i.mode, i.nlink, i.size, i.uid, i.gid, i.rdev, i.atime.0, i.atime.1, i.mtime.0,
            i.mtime.1, i.ctime.0, i.ctime.1,
        ];
        self.execute(sql, values).map(drop)
    }

    /// A number that no inode has ever had, which is what lets the journal name files by it.
    pub(super) fn unused_ino(&self) -> Result<Ino> {
        let sql = "SELECT max(coalesce((SELECT max(ino) FROM fs_inode), 0),
                              coalesce((SELECT max(seq) FROM sqlite_sequence
                                        WHERE name = 'fs_inode'), 0)) + 1";
        Ok(self.value(sql, [])?.unwrap_or(ROOT))
    }
}
