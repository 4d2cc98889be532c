//! Finds and opens the files. One that a directory lists costs an open and a read.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};

use tapebox_posix_regex::Regex;
use tapebox_sys::Status;
use tapebox_toolkit::{Failure, FileKind, describe, list_directory, path, text, warn};

use crate::print::Printer;
use crate::search::{Shared, search};
use crate::settings::{Directories, Report, Settings};

/// Returns the exit status.
pub fn search_all(settings: &Settings, regex: &Regex) -> Result<u8, Failure> {
    let could_feed_itself = settings.report == Report::Lines && settings.max_count > 1;
    let output = could_feed_itself
        .then(|| tapebox_sys::status_of(1).ok())
        .flatten();
    let mut walk = Walk {
        settings,
        regex,
        output: output.filter(Status::is_file),
        shared: Shared::default(),
        ancestors: Vec::new(),
        last_file: None,
        selected: false,
        failed: false,
    };
    match (&settings.files[..], settings.directories) {
        ([], Directories::Recurse) => walk.directory(b"")?,
        ([], _) => walk.operand(b"-")?,
        (names, _) => names.iter().try_for_each(|name| walk.operand(name))?,
    }
    Ok(if walk.failed && !walk.is_settled() {
        2
    } else {
        u8::from(!walk.selected)
    })
}

pub fn without_end_slashes(mut name: &[u8]) -> &[u8] {
    while let [rest @ .., b'/'] = name
        && !rest.is_empty()
    {
        name = rest;
    }
    name
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Regular,
    Directory,
    Device,
    /// Nobody needed to ask.
    Unknown,
}

impl Kind {
    fn of(kind: FileKind) -> Self {
        match kind {
            FileKind::File => Self::Regular,
            FileKind::Directory => Self::Directory,
            _ => Self::Device,
        }
    }

    fn at(name: &[u8]) -> io::Result<Self> {
        tapebox_sys::status(path(name)).map(|status| Self::of(FileKind::of(&status)))
    }
}

struct Walk<'a> {
    settings: &'a Settings,
    regex: &'a Regex,
    /// Standard output, if it is a file that the search must not read.
    output: Option<Status>,
    shared: Shared,
    /// The directories that the walk is in, if links could lead back to them.
    ancestors: Vec<Status>,
    /// The regular file that a directory listed last. The next takes over its descriptor.
    last_file: Option<File>,
    selected: bool,
    failed: bool,
}

impl Walk<'_> {
    fn is_settled(&self) -> bool {
        self.selected && self.settings.report == Report::Nothing
    }

    fn mention(&self, name: &[u8], message: &str) {
        if !self.settings.hide_errors {
            warn(format_args!("{}: {message}", text(name)));
        }
    }

    fn checked<T>(&mut self, name: &[u8], result: io::Result<T>) -> Option<T> {
        self.failed |= result.is_err();
        result
            .map_err(|error| self.mention(name, &describe(&error)))
            .ok()
    }

    fn operand(&mut self, name: &[u8]) -> Result<(), Failure> {
        let settings = self.settings;
        let shows_name = settings.files.len() > 1;
        // An operand may name a descriptor.
        self.last_file = None;
        if self.is_settled() {
            return Ok(());
        }
        if name == b"-" {
            return self.search(0, &settings.label, Kind::Unknown, shows_name);
        }
        let passes = [
            settings.file_filter.passes(name),
            settings.directory_filter.passes(name),
        ];
        let kind_matters = settings.directories != Directories::Read
            || settings.read_devices == Some(false)
            || passes != [true; 2];
        let kind = if kind_matters {
            Kind::at(name)
        } else {
            Ok(Kind::Unknown)
        };
        match (self.checked(name, kind), passes) {
            (Some(Kind::Directory), [_, true]) => match settings.directories {
                Directories::Read => self.file(name, Kind::Directory, shows_name),
                Directories::Recurse => self.directory(without_end_slashes(name)),
                Directories::Skip => Ok(()),
            },
            (Some(Kind::Device), _) if settings.read_devices == Some(false) => Ok(()),
            (Some(kind), [true, _]) if kind != Kind::Directory => self.file(name, kind, shows_name),
            _ => Ok(()),
        }
    }

    /// An empty name is the working directory, whose files are shown without `./`.
    fn directory(&mut self, name: &[u8]) -> Result<(), Failure> {
        let real_name = if name.is_empty() { b"." } else { name };
        let depth = self.ancestors.len();
        if self.settings.follow_links
            && let Ok(status) = tapebox_sys::status(path(real_name))
        {
            if self
                .ancestors
                .iter()
                .any(|ancestor| ancestor.is_same_file(&status))
            {
                self.mention(name, "warning: recursive directory loop");
                return Ok(());
            }
            self.ancestors.push(status);
        }
        let entries = self
            .checked(real_name, list_directory(real_name))
            .unwrap_or_default();
        let slash: &[u8] = if matches!(name, b"" | b"/") {
            b""
        } else {
            b"/"
        };
        for entry in entries {
            if self.is_settled() {
                break;
            }
            self.entry(
                &[name, slash, &entry.name].concat(),
                &entry.name,
                entry.kind,
            )?;
        }
        self.ancestors.truncate(depth);
        Ok(())
    }

    fn entry(&mut self, name: &[u8], base: &[u8], listed: Option<FileKind>) -> Result<(), Failure> {
        let settings = self.settings;
        let kind = match listed {
            Some(FileKind::Link) if !settings.follow_links => return Ok(()),
            // Opening a broken link reports it.
            Some(FileKind::Link) | None => Kind::at(name).unwrap_or(Kind::Unknown),
            Some(kind) => Kind::of(kind),
        };
        match kind {
            Kind::Directory if settings.directory_filter.passes(base) => self.directory(name),
            Kind::Directory => Ok(()),
            Kind::Device if !settings.read_devices.unwrap_or(settings.follow_links) => Ok(()),
            _ if settings.file_filter.passes(base) => self.file(name, kind, true),
            _ => Ok(()),
        }
    }

    fn file(&mut self, name: &[u8], kind: Kind, shows_name: bool) -> Result<(), Failure> {
        let opened = match self.last_file.take() {
            Some(mut file) => tapebox_sys::reopen(&mut file, path(name)).map(|()| file),
            None => File::open(path(name)),
        };
        let Some(file) = self.checked(name, opened) else {
            return Ok(());
        };
        self.search(file.as_raw_fd(), name, kind, shows_name)?;
        self.last_file = Some(file).filter(|_| kind == Kind::Regular);
        Ok(())
    }

    fn search(
        &mut self,
        descriptor: RawFd,
        name: &[u8],
        kind: Kind,
        shows_name: bool,
    ) -> Result<(), Failure> {
        let settings = self.settings;
        let status = (self.output.is_some() || settings.align)
            .then(|| tapebox_sys::status_of(descriptor).ok())
            .flatten();
        if let (Some(input), Some(output)) = (&status, &self.output)
            && input.is_same_file(output)
        {
            self.checked::<()>(name, Err(io::Error::other("input file is also the output")));
            return Ok(());
        }
        let highest_number = status
            .filter(Status::is_file)
            .map_or(i64::MAX as u64, |status| {
                status.size + u64::from(settings.line_numbers)
            });
        let mut printer = Printer {
            settings,
            regex: self.regex,
            name,
            shows_name: settings.file_names.unwrap_or(shows_name),
            number_width: if settings.align {
                highest_number.to_string().len()
            } else {
                0
            },
            withheld: false,
        };
        let cannot_write = |error| Failure::io("write error", &error);
        let outcome = search(
            descriptor,
            kind == Kind::Regular,
            &mut printer,
            &mut self.shared,
        )
        .map_err(cannot_write)?;
        self.selected |= outcome.selected > 0;
        self.checked(name, outcome.read_error.map_or(Ok(()), Err));
        if outcome.is_binary_match && !is_output_discarded() {
            warn(format_args!("{}: binary file matches", text(name)));
        }
        if descriptor == 0 {
            tapebox_toolkit::unread_stdin(outcome.read_ahead);
        }
        printer.summary(outcome.selected).map_err(cannot_write)
    }
}

fn is_output_discarded() -> bool {
    let null = tapebox_sys::status("/dev/null");
    tapebox_sys::status_of(1).is_ok_and(|output| null.is_ok_and(|null| null.is_same_file(&output)))
}
