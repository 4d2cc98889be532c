//! The files that exist without being in the store: devices, tools and a few directories.
//!
//! They lie beneath the store, so a stored file of the same name hides one. A built-in directory
//! enters the store when something is first made in it.

use std::borrow::Cow;

use crate::store::{Entry, Hash, Ino, Inode, Kind, Time};

pub(crate) const HOME: &str = "/root";

/// Each with its permissions.
const DIRECTORIES: [(&str, u32); 9] = [
    ("/bin", 0o755),
    ("/dev", 0o755),
    ("/dev/fd", 0o500),
    (HOME, 0o700),
    ("/tmp", 0o1777),
    ("/usr", 0o755),
    ("/usr/bin", 0o755),
    ("/usr/local", 0o755),
    ("/usr/local/bin", 0o755),
];

const DEVICES: [(&str, Builtin); 8] = [
    ("full", Builtin::Device(Device::Full)),
    ("null", Builtin::Device(Device::Null)),
    ("random", Builtin::Device(Device::Random)),
    ("stderr", Builtin::Descriptor(2)),
    ("stdin", Builtin::Descriptor(0)),
    ("stdout", Builtin::Descriptor(1)),
    ("urandom", Builtin::Device(Device::Random)),
    ("zero", Builtin::Device(Device::Zero)),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Device {
    Null,
    Zero,
    Full,
    Random,
}

impl Device {
    /// Whether a path, as a guest names it, is that of a built-in device.
    pub fn is_at(path: &str) -> bool {
        (path.strip_prefix("/dev/")).is_some_and(|name| device_named(name).is_some())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Builtin {
    /// An index into `DIRECTORIES`.
    Directory(usize),
    Device(Device),
    /// Stands for whatever the calling process has open under this number.
    Descriptor(u32),
    /// An index into the tools.
    Tool(usize),
}

impl Builtin {
    /// A number far above those of the store's inodes.
    pub(super) fn ino(self) -> Ino {
        let (family, member) = match self {
            Self::Directory(index) => (1, index as u64),
            Self::Device(device) => (2, device as u64),
            Self::Descriptor(number) => (3, number.into()),
            Self::Tool(index) => (4, index as u64),
        };
        family << 40 | member
    }

    pub(super) fn inode(self, time: Time) -> Inode {
        let (kind, permissions) = match self {
            Self::Directory(index) => (Kind::Directory, DIRECTORIES[index].1),
            Self::Device(_) | Self::Descriptor(_) => (Kind::CharacterDevice, 0o666),
            Self::Tool(_) => (Kind::File, 0o755),
        };
        Inode {
            nlink: 1,
            ..Inode::new(kind, permissions, time)
        }
    }
}

pub(crate) struct Builtins {
    /// Sorted by name.
    tools: Vec<(Cow<'static, str>, Hash)>,
}

impl Builtins {
    /// Of two tools with one name, the earlier counts.
    pub fn new(tools: impl IntoIterator<Item = (Cow<'static, str>, Hash)>) -> Self {
        let mut tools: Vec<_> = tools.into_iter().collect();
        tools.sort_by(|a, b| a.0.cmp(&b.0));
        tools.dedup_by(|later, earlier| later.0 == earlier.0);
        Self { tools }
    }

    pub fn tool(&self, index: usize) -> (&str, Hash) {
        let (name, program) = &self.tools[index];
        (name, *program)
    }

    pub(super) fn lookup(&self, dir: &str, name: &str) -> Option<Builtin> {
        let file = match dir {
            "/bin" | "/usr/bin" => {
                let index = self.tools.binary_search_by(|(tool, _)| (**tool).cmp(name));
                index.ok().map(Builtin::Tool)
            }
            "/dev" => device_named(name),
            "/dev/fd" => name.parse().ok().map(Builtin::Descriptor),
            _ => None,
        };
        file.or_else(|| subdirectories(dir).find_map(|(known, dir)| (known == name).then_some(dir)))
    }

    pub(super) fn entries(&self, dir: &str) -> Vec<Entry> {
        let mut names: Vec<&str> = match dir {
            "/bin" | "/usr/bin" => self.tools.iter().map(|(name, _)| &**name).collect(),
            "/dev" => DEVICES.iter().map(|&(name, _)| name).collect(),
            "/dev/fd" => vec!["0", "1", "2"],
            _ => Vec::new(),
        };
        names.extend(subdirectories(dir).map(|(name, _)| name));
        let entry = |name: &str| {
            let builtin = self.lookup(dir, name)?;
            let kind = builtin.inode(Time::default()).kind();
            Some(Entry(name.to_owned(), builtin.ino(), kind))
        };
        names.into_iter().filter_map(entry).collect()
    }

    /// A tool reads as a script that runs it, so that a copy of it works.
    pub(super) fn text(&self, builtin: Builtin) -> String {
        match builtin {
            Builtin::Tool(index) => {
                let name = self.tools[index].0.replace('\'', r"'\''");
                format!("#!/bin/sh\nexec '/bin/{name}' \"$@\"\n")
            }
            _ => String::new(),
        }
    }
}

pub(crate) fn is_builtin_directory(path: &str) -> bool {
    DIRECTORIES.iter().any(|&(known, _)| known == path)
}

fn device_named(name: &str) -> Option<Builtin> {
    (DEVICES.iter()).find_map(|&(known, device)| (known == name).then_some(device))
}

fn subdirectories(dir: &str) -> impl Iterator<Item = (&'static str, Builtin)> {
    DIRECTORIES
        .iter()
        .enumerate()
        .filter_map(move |(index, (path, _))| {
            let name = path.strip_prefix(dir)?.strip_prefix('/')?;
            (!name.contains('/')).then_some((name, Builtin::Directory(index)))
        })
}
