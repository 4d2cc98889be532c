//! `touch`.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
use tapebox_sys::Time;
use tapebox_toolkit::{Arguments, Failure, quote_value, status_at};
use tapebox_zone::{now, parse_date};

use crate::cli::{self, Context, Opt, Result, Syntax, choose, quoted};

#[derive(Default)]
struct Options {
    accessed: bool,
    modified: bool,
    no_create: bool,
    no_follow: bool,
    date: Option<String>,
    stamp: Option<String>,
    reference: Option<PathBuf>,
}

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... FILE...\nSet the times of each FILE to now, and create it if it is missing.",
    options: &[
        Opt::flag("-a", "set only the time of access", |s| s.accessed = true),
        Opt::flag("-m", "set only the time of modification", |s| {
            s.modified = true
        }),
        Opt::value("--time=WORD", "access for -a, modify for -m", |s, word| {
            let is_access = [
                ("atime", true),
                ("access", true),
                ("use", true),
                ("mtime", false),
                ("modify", false),
            ];
            match choose("--time", word, &is_access)? {
                true => s.accessed = true,
                false => s.modified = true,
            }
            Ok(())
        }),
        Opt::flag("-c --no-create", "create no file", |s| s.no_create = true),
        Opt::flag(
            "-h --no-dereference",
            "act on a symbolic link itself, and create no file",
            |s| s.no_follow = true,
        ),
        Opt::value("-d --date=DATE", "use DATE, as for date -d", |s, date| {
            s.date = Some(date.strip_prefix('=').unwrap_or(date).into());
            Ok(())
        }),
        Opt::value("-t=STAMP", "use [[CC]YY]MMDDhhmm[.ss]", |s, stamp| {
            s.stamp = Some(stamp.strip_prefix('=').unwrap_or(stamp).into());
            Ok(())
        }),
        Opt::value(
            "-r --reference=FILE",
            "use the times of FILE, or count DATE from them",
            |s, name| {
                s.reference = Some(name.into());
                Ok(())
            },
        ),
        Opt::flag("-f", "no effect", |_| {}),
        Opt::HELP,
        Opt::VERSION.spelled("-V --version"),
    ],
    notes: "",
};

/// The times of access and of modification. `None` leaves one as it is.
type Times = [Option<Time>; 2];

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let mut files = SYNTAX.parse_paths(&[], arguments, &mut options)?;
    if let (false, [first, _, ..]) = (options.gives_time(), &files[..])
        && let Some(stamp) = first.to_str().and_then(stamp_of_1992)
    {
        options.stamp = Some(stamp);
        files.remove(0);
    }
    let times = options.times()?;
    if files.is_empty() {
        return Err(Failure::usage("missing file operand"));
    }
    for path in &files {
        cli::report(options.touch(path, times));
    }
    Ok(())
}

impl Options {
    fn gives_time(&self) -> bool {
        self.date.is_some() || self.stamp.is_some() || self.reference.is_some()
    }

    fn times(&self) -> Result<Times> {
        let invalid = |text| Failure::new(format!("invalid date format {}", quote_value(text)));
        let origins = match (&self.stamp, &self.reference) {
            (Some(stamp), None) if self.date.is_none() => {
                [read_stamp(stamp).ok_or_else(|| invalid(stamp))?; 2]
            }
            (Some(_), _) => {
                return Err(Failure::usage(
                    "cannot specify times from more than one source",
                ));
            }
            (None, Some(path)) => status_at(path, !self.no_follow)
                .map(|status| [status.accessed, status.modified])
                .context(|| format!("failed to get attributes of {}", quoted(path)))?,
            (None, None) => [now(); 2],
        };
        let time = |origin, is_set: bool| {
            let time = match &self.date {
                Some(date) => parse_date(date.as_bytes(), origin, &tapebox_zone::local())
                    .ok_or_else(|| invalid(date))?,
                None => origin,
            };
            // WASI counts nanoseconds from 1970, in 64 bits.
            match time.seconds {
                _ if !is_set => Ok(None),
                0..18_446_744_073 => Ok(Some(time)),
                _ => Err(Failure::unsupported("a time before 1970 or after 2554")),
            }
        };
        Ok([
            time(origins[0], self.accessed || !self.modified)?,
            time(origins[1], self.modified || !self.accessed)?,
        ])
    }

    fn touch(&self, path: &Path, times: Times) -> Result {
        if path.as_os_str() == "-" {
            return Err(Failure::unsupported("touching standard output"));
        }
        let set = || set_times(path, times, !self.no_follow);
        let mut outcome = set();
        if (outcome.as_ref()).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            if self.no_create {
                return Ok(());
            }
            if !self.no_follow {
                let created = File::options().append(true).create(true).open(path);
                outcome = created.and_then(|_| if self.gives_time() { set() } else { Ok(()) });
            }
        }
        outcome.context(|| match self.no_create || self.no_follow {
            true => format!("setting times of {}", quoted(path)),
            false => format!("cannot touch {}", quoted(path)),
        })
    }
}

/// In the POSIX of 1992, the first operand may be `MMDDhhmm[YY]`.
fn stamp_of_1992(operand: &str) -> Option<String> {
    let (time, year) = operand.split_at_checked(8)?;
    let is_asked = operand.bytes().all(|byte| byte.is_ascii_digit())
        && (year.is_empty() || year.len() == 2 && year >= "69")
        && std::env::var_os("_POSIX2_VERSION")? == "199209";
    is_asked.then(|| format!("{year}{time}"))
}

fn read_stamp(stamp: &str) -> Option<Time> {
    let (digits, seconds) = stamp.split_once('.').unwrap_or((stamp, "00"));
    let mut all = digits.bytes().chain(seconds.bytes());
    if seconds.len() != 2 || !all.all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (year, rest) = digits.split_at(digits.len().checked_sub(8)?);
    let [month, day, hour, minute] = [0, 2, 4, 6].map(|at| &rest[at..at + 2]);
    let year = match year.len() {
        0 => String::new(),
        2 | 4 => format!("/{year}"),
        _ => return None,
    };
    // A leap second is the first of the next minute.
    let seconds = if seconds == "60" { "59 1 sec" } else { seconds };
    let date = format!("{month}/{day}{year} {hour}:{minute}:{seconds}");
    parse_date(date.as_bytes(), now(), &tapebox_zone::local())
}

pub fn set_times(path: &Path, times: Times, follow: bool) -> io::Result<()> {
    let [last_access, last_modification] = times.map(|time| Timespec {
        tv_sec: time.map_or(0, |time| time.seconds),
        tv_nsec: time.map_or(UTIME_OMIT, |time| time.nanoseconds as _),
    });
    let times = Timestamps {
        last_access,
        last_modification,
    };
    let flags = if follow {
        AtFlags::empty()
    } else {
        AtFlags::SYMLINK_NOFOLLOW
    };
    Ok(rustix::fs::utimensat(CWD, path, &times, flags)?)
}
