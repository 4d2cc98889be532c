//! Replaces and removes files, and keeps their backups.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::time::SystemTime;

use tapebox_sys::Status;
use tapebox_toolkit::{Failure, path, split_name, status_at, symlink, take_number};

use super::settings::{BackupStyle, Settings};
use super::{fatal_io, tell};

pub const FILE: u32 = 0o100_000;
pub const LINK: u32 = 0o120_000;
pub const TYPE_BITS: u32 = 0o170_000;

pub struct Content {
    /// The target, for a symbolic link.
    pub bytes: Vec<u8>,
    pub is_link: bool,
    /// None for a new file's default.
    pub permissions: Option<u32>,
    pub modified: Option<SystemTime>,
}

pub struct Update {
    pub name: Vec<u8>,
    /// None removes the file.
    pub content: Option<Content>,
    pub backup: bool,
}

pub struct Files<'a> {
    settings: &'a Settings,
    /// The parts of a git diff all describe the files as they were before it, so that two files can
    /// trade names. Their updates wait here.
    waiting: Vec<Update>,
    /// Files that are no longer the original, and so get no second backup.
    touched: BTreeSet<Vec<u8>>,
}

/// The directories that `name` passes through, outermost first.
pub fn directories(name: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    (1..name.len())
        .filter(|&at| name[at] == b'/' && name[at - 1] != b'/')
        .map(|at| &name[..at])
}

/// Runs `create`, and once more after making the directories if they were missing.
fn with_directories<T>(name: &[u8], create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match create() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(path(split_name(name).0)).and_then(|()| create())
        }
        outcome => outcome,
    }
}

impl<'a> Files<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            waiting: Vec::new(),
            touched: BTreeSet::new(),
        }
    }

    /// None if there is no such file, or it is about to be removed.
    pub fn status(&self, name: &[u8]) -> Option<Status> {
        if self
            .waiting
            .iter()
            .any(|update| update.name == name && update.content.is_none())
            && !self.will_write(name)
        {
            return None;
        }
        status_at(path(name), self.settings.follow_links).ok()
    }

    pub fn will_write(&self, name: &[u8]) -> bool {
        self.waiting
            .iter()
            .any(|update| update.name == name && update.content.is_some())
    }

    pub fn postpone(&mut self, update: Update) {
        self.waiting.push(update);
    }

    /// Removals go first, so that a file that took a removed one's name stays.
    pub fn flush(&mut self) -> Result<(), Failure> {
        let (writes, removals): (Vec<_>, Vec<_>) = self
            .waiting
            .drain(..)
            .partition(|update| update.content.is_some());
        let rewritten = |removal: &Update| writes.iter().any(|write| write.name == removal.name);
        for removal in removals.iter().filter(|removal| !rewritten(removal)) {
            self.carry_out(removal)?;
        }
        writes.iter().try_for_each(|write| self.carry_out(write))
    }

    fn carry_out(&mut self, update: &Update) -> Result<(), Failure> {
        let name = &update.name[..];
        let shown = self.settings.shown(name);
        if update.backup {
            self.back_up(name)?;
        }
        self.touched.insert(name.to_vec());
        let Some(content) = &update.content else {
            if self.settings.is_verbose() {
                tell(format_args!("Removing file {shown}\n"));
            }
            match fs::remove_file(path(name)) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(fatal_io(format_args!("Can't remove file {shown}"), &error));
                }
                _ => {}
            }
            for directory in directories(name)
                .rev()
                .take_while(|directory| fs::remove_dir(path(directory)).is_ok())
            {
                if self.settings.is_verbose() {
                    tell(format_args!(
                        "Removed empty directory {}\n",
                        self.settings.shown(directory)
                    ));
                }
            }
            return Ok(());
        };
        replace(name, content)
            .map_err(|error| fatal_io(format_args!("Can't create file {shown}"), &error))
    }

    /// For a file that no hunk fitted, which may be because it does not exist.
    pub fn back_up_unchanged(&mut self, name: &[u8]) -> Result<(), Failure> {
        self.back_up(name)?;
        let shown = self.settings.shown(name);
        let found = tapebox_sys::link_status(path(name)).map(drop);
        found.map_err(|error| fatal_io(format_args!("Can't reopen file {shown}"), &error))
    }

    /// Keeps a copy of the file, or an empty one if there is none.
    fn back_up(&mut self, name: &[u8]) -> Result<(), Failure> {
        if !self.touched.insert(name.to_vec()) {
            return Ok(());
        }
        let backup = self.backup_name(name);
        let copy = || {
            let mut content = Content {
                bytes: Vec::new(),
                is_link: false,
                permissions: None,
                modified: None,
            };
            if let Ok(status) = tapebox_sys::link_status(path(name)) {
                content.bytes = read(name, &status)?;
                content.is_link = status.is_symlink();
                content.permissions = Some(status.permissions());
                content.modified = fs::symlink_metadata(path(name))?.modified().ok();
            }
            replace(&backup, &content)
        };
        copy().map_err(|error| {
            let (from, to) = (self.settings.shown(name), self.settings.shown(&backup));
            fatal_io(format_args!("Can't rename file {from} to {to}"), &error)
        })
    }

    fn backup_name(&self, name: &[u8]) -> Vec<u8> {
        let settings = self.settings;
        let (directory, base) = split_name(name);
        let number = |entry: fs::DirEntry| {
            let entry = entry.file_name();
            let mut rest = entry
                .as_encoded_bytes()
                .strip_prefix(base)?
                .strip_prefix(b".~")?;
            take_number(&mut rest).filter(|_| rest == b"~")
        };
        let highest = || {
            fs::read_dir(path(&[directory, b"."].concat()))
                .ok()?
                .flatten()
                .filter_map(number)
                .max()
        };
        let highest = match settings.backup_style {
            BackupStyle::Simple => None,
            BackupStyle::Existing => highest(),
            BackupStyle::Numbered => highest().or(Some(0)),
        };
        match highest {
            Some(highest) => {
                [name, format!(".~{}~", highest.saturating_add(1)).as_bytes()].concat()
            }
            None => [
                &settings.backup_prefix,
                directory,
                &settings.backup_base_prefix,
                base,
                &settings.backup_suffix,
            ]
            .concat(),
        }
    }

    /// Writes a file of rejects, or adds to it if this run has written it.
    pub fn save_rejects(&mut self, name: &[u8], text: &[u8]) -> Result<(), Failure> {
        let first = self.touched.insert(name.to_vec());
        let open = || {
            File::options()
                .create(true)
                .write(true)
                .truncate(first)
                .append(!first)
                .open(path(name))
        };
        let saved = with_directories(name, open).and_then(|mut file| file.write_all(text));
        saved.map_err(|error| {
            fatal_io(
                format_args!("Can't create file {}", self.settings.shown(name)),
                &error,
            )
        })
    }
}

/// A file's bytes, or a symbolic link's target.
pub fn read(name: &[u8], status: &Status) -> io::Result<Vec<u8>> {
    if status.is_symlink() {
        return fs::read_link(path(name))
            .map(|target| target.into_os_string().into_encoded_bytes());
    }
    fs::read(path(name))
}

/// Puts a new file in the place of `name`, which is never left half written.
fn replace(name: &[u8], content: &Content) -> io::Result<()> {
    let directory = split_name(name).0;
    let mut attempt = 0;
    // A provider gets a file when it is closed, which must be under its last name.
    let (draft, _open) = loop {
        let draft = [directory, format!(".patch{attempt}").as_bytes()].concat();
        match with_directories(name, || create(&draft, content)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            outcome => break outcome.map(|file| (draft, file))?,
        }
    };
    fs::rename(path(&draft), path(name)).inspect_err(|_| drop(fs::remove_file(path(&draft))))
}

/// Returns the file, still open, unless it is a link.
fn create(name: &[u8], content: &Content) -> io::Result<Option<File>> {
    if content.is_link {
        return symlink(&content.bytes, name).map(|()| None);
    }
    let mut file = File::create_new(path(name))?;
    let mut fill = || {
        file.write_all(&content.bytes)?;
        content.permissions.map_or(Ok(()), |mode| {
            tapebox_sys::set_mode_of(file.as_raw_fd(), mode)
        })?;
        content
            .modified
            .map_or(Ok(()), |time| file.set_modified(time))
    };
    fill().inspect_err(|_| drop(fs::remove_file(path(name))))?;
    Ok(Some(file))
}
