//! The system calls and their replies: all that passes between a guest and the world.
//!
//! What derives `Serialize` here is written to the tape, so its names are part of the format.

use serde::{Deserialize, Serialize};

use super::{Limit, SqlCall, Text};
use crate::store::{Data, Entry, Kind, PayloadId, Time};
use crate::vfs::{Errno, Stat};

pub(crate) type Fd = u32;
pub(crate) type Pid = u32;
pub(crate) type Answer = Result<Reply, Errno>;

/// The most that one call reads or writes. Larger transfers are several calls.
pub(crate) const MAX_TRANSFER: usize = 1 << 20;
/// The most that one `Poll` waits for.
pub(crate) const MAX_WAITS: usize = 4096;
/// The highest settings of the limits on arguments and on descriptors. The `wasi` layer refuses
/// more by itself, since in a replay there is no kernel to ask.
pub(crate) const MAX_ARGUMENT_BYTES: usize = 16 << 20;
pub(crate) const MAX_DESCRIPTORS: usize = 1 << 16;

#[derive(Debug)]
pub(crate) enum Call {
    Args,
    ArgsSize,
    Environ,
    EnvironSize,
    WorkingDirectory,
    Clock(Clock),
    ClockResolution(Clock),
    Random {
        len: usize,
    },
    Yield,
    Poll(Vec<Wait>),

    /// The name of a directory that the process was started with.
    Preopen(Fd),
    Open(At, OpenFlags),
    /// Opens a file for reading in place of a descriptor.
    Reopen(Fd, At),
    Close(Fd),
    Renumber {
        fd: Fd,
        to: Fd,
    },
    Describe(Fd),
    SetFlags(Fd, Status),
    Read(Read),
    Write {
        fd: Fd,
        place: Place,
        bytes: Vec<u8>,
    },
    Seek {
        fd: Fd,
        offset: i64,
        whence: Whence,
    },
    Sync(Fd),
    Advise(Fd),
    Allocate {
        fd: Fd,
        offset: u64,
        len: u64,
    },
    Truncate {
        fd: Fd,
        size: u64,
    },
    /// Entries from `cookie` on, until they take `room` bytes at [`entry_size`] each.
    ReadDirectory {
        fd: Fd,
        cookie: u64,
        room: usize,
    },

    Stat(Subject),
    SetTimes {
        of: Subject,
        accessed: NewTime,
        modified: NewTime,
    },
    SetMode {
        of: Subject,
        mode: u32,
    },
    MakeDirectory(At),
    MakeFifo(At),
    RemoveDirectory(At),
    Unlink(At),
    Rename {
        from: At,
        to: At,
    },
    Link {
        from: At,
        to: At,
        follow: bool,
    },
    Symlink {
        target: String,
        at: At,
    },
    ReadLink(At),

    Identify,
    SetUmask(u32),
    Pipe,
    Duplicate(Fd),
    Spawn(Box<Launch>),
    Exec(Box<Launch>),
    Fork {
        close: Vec<Fd>,
    },
    Wait {
        child: Option<Pid>,
        nanoseconds: Option<u64>,
    },
    Kill {
        target: Pid,
        signal: u8,
        descendants: bool,
    },
    SetDisposition {
        signal: u8,
        disposition: Disposition,
    },
    TakeSignal,
    TakeRefusal,

    LoadSession,
    SessionOverrides,
    SaveSession {
        directory: String,
        state: Vec<u8>,
    },
    GetKey(String),
    SetKey {
        key: String,
        value: String,
    },
    DeleteKey(String),
    FindKeys {
        prefix: String,
    },
    Sql(SqlCall),

    /// A call that fails whatever the kernel's state, such as one with a bad pointer. `name` is
    /// that of its row. With `fd`, a descriptor that is not open gives `EBADF` instead.
    Refused {
        name: &'static str,
        fd: Option<Fd>,
        errno: Errno,
    },
}

/// A path, and the directory that it starts from.
#[derive(Debug)]
pub(crate) struct At {
    pub dir: Fd,
    pub path: String,
}

#[derive(Debug)]
pub(crate) enum Subject {
    Open(Fd),
    Path { at: At, follow: bool },
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OpenFlags {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub directory: bool,
    pub no_follow: bool,
    pub status: Status,
}

impl OpenFlags {
    pub fn for_reading() -> Self {
        Self {
            read: true,
            ..Self::default()
        }
    }
}

/// The flags of an open file that can be changed later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    #[serde(skip_serializing_if = "crate::is_default")]
    pub append: bool,
    #[serde(skip_serializing_if = "crate::is_default")]
    pub nonblocking: bool,
    /// This and the next two are only reported back: a run's writes become durable together.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub sync: bool,
    #[serde(skip_serializing_if = "crate::is_default")]
    pub data_sync: bool,
    #[serde(skip_serializing_if = "crate::is_default")]
    pub read_sync: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Read {
    pub fd: Fd,
    pub len: usize,
    /// Reads there, and leaves the position alone.
    pub offset: Option<u64>,
    /// Stops after this byte.
    pub until: Option<u8>,
    /// Fails with `EAGAIN` rather than wait.
    pub nonblocking: bool,
}

/// Where a write goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Position,
    Offset(u64),
    End,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Whence {
    Start,
    Current,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Clock {
    Realtime,
    /// Counts from the start of the run.
    Monotonic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NewTime {
    #[default]
    Unchanged,
    Now,
    #[serde(untagged)]
    At(Time),
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Wait {
    /// Nanoseconds from now.
    Sleep(u64),
    Until(Clock, u64),
    Read(Fd),
    Write(Fd),
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Disposition {
    Default,
    Ignore,
    Catch,
}

/// A program to start: see `program` in `wit/sys.wit`.
#[derive(Debug)]
pub(crate) struct Launch {
    pub path: String,
    pub arguments: Vec<Text>,
    pub environment: Vec<Text>,
    pub directory: String,
    /// Each a number in the new program, and a descriptor of the caller.
    pub descriptors: Vec<(u32, Fd)>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reply {
    Fd(Fd),
    Fds(Fd, Fd),
    Offset(u64),
    Time(u64),
    Written(usize),
    /// How many strings there are, and their bytes with a NUL after each.
    Size(usize, usize),
    Strings(Vec<Text>),
    Path(String),
    Stat(Stat),
    Description(Description),
    Entries(Vec<Entry>),
    Ready(Vec<Ready>),
    Identity(Identity),
    Started(Started),
    Ended(Ended),
    Signal(u8),
    /// Nothing but success.
    #[serde(skip)]
    Done,
    /// The tape keeps the bytes elsewhere than in the row.
    #[serde(skip)]
    Data(Data),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub read: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub write: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub status: Status,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub terminal: bool,
}

/// A wait that is over.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ready {
    pub index: usize,
    /// How much can be moved without waiting.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub bytes: u64,
    /// The other end has closed.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub hangup: bool,
    /// The descriptor is not open for that.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub invalid: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub pid: Pid,
    pub parent: Pid,
    pub umask: u32,
    pub descriptors: Vec<(u32, Fd)>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub ignored_signals: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Started {
    pub pid: Pid,
    /// Its wasm. A forked child has its parent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<PayloadId>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Ended {
    pub pid: Pid,
    pub status: u8,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub signal: u8,
}

/// What an entry takes in a buffer of WASI preview 1.
pub(crate) fn entry_size(entry: &Entry) -> usize {
    24 + entry.0.len()
}

/// What the kernel knows about a call that the guest's arguments do not say.
#[derive(Debug, Default)]
pub(crate) struct Notes {
    /// The file's absolute path in the store.
    pub path: Option<String>,
    /// The same for the new name of a rename or a link.
    pub to: Option<String>,
    /// The same for the program that a script's `#!` line led to.
    pub interpreter: Option<String>,
    pub stream: Option<Stream>,
    pub pipe: Option<u64>,
    /// Pipes that were closed for good with bytes unread.
    pub dropped: Vec<u64>,
    /// The text of a write that the kernel made for the process, which did not call.
    pub message: Option<String>,
}

/// The run's own streams.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stream {
    Stdin,
    Stdout,
    Stderr,
}

/// Why a process ended.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ending {
    Exit(u8),
    /// With the engine's description, which may change between releases.
    Trap(String),
    StackOverflow,
    Signal(u8),
    Limit(Limit),
    /// Every process was waiting for another.
    Deadlock,
    Cancelled,
}

impl Ending {
    /// The exit status, as a shell reports it.
    pub fn status(&self) -> u8 {
        match self {
            Self::Exit(code) => *code,
            Self::Limit(Limit::Time) => 124,
            _ => 128 + self.signal(),
        }
    }

    /// The signal that a parent sees, or 0.
    pub fn signal(&self) -> u8 {
        match self {
            Self::Exit(_) => 0,
            Self::Signal(signal) => *signal,
            Self::Trap(_) | Self::StackOverflow => super::signals::ABORT,
            Self::Cancelled => super::signals::INTERRUPT,
            Self::Limit(_) | Self::Deadlock => super::signals::KILL,
        }
    }
}
