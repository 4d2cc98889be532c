//! `install`: copies files and makes directories, with a given mode.

mod options;

use std::collections::HashSet;
use std::fs::{self, File, FileTimes};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::time::{Duration, SystemTime};

use tapebox_sys::{Status, Time, link_status, set_mode, set_mode_of, status, umask};
use tapebox_toolkit::{Arguments, Failure, quote_name, quote_value};

use crate::common::backups::{self, Method};
use crate::common::console::{self, BUFFER_SIZE, Context, Result};
use crate::common::file::{join, split_path};
use crate::common::mode::{ModeChange, NewMode, SET_GROUP};
use options::{SYNTAX, Settings};

const DEFAULT_MODE: u32 = 0o755;

pub fn run(arguments: Arguments) -> Result {
    let mut settings = Settings::default();
    let operands = SYNTAX.parse_with(&[&backups::options()], arguments, &mut settings)?;
    settings.check(&operands)?;
    let change = match &settings.mode {
        None => ModeChange::exactly(DEFAULT_MODE),
        Some(text) => ModeChange::parse(text)
            .ok_or_else(|| Failure::new(format!("invalid mode {}", quote_value(text))))?,
    };
    let mode = change.apply(0, settings.directories, || 0);
    if settings.compare && mode.bits > 0o777 {
        console::warn(
            "the --compare (-C) option is ignored when you specify a mode with non-permission bits",
        );
    }
    let backup = settings.backups.method()?;
    let mut install = Install {
        settings: &settings,
        mode,
        backup,
        created: HashSet::new(),
    };
    if !settings.directories {
        return install.files(&operands);
    }
    for directory in &operands {
        let made = install.directory(directory);
        console::report(made);
    }
    Ok(())
}

struct Install<'a> {
    settings: &'a Settings,
    mode: NewMode,
    backup: Method,
    created: HashSet<String>,
}

impl Install<'_> {
    fn files(&mut self, operands: &[String]) -> Result {
        let (directory, sources) = match (&self.settings.target_directory, operands) {
            (Some(directory), sources) => {
                if self.settings.make_parents
                    && status(directory).is_err_and(|e| e.kind() == ErrorKind::NotFound)
                {
                    self.make_parents(&join(directory, "file"))?;
                }
                require_directory(directory)
                    .context(|| format!("failed to access {}", quote_name(directory)))?;
                (directory, sources)
            }
            (None, [source, target])
                if self.settings.target_is_file || require_directory(target).is_err() =>
            {
                if self.settings.make_parents {
                    self.make_parents(target)?;
                }
                return self.file(source, target);
            }
            (None, [sources @ .., directory]) => {
                require_directory(directory)
                    .context(|| format!("target {}", quote_name(directory)))?;
                (directory, sources)
            }
            (None, []) => return Ok(()),
        };
        for source in sources {
            let installed = self.file(source, &join(directory, split_path(source).1));
            console::report(installed);
        }
        Ok(())
    }

    fn directory(&mut self, path: &str) -> Result {
        self.make_parents(path)?;
        let is_new = link_status(path).is_err();
        let found = self.make_directory(path, libc::EEXIST)?.permissions();
        // A new directory keeps nothing but the bit that it may have inherited.
        let old = if is_new { found & SET_GROUP } else { found };
        set_mode(path, old & !self.mode.decided | self.mode.bits)
            .context(|| format!("cannot change permissions of {}", quote_value(path)))
    }

    fn make_parents(&mut self, path: &str) -> Result {
        if require_directory(split_path(path).0).is_ok() {
            return Ok(());
        }
        for (slash, _) in path.trim_end_matches('/').match_indices('/') {
            let parent = &path[..slash];
            if !parent.is_empty() {
                self.make_directory(parent, libc::ENOTDIR)?;
            }
        }
        Ok(())
    }

    /// Makes a directory unless it exists, and returns its status. Any other file in its place
    /// is the error `if_taken`.
    fn make_directory(&mut self, path: &str, if_taken: i32) -> Result<Status> {
        let made = fs::create_dir(path).and_then(|()| match !umask() & 0o777 {
            DEFAULT_MODE => Ok(()),
            _ => set_mode(path, DEFAULT_MODE),
        });
        if made.is_ok() {
            self.tell(format!("install: creating directory {}", quote_name(path)));
        }
        let found = match status(path) {
            Ok(found) if !found.is_dir() => Err(io::Error::from_raw_os_error(if_taken)),
            found => found.map_err(|error| made.err().unwrap_or(error)),
        };
        let quote = if self.settings.directories {
            quote_value
        } else {
            quote_name
        };
        found.context(|| format!("cannot create directory {}", quote(path)))
    }

    fn file(&mut self, source: &str, target: &str) -> Result {
        let (from, to) = (quote_name(source), quote_name(target));
        let original = status(source).context(|| format!("cannot stat {from}"))?;
        if original.is_dir() {
            return Err(Failure::new(format!("omitting directory {from}")));
        }
        let mut note = String::new();
        match link_status(target) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            found => {
                let old = found.context(|| format!("cannot stat {to}"))?;
                if self.settings.compare && self.is_up_to_date(source, &original, target, &old) {
                    return Ok(());
                }
                self.check_replaceable(source, &original, target, &old)?;
                if let Some(backup) = self.clear(target, &original)? {
                    note = format!(" (backup: {})", quote_name(&backup));
                }
            }
        }
        self.tell(format!("{from} -> {to}{note}"));
        self.copy(source, &original, target)?;
        self.created.insert(target.to_owned());
        Ok(())
    }

    fn is_up_to_date(&self, source: &str, original: &Status, target: &str, old: &Status) -> bool {
        self.mode.bits <= 0o777
            && original.is_file()
            && old.is_file()
            && (old.size, old.permissions(), old.user, old.group)
                == (original.size, self.mode.bits, 0, 0)
            && have_same_bytes(source, target).unwrap_or(false)
    }

    fn check_replaceable(
        &self,
        source: &str,
        original: &Status,
        target: &str,
        old: &Status,
    ) -> Result {
        let (from, to) = (quote_name(source), quote_name(target));
        // Another hard link to the source can go, but not a name that the source is read through.
        let is_source = if old.is_symlink() {
            link_status(source).is_ok_and(|link| link.is_same_file(old))
        } else {
            old.is_same_file(original)
                && fs::canonicalize(source).ok() == fs::canonicalize(target).ok()
        };
        Err(Failure::new(if is_source {
            format!("{from} and {to} are the same file")
        } else if old.is_dir() {
            format!("cannot overwrite directory {to} with non-directory")
        } else if self.backup != Method::Numbered && self.created.contains(target) {
            format!("will not overwrite just-created {to} with {from}")
        } else {
            return Ok(());
        }))
    }

    /// Removes `target`, or renames it and returns the backup's name.
    fn clear(&mut self, target: &str, source: &Status) -> Result<Option<String>> {
        let name = quote_name(target);
        if self.backup == Method::None {
            fs::remove_file(target).context(|| format!("cannot remove {name}"))?;
            self.tell(format!("removed {name}"));
        }
        let backup = self.settings.backups.make(target.as_ref(), Some(source))?;
        Ok(backup.map(|path| path.to_string_lossy().into_owned()))
    }

    fn copy(&self, source: &str, original: &Status, target: &str) -> Result {
        let (from, to) = (quote_name(source), quote_name(target));
        let input = File::open(source).context(|| format!("cannot open {from} for reading"))?;
        let created = match target.ends_with('/') {
            true => Err(io::Error::from_raw_os_error(libc::ENOTDIR)),
            false => File::create_new(target),
        };
        let mut output = created.context(|| format!("cannot create regular file {to}"))?;
        let mut input = BufReader::with_capacity(BUFFER_SIZE, input);
        while let chunk @ [_, ..] = input
            .fill_buf()
            .context(|| format!("error reading {from}"))?
        {
            output
                .write_all(chunk)
                .context(|| format!("error writing {to}"))?;
            input.consume(input.buffer().len());
        }
        set_mode_of(output.as_raw_fd(), self.mode.bits)
            .context(|| format!("cannot change permissions of {to}"))?;
        if self.settings.preserve_times {
            copy_times(original, &output).context(|| format!("cannot set timestamps for {to}"))?;
        }
        Ok(())
    }

    fn tell(&mut self, line: String) {
        if self.settings.verbose {
            console::print_line(line);
        }
    }
}

fn require_directory(path: &str) -> io::Result<()> {
    match status(path)?.is_dir() {
        true => Ok(()),
        false => Err(io::Error::from_raw_os_error(libc::ENOTDIR)),
    }
}

/// Compares two files of the same length.
fn have_same_bytes(first: &str, second: &str) -> io::Result<bool> {
    let (mut first, mut second) = (File::open(first)?, File::open(second)?);
    let (mut left, mut right) = (vec![0; BUFFER_SIZE], vec![0; BUFFER_SIZE]);
    while let length @ 1.. = first.read(&mut left)? {
        second.read_exact(&mut right[..length])?;
        if left[..length] != right[..length] {
            return Ok(false);
        }
    }
    Ok(true)
}

fn copy_times(original: &Status, file: &File) -> io::Result<()> {
    // WASI cannot express a time before 1970.
    let convert = |time: Time| {
        (u64::try_from(time.seconds).ok())
            .and_then(|seconds| {
                SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds, time.nanoseconds))
            })
            .ok_or(io::Error::from_raw_os_error(libc::EOVERFLOW))
    };
    file.set_times(
        FileTimes::new()
            .set_accessed(convert(original.accessed)?)
            .set_modified(convert(original.modified)?),
    )
}
