//! Walks the named files and adds them to an archive.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};

use tapebox_sys::{Status, Time};
use tapebox_toolkit::{Failure, FileKind, describe, list_directory, path, status_at, warn};

use super::member::{Kind, Member, Owner};
use super::names::{Renamed, in_message};
use super::select::{Name, Spared, Tag};
use super::settings::{Format, Sort};
use super::transform::Scope;
use super::values::{self, Account};
use super::writer::Writer;
use super::{Tar, cannot, stream};
use crate::system::{BUFFER_BYTES, without_last_slashes};

/// The time of each name in the archive that `-u` adds to.
pub type Archived = BTreeMap<Vec<u8>, Time>;

/// The files that went into the archive, each with the directory that its name starts from.
pub type Added<'a> = Vec<(&'a [u8], Vec<u8>, Kind)>;

type Accounts = LazyCell<Vec<(String, u64)>>;

struct Walk<'t, 'a> {
    tar: &'t mut Tar<'a>,
    writer: &'t mut Writer<'a>,
    archive: Status,
    archived: Archived,
    /// The member that holds each file that may come again, by device and inode.
    holders: BTreeMap<(u64, u64), Vec<u8>>,
    users: Accounts,
    groups: Accounts,
    buffer: Vec<u8>,
    added: Added<'a>,
}

pub fn run(tar: &mut Tar) -> Result<(), Failure> {
    let (file, archive, child) = stream::open_for_writing(tar.settings)?;
    let mut writer = Writer::new(tar.settings, file, 0);
    let written = add_files(tar, &mut writer, archive, Archived::new())
        .and_then(move |added| Ok((added, writer.finish()?)));
    stream::wait_for(child)?;
    let (added, length) = written?;
    tar.report.totals("written", length);
    remove_files(tar, added)
}

pub fn add_files<'a>(
    tar: &mut Tar<'a>,
    writer: &mut Writer<'a>,
    archive: Status,
    archived: Archived,
) -> Result<Added<'a>, Failure> {
    let selection = &tar.settings.selection;
    let mut walk = Walk {
        tar,
        writer,
        archive,
        archived,
        holders: BTreeMap::new(),
        users: Accounts::new(|| values::accounts(values::USERS)),
        groups: Accounts::new(|| values::accounts(values::GROUPS)),
        buffer: vec![0; BUFFER_BYTES],
        added: Vec::new(),
    };
    for origin in &selection.names {
        walk.tar.enter(&origin.directory)?;
        // Each name, with the device of the directory that it was found in.
        let mut pending = vec![(without_last_slashes(&origin.text).to_vec(), None)];
        while let Some((name, parent_device)) = pending.pop() {
            if !selection.excludes(origin, &name) {
                walk.visit(origin, &name, parent_device, &mut pending)?;
            }
        }
    }
    Ok(walk.added)
}

/// Carries out `--remove-files`, once the archive is safely written.
pub fn remove_files<'a>(tar: &mut Tar<'a>, added: Added<'a>) -> Result<(), Failure> {
    for (directory, name, kind) in added.into_iter().rev().filter(|(_, name, _)| name != b".") {
        tar.enter(directory)?;
        let (action, removed) = match kind {
            Kind::Directory => ("rmdir", fs::remove_dir(path(&name))),
            _ => ("unlink", fs::remove_file(path(&name))),
        };
        if let Some(error) = removed
            .err()
            .filter(|error| error.kind() != io::ErrorKind::NotFound)
        {
            tar.report.error(cannot(&name, action, &error));
        }
    }
    Ok(())
}

fn inside(directory: &[u8], name: &[u8]) -> Vec<u8> {
    [
        directory.strip_suffix(b"/").unwrap_or(directory),
        b"/",
        name,
    ]
    .concat()
}

fn is_tagged(directory: &[u8], tag: &Tag) -> bool {
    let mut start = vec![0; tag.signature.len()];
    let read = File::open(path(&inside(directory, &tag.name)))
        .and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == tag.signature
}

impl Walk<'_, '_> {
    fn unreadable(&self, name: &[u8], action: &str, error: &io::Error) {
        if self.tar.settings.ignore_failed_read {
            self.tar.report.warning(
                "failed-read",
                format_args!(
                    "{}: Warning: Cannot {action}: {}",
                    in_message(name),
                    describe(error)
                ),
            );
        } else {
            self.tar.report.error(cannot(name, action, error));
        }
    }

    fn status(&self, name: &[u8]) -> io::Result<Status> {
        status_at(path(name), self.tar.settings.follow_links)
    }

    fn visit(
        &mut self,
        origin: &Name,
        name: &[u8],
        parent_device: Option<u64>,
        pending: &mut Vec<(Vec<u8>, Option<u64>)>,
    ) -> Result<(), Failure> {
        let (settings, report) = (self.tar.settings, self.tar.report);
        let stored_name = self.tar.renamer.on_writing(name, Scope::Name);
        let status = match self.status(name) {
            Ok(status) => status,
            Err(error) => {
                self.unreadable(name, "stat", &error);
                return Ok(());
            }
        };
        let is_older = |(limit, or_changed): (Time, bool)| {
            status.modified < limit && !(or_changed && status.changed >= limit)
        };
        let is_archived = self.archived.get(&stored_name).is_some_and(|time| {
            match (settings.format, time.nanoseconds) {
                // Only pax keeps a fraction of a second.
                (Format::Gnu | Format::Ustar, 0) => status.modified.seconds <= time.seconds,
                _ => status.modified <= *time,
            }
        });
        let shown = in_message(name);
        if status.is_dir() {
            let tag = settings
                .selection
                .tags(origin)
                .iter()
                .find(|tag| is_tagged(name, tag));
            if tag.is_none_or(|tag| tag.spared != Spared::Nothing)
                && !self.archived.contains_key(&stored_name)
            {
                self.add(name, inside(&stored_name, b""), &status)?;
            }
            if let Some(tag) = tag {
                let what = if tag.spared == Spared::Nothing {
                    "directory"
                } else {
                    "contents"
                };
                let tag = in_message(&tag.name);
                let message =
                    format!("{shown}/: contains a cache directory tag {tag}; {what} not dumped");
                report.remark("cachedir", message);
            }
            let children = match tag {
                Some(tag) if tag.spared == Spared::DirectoryAndTag => vec![inside(name, &tag.name)],
                None if settings.one_file_system
                    && parent_device.is_some_and(|device| device != status.device) =>
                {
                    report.remark(
                        "xdev",
                        format_args!("{shown}/: file is on a different filesystem; not dumped"),
                    );
                    Vec::new()
                }
                None if origin.recurses() => self.children(name),
                _ => Vec::new(),
            };
            pending.extend(
                children
                    .into_iter()
                    .rev()
                    .map(|child| (child, Some(status.device))),
            );
        } else if status.is_file() && status.is_same_file(&self.archive) {
            report.warning(
                "ignore-archive",
                format_args!("{shown}: file is the archive; not dumped"),
            );
        } else if settings.newer.is_some_and(is_older) {
            report.remark(
                "file-unchanged",
                format_args!("{shown}: file is unchanged; not dumped"),
            );
        } else if !is_archived {
            self.add(name, stored_name, &status)?;
        }
        Ok(())
    }

    fn children(&self, directory: &[u8]) -> Vec<Vec<u8>> {
        let entries = list_directory(directory)
            .inspect_err(|error| self.unreadable(directory, "open", error));
        let mut names: Vec<_> = entries
            .unwrap_or_default()
            .iter()
            .map(|entry| inside(directory, &entry.name))
            .collect();
        match self.tar.settings.sort {
            Sort::None => {}
            Sort::Name => names.sort_unstable(),
            Sort::Inode => {
                names.sort_by_cached_key(|name| self.status(name).map_or(0, |status| status.inode))
            }
        }
        names
    }

    fn owner(&self, given: &Account, id: u32, accounts: &Accounts) -> Owner {
        let id = given.id.unwrap_or(id.into());
        let known = || {
            accounts
                .iter()
                .find(|(_, known)| *known == id)
                .map(|(name, _)| name.clone())
        };
        let name = if self.tar.settings.numeric_owner {
            None
        } else {
            given.name.clone().or_else(known)
        };
        Owner {
            id,
            name: name.unwrap_or_default(),
        }
    }

    fn add(&mut self, name: &[u8], stored_name: Vec<u8>, status: &Status) -> Result<(), Failure> {
        let (settings, report) = (self.tar.settings, self.tar.report);
        let identity = (status.device, status.inode);
        let mut file = None;
        let found = match (self.holders.get(&identity), FileKind::of(status)) {
            (Some(holder), _) => Ok((
                Kind::HardLink,
                self.tar.renamer.on_writing(holder, Scope::HardLink),
            )),
            (_, FileKind::Directory) => Ok((Kind::Directory, Vec::new())),
            (_, FileKind::Fifo) => Ok((Kind::Fifo, Vec::new())),
            (_, FileKind::Link) => fs::read_link(path(name))
                .map_err(|error| ("readlink", error))
                .map(|target| {
                    (
                        Kind::Symlink,
                        self.tar
                            .renamer
                            .on_writing(target.as_os_str().as_encoded_bytes(), Scope::Symlink),
                    )
                }),
            (_, FileKind::File) if status.size == 0 => Ok((Kind::File, Vec::new())),
            (_, FileKind::File) => {
                File::open(path(name))
                    .map_err(|error| ("open", error))
                    .map(|opened| {
                        file = Some(opened);
                        (Kind::File, Vec::new())
                    })
            }
            _ => Err((
                "archive a device",
                io::Error::from_raw_os_error(libc::ENOTSUP),
            )),
        };
        let Ok((kind, link)) =
            found.inspect_err(|(action, error)| self.unreadable(name, action, error))
        else {
            return Ok(());
        };
        let member = Member {
            name: stored_name,
            link,
            kind,
            mode: settings
                .mode
                .as_ref()
                .map_or(status.permissions(), |change| {
                    change
                        .apply(status.permissions(), status.is_dir(), tapebox_sys::umask)
                        .bits
                }),
            user: self.owner(&settings.owner, status.user, &self.users),
            group: self.owner(&settings.group, status.group, &self.groups),
            size: if kind == Kind::File { status.size } else { 0 },
            modified: settings
                .time
                .filter(|&time| !settings.clamp_time || time < status.modified)
                .unwrap_or(status.modified),
            device: (0, 0),
        };
        if let Some(objection) = self.writer.objection(&member) {
            report.error(format_args!(
                "{}: {objection}; not dumped",
                in_message(&member.name)
            ));
            return Ok(());
        }
        let typed = if status.is_dir() {
            inside(name, b"")
        } else {
            name.to_vec()
        };
        report.list(
            &Member {
                name: typed,
                ..member.clone()
            },
            &Renamed {
                name: member.name.clone(),
                link: member.link.clone(),
            },
        )?;
        self.writer.start_member(&member, status)?;
        let complete = file.map_or(Ok(true), |file| self.copy(name, file, member.size))?;
        // With several names, or through links, even a file with one name can come twice.
        let may_recur =
            status.links > 1 || settings.follow_links || settings.selection.names.len() > 1;
        if may_recur && !status.is_dir() && !settings.copy_hard_links {
            self.holders
                .entry(identity)
                .or_insert_with(|| name.to_vec());
        }
        if settings.remove_files && complete {
            self.added.push((self.tar.directory, name.to_vec(), kind));
        }
        Ok(())
    }

    /// Writes exactly the `size` bytes that the header promised. Returns whether they are the whole file.
    fn copy(&mut self, name: &[u8], mut file: File, size: u64) -> Result<bool, Failure> {
        let report = self.tar.report;
        let (mut left, mut complete) = (size, true);
        while left > 0 && complete {
            match file.read(&mut self.buffer) {
                Ok(0) => {
                    warn(format_args!(
                        "{}: File shrank by {left} bytes; padding with zeros",
                        in_message(name)
                    ));
                    complete = false;
                }
                Ok(count) => {
                    let wanted = left.min(count as u64);
                    self.writer.write(&self.buffer[..wanted as usize])?;
                    left -= wanted;
                    if wanted < count as u64 {
                        report.warning(
                            "file-changed",
                            format_args!("{}: file changed as we read it", in_message(name)),
                        );
                        complete = false;
                    }
                }
                Err(error) => {
                    self.unreadable(name, "read", &error);
                    complete = false;
                }
            }
        }
        if !complete && !self.tar.settings.ignore_failed_read {
            report.note_difference();
        }
        self.writer.zeros(left)?;
        self.writer.end_block().map(|()| complete)
    }
}
