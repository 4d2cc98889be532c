//! The value types of `wasi:clocks` and `wasi:filesystem`.
#![allow(
    dead_code,
    reason = "the interfaces have cases that tapebox never uses"
)]

use wasmtime::component::{ComponentType, Lift, Lower, flags};

use crate::kernel::NewTime;
use crate::store::{Kind, Time};
use crate::vfs::{Errno, Stat};

/// Declares a WIT enum, with each case's name in WIT.
macro_rules! wit_enum {
    ($name:ident { $($case:ident $wit:literal),* $(,)? }) => {
        #[derive(Clone, Copy, wasmtime::component::ComponentType, wasmtime::component::Lift, wasmtime::component::Lower)]
        #[component(enum)]
        #[repr(u8)]
        pub(super) enum $name {
            $(#[component(name = $wit)] $case,)*
        }
    };
}
pub(super) use wit_enum;

#[derive(Clone, Copy, ComponentType, Lift, Lower)]
#[component(record)]
pub(super) struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

impl From<Time> for Datetime {
    /// WASI has no times before 1970.
    fn from(Time(seconds, nanoseconds): Time) -> Self {
        match u64::try_from(seconds) {
            Ok(seconds) => Self {
                seconds,
                nanoseconds,
            },
            Err(_) => Self {
                seconds: 0,
                nanoseconds: 0,
            },
        }
    }
}

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(variant)]
pub(super) enum NewTimestamp {
    #[component(name = "no-change")]
    NoChange,
    #[component(name = "now")]
    Now,
    #[component(name = "timestamp")]
    Timestamp(Datetime),
}

impl NewTimestamp {
    /// None for a time that a store cannot hold.
    pub fn checked(self) -> Option<NewTime> {
        match self {
            Self::NoChange => Some(NewTime::Unchanged),
            Self::Now => Some(NewTime::Now),
            Self::Timestamp(Datetime {
                seconds,
                nanoseconds,
            }) => {
                let time = Time::new(seconds.try_into().ok()?, nanoseconds.into());
                (time.1 == nanoseconds).then_some(NewTime::At(time))
            }
        }
    }
}

flags! {
    DescriptorFlags {
        #[component(name = "read")] const READ;
        #[component(name = "write")] const WRITE;
        #[component(name = "file-integrity-sync")] const SYNC;
        #[component(name = "data-integrity-sync")] const DATA_SYNC;
        #[component(name = "requested-write-sync")] const READ_SYNC;
        #[component(name = "mutate-directory")] const MUTATE_DIRECTORY;
    }
}

flags! {
    PathFlags {
        #[component(name = "symlink-follow")] const FOLLOW;
    }
}

flags! {
    CreationFlags {
        #[component(name = "create")] const CREATE;
        #[component(name = "directory")] const DIRECTORY;
        #[component(name = "exclusive")] const EXCLUSIVE;
        #[component(name = "truncate")] const TRUNCATE;
    }
}

wit_enum! { Advice {
    Normal "normal", Sequential "sequential", Random "random", WillNeed "will-need",
    DontNeed "dont-need", NoReuse "no-reuse",
} }

wit_enum! { DescriptorType {
    Unknown "unknown", BlockDevice "block-device", CharacterDevice "character-device",
    Directory "directory", Fifo "fifo", SymbolicLink "symbolic-link", RegularFile "regular-file",
    Socket "socket",
} }

impl From<Kind> for DescriptorType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::File => Self::RegularFile,
            Kind::Directory => Self::Directory,
            Kind::Symlink => Self::SymbolicLink,
            Kind::Fifo => Self::Fifo,
            Kind::CharacterDevice => Self::CharacterDevice,
            Kind::BlockDevice => Self::BlockDevice,
            Kind::Socket => Self::Socket,
            Kind::Unknown => Self::Unknown,
        }
    }
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub(super) struct DescriptorStat {
    #[component(name = "type")]
    kind: DescriptorType,
    #[component(name = "link-count")]
    links: u64,
    size: u64,
    #[component(name = "data-access-timestamp")]
    accessed: Option<Datetime>,
    #[component(name = "data-modification-timestamp")]
    modified: Option<Datetime>,
    #[component(name = "status-change-timestamp")]
    changed: Option<Datetime>,
}

impl From<Stat> for DescriptorStat {
    fn from(Stat { inode, .. }: Stat) -> Self {
        Self {
            kind: inode.kind().into(),
            links: inode.nlink.into(),
            size: inode.size,
            accessed: Some(inode.atime.into()),
            modified: Some(inode.mtime.into()),
            changed: Some(inode.ctime.into()),
        }
    }
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub(super) struct DirectoryEntry {
    #[component(name = "type")]
    pub kind: DescriptorType,
    pub name: String,
}

/// A file's identity. C libraries take `lower` for its inode number.
#[derive(PartialEq, ComponentType, Lower)]
#[component(record)]
pub(super) struct MetadataHash {
    lower: u64,
    upper: u64,
}

impl From<Stat> for MetadataHash {
    fn from(stat: Stat) -> Self {
        Self {
            lower: stat.ino,
            upper: stat.dev,
        }
    }
}

wit_enum! { ErrorCode {
    Access "access", WouldBlock "would-block", Already "already", BadDescriptor "bad-descriptor",
    Busy "busy", Deadlock "deadlock", Quota "quota", Exist "exist", FileTooLarge "file-too-large",
    IllegalByteSequence "illegal-byte-sequence", InProgress "in-progress",
    Interrupted "interrupted", Invalid "invalid", Io "io", IsDirectory "is-directory", Loop "loop",
    TooManyLinks "too-many-links", MessageSize "message-size", NameTooLong "name-too-long",
    NoDevice "no-device", NoEntry "no-entry", NoLock "no-lock",
    InsufficientMemory "insufficient-memory", InsufficientSpace "insufficient-space",
    NotDirectory "not-directory", NotEmpty "not-empty", NotRecoverable "not-recoverable",
    Unsupported "unsupported", NoTty "no-tty", NoSuchDevice "no-such-device", Overflow "overflow",
    NotPermitted "not-permitted", Pipe "pipe", ReadOnly "read-only", InvalidSeek "invalid-seek",
    TextFileBusy "text-file-busy", CrossDevice "cross-device",
} }

impl From<Errno> for ErrorCode {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::Access => Self::Access,
            Errno::Again => Self::WouldBlock,
            Errno::BadDescriptor => Self::BadDescriptor,
            Errno::Busy => Self::Busy,
            Errno::Exists => Self::Exist,
            Errno::FileTooLarge => Self::FileTooLarge,
            Errno::IllegalSequence => Self::IllegalByteSequence,
            Errno::Interrupted => Self::Interrupted,
            Errno::Invalid => Self::Invalid,
            Errno::IsDirectory => Self::IsDirectory,
            Errno::Loop => Self::Loop,
            Errno::TooManyFiles => Self::InsufficientMemory,
            Errno::NameTooLong => Self::NameTooLong,
            Errno::NoEntry => Self::NoEntry,
            Errno::NoSpace => Self::InsufficientSpace,
            Errno::NotDirectory => Self::NotDirectory,
            Errno::NotEmpty => Self::NotEmpty,
            Errno::NotSupported => Self::Unsupported,
            Errno::NoDevice => Self::NoSuchDevice,
            Errno::NotPermitted => Self::NotPermitted,
            Errno::BrokenPipe => Self::Pipe,
            Errno::ReadOnly => Self::ReadOnly,
            Errno::IllegalSeek => Self::InvalidSeek,
            Errno::CrossDevice => Self::CrossDevice,
            Errno::Io
            | Errno::TooBig
            | Errno::NoChild
            | Errno::BadAddress
            | Errno::NotExecutable
            | Errno::NotSocket
            | Errno::NoProcess => Self::Io,
        }
    }
}
