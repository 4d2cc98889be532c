//! Makes files of members.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;

use tapebox_sys::{Status, Time};
use tapebox_toolkit::{Failure, Stdout, path, quote, split_name, status_at, symlink};

use super::member::{Kind, Member};
use super::names::{Renamed, goes_up, in_message};
use super::reader::Reader;
use super::settings::Existing;
use super::{Tar, cannot};
use crate::system;

/// What has to wait until all members are out.
enum Task {
    /// Making files in a directory changes its time.
    Directory { mode: u32 },
    /// Later members could be written through a link that leads outside. Until the end, an empty
    /// file holds its place.
    Symlink {
        target: Vec<u8>,
        placeholder: Status,
    },
}

struct Postponed<'a> {
    directory: &'a [u8],
    name: Vec<u8>,
    time: Time,
    task: Task,
}

struct Extraction<'a> {
    umask: u32,
    postponed: Vec<Postponed<'a>>,
}

/// What could not be done to a member, and why.
type Trouble = (String, io::Error);

fn during(action: impl Into<String>) -> impl FnOnce(io::Error) -> Trouble {
    |error| (action.into(), error)
}

pub fn run(tar: &mut Tar) -> Result<(), Failure> {
    let mut extraction = Extraction {
        umask: tapebox_process::identify().umask,
        postponed: Vec::new(),
    };
    let outcome = tar.each_member(|tar, member, reader| extraction.member(tar, member, reader));
    // Links first, since making them changes their directories.
    extraction
        .postponed
        .sort_by_key(|postponed| matches!(postponed.task, Task::Directory { .. }));
    for postponed in &extraction.postponed {
        tar.enter(postponed.directory)?;
        if let Err((action, error)) = postponed.complete(tar) {
            tar.report.error(cannot(&postponed.name, action, &error));
        }
    }
    outcome
}

impl Postponed<'_> {
    fn complete(&self, tar: &Tar) -> Result<(), Trouble> {
        // A later member may have taken the name.
        let Ok(now) = tapebox_sys::link_status(path(&self.name)) else {
            return Ok(());
        };
        match &self.task {
            Task::Directory { mode } if now.is_dir() => {
                if now.permissions() != *mode {
                    tapebox_sys::set_mode(path(&self.name), *mode)
                        .map_err(during("change mode"))?;
                }
            }
            Task::Symlink {
                target,
                placeholder,
            } if is_placeholder(&now, placeholder) => {
                let made =
                    fs::remove_file(path(&self.name)).and_then(|()| symlink(target, &self.name));
                made.map_err(during(format!("create symlink to {}", quote(target))))?;
            }
            _ => return Ok(()),
        }
        set_time(tar, &self.name, self.time)
    }
}

/// Inode numbers may be used again, so the lack of any permission has to agree too.
fn is_placeholder(status: &Status, placeholder: &Status) -> bool {
    status.is_same_file(placeholder)
        && status.is_file()
        && (status.size, status.permissions()) == (0, 0)
}

fn set_time(tar: &Tar, name: &[u8], time: Time) -> Result<(), Trouble> {
    if tar.settings.touch {
        Ok(())
    } else {
        system::set_time(name, time).map_err(during("utime"))
    }
}

/// Runs `create`, after making room for it if need be. None means that an existing file stays.
fn with_room<T>(
    tar: &Tar,
    member: &Member,
    name: &[u8],
    create: impl Fn() -> io::Result<T>,
) -> io::Result<Option<T>> {
    let error = match create() {
        Ok(created) => return Ok(Some(created)),
        Err(error) => error,
    };
    match (error.kind(), tar.settings.existing) {
        (ErrorKind::NotFound, _) => fs::create_dir_all(path(split_name(name).0))?,
        (ErrorKind::AlreadyExists, Existing::Keep) => return Err(error),
        (ErrorKind::AlreadyExists, Existing::Skip) => {
            tar.report.remark(
                "existing-file",
                format_args!("{}: skipping existing file", in_message(name)),
            );
            return Ok(None);
        }
        (ErrorKind::AlreadyExists, Existing::KeepIfNewer)
            if tapebox_sys::link_status(path(name))?.modified >= member.modified =>
        {
            tar.report.warning(
                "ignore-newer",
                format_args!("Current {} is newer or same age", quote(name)),
            );
            return Ok(None);
        }
        (ErrorKind::AlreadyExists, _) => fs::remove_file(path(name))
            .or_else(|_| fs::remove_dir(path(name)))
            .map_err(|_| error)?,
        _ => return Err(error),
    }
    create().map(Some)
}

fn fifo(tar: &Tar, member: &Member, name: &[u8], mode: u32) -> Result<(), Trouble> {
    let made = with_room(tar, member, name, || tapebox_sys::make_fifo(path(name)));
    if made.map_err(during("mkfifo"))?.is_none() {
        return Ok(());
    }
    tapebox_sys::set_mode(path(name), mode).map_err(during("change mode"))?;
    set_time(tar, name, member.modified)
}

impl<'a> Extraction<'a> {
    fn member(
        &mut self,
        tar: &mut Tar<'a>,
        member: &Member,
        reader: &mut Reader,
    ) -> Result<(), Failure> {
        let (settings, report) = (tar.settings, tar.report);
        let renamed = tar.renamer.on_reading(member);
        let name = &renamed.name[..];
        if !settings.absolute_names && goes_up(&member.name) {
            report.error(format_args!(
                "{}: Member name contains '..'",
                in_message(&member.name)
            ));
            return Ok(());
        } else if name.is_empty() {
            return Ok(());
        }
        report.list(member, &renamed)?;
        let mode = if settings.apply_umask {
            member.mode & 0o777 & !self.umask
        } else {
            member.mode
        };
        let unsupported = |action| Err(during(action)(io::Error::from_raw_os_error(libc::ENOTSUP)));
        let outcome = match member.kind {
            Kind::Other(b'V') => Ok(()),
            Kind::Other(b'M') => unsupported("extract a continued file"),
            Kind::File | Kind::Other(_) if settings.to_stdout => reader
                .contents(member, |part| Stdout.write_all(part))?
                .map_err(during("write")),
            _ if settings.to_stdout => Ok(()),
            Kind::File => self.file(tar, member, name, mode, reader)?,
            Kind::Other(flag) => {
                let message = format_args!(
                    "{}: Unknown file type '{}', extracted as normal file",
                    in_message(name),
                    char::from(flag)
                );
                report.warning("unknown-cast", message);
                self.file(tar, member, name, mode, reader)?
            }
            Kind::Directory => self.directory(tar, member, name, mode),
            Kind::Symlink => self.symlink(tar, member, name, &renamed.link),
            Kind::HardLink => self.hard_link(tar, member, &renamed),
            Kind::Fifo => fifo(tar, member, name, mode),
            Kind::Character | Kind::Block => unsupported("mknod"),
        };
        if let Err((action, error)) = outcome {
            report.error(cannot(name, action, &error));
        }
        Ok(())
    }

    fn postpone(&mut self, tar: &Tar<'a>, member: &Member, name: &[u8], task: Task) {
        self.postponed.push(Postponed {
            directory: tar.directory,
            name: name.to_vec(),
            time: member.modified,
            task,
        });
    }

    /// The outer error is the archive's.
    fn file(
        &self,
        tar: &Tar,
        member: &Member,
        name: &[u8],
        mode: u32,
        reader: &mut Reader,
    ) -> Result<Result<(), Trouble>, Failure> {
        let settings = tar.settings;

        let overwrites = settings.existing == Existing::Overwrite
            && status_at(path(name), settings.follow_links).is_ok_and(|status| status.is_file());
        let create = || {
            if overwrites {
                File::create(path(name))
            } else {
                File::create_new(path(name))
            }
        };
        let mut file = match with_room(tar, member, name, create) {
            Ok(Some(file)) => file,
            other => return Ok(other.map(drop).map_err(during("open"))),
        };
        let written = reader.contents(member, |part| file.write_all(part))?;
        Ok(written.map_err(during("write")).and_then(|()| {
            if overwrites || mode != 0o666 & !self.umask {
                tapebox_sys::set_mode_of(file.as_raw_fd(), mode).map_err(during("change mode"))?;
            }
            if settings.touch {
                Ok(())
            } else {
                system::set_time_of(&file, member.modified).map_err(during("utime"))
            }
        }))
    }

    fn directory(
        &mut self,
        tar: &Tar<'a>,
        member: &Member,
        name: &[u8],
        mode: u32,
    ) -> Result<(), Trouble> {
        let settings = tar.settings;
        let keeps = matches!(settings.existing, Existing::Keep | Existing::Skip);
        let follow = keeps || settings.keep_directory_links || settings.follow_links;
        let create = || match fs::create_dir(path(name)) {
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists
                    && status_at(path(name), follow).is_ok_and(|status| status.is_dir()) =>
            {
                Ok(matches!(
                    settings.existing,
                    Existing::Replace | Existing::Overwrite
                ))
            }
            outcome => outcome.map(|()| true),
        };
        if with_room(tar, member, name, create).map_err(during("mkdir"))? == Some(true) {
            self.postpone(tar, member, name, Task::Directory { mode });
        }
        Ok(())
    }

    fn symlink(
        &mut self,
        tar: &Tar<'a>,
        member: &Member,
        name: &[u8],
        target: &[u8],
    ) -> Result<(), Trouble> {
        if tar.settings.absolute_names || !target.starts_with(b"/") && !goes_up(target) {
            let made = with_room(tar, member, name, || symlink(target, name));
            let made = made.map_err(during(format!("create symlink to {}", quote(target))))?;
            return made.map_or(Ok(()), |()| set_time(tar, name, member.modified));
        }
        let create = || {
            let file = File::create_new(path(name))?;
            tapebox_sys::set_mode_of(file.as_raw_fd(), 0)?;
            tapebox_sys::status_of(file.as_raw_fd())
        };
        if let Some(placeholder) = with_room(tar, member, name, create).map_err(during("open"))? {
            self.postpone(
                tar,
                member,
                name,
                Task::Symlink {
                    target: target.to_vec(),
                    placeholder,
                },
            );
        }
        Ok(())
    }

    fn hard_link(
        &mut self,
        tar: &Tar<'a>,
        member: &Member,
        Renamed { name, link }: &Renamed,
    ) -> Result<(), Trouble> {
        let trouble = || during(format!("hard link to {}", quote(link)));
        let original = tapebox_sys::link_status(path(link)).map_err(trouble())?;
        let awaited_target = |postponed: &Postponed| match &postponed.task {
            Task::Symlink {
                target,
                placeholder,
            } if is_placeholder(&original, placeholder) => Some(target.clone()),
            _ => None,
        };
        if let Some(target) = (original.permissions() == 0)
            .then(|| self.postponed.iter().rev().find_map(awaited_target))
            .flatten()
        {
            return self.symlink(tar, member, name, &target);
        }
        let create = || match fs::hard_link(path(link), path(name)) {
            Err(_)
                if tapebox_sys::link_status(path(name))
                    .is_ok_and(|existing| existing.is_same_file(&original)) =>
            {
                Ok(())
            }
            outcome => outcome,
        };
        with_room(tar, member, name, create)
            .map(drop)
            .map_err(trouble())
    }
}
