//! Reading the values of options.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

#[derive(Clone, Copy)]
pub enum Runs {
    One(u64),
    /// With both ends.
    Range(u64, u64),
}

impl Runs {
    pub fn ids(self) -> RangeInclusive<u64> {
        match self {
            Self::One(id) => id..=id,
            Self::Range(first, last) => first..=last,
        }
    }
}

pub fn runs(text: &str) -> Result<Runs, String> {
    let id = |text: &str| {
        text.parse()
            .map_err(|_| "expected a run's id, or a range such as 3..7".to_owned())
    };
    let end = |text: &str, open| if text.is_empty() { Ok(open) } else { id(text) };
    match text.split_once("..") {
        Some((first, last)) => Ok(Runs::Range(end(first, 0)?, end(last, u64::MAX)?)),
        None => id(text).map(Runs::One),
    }
}

/// A point in a store's history.
#[derive(Clone, Copy)]
pub enum Point {
    Run(u64),
    Time(SystemTime),
}

pub fn point(text: &str) -> Result<Point, String> {
    let as_time = |_| time(text).map(Point::Time);
    (text.parse().map(Point::Run).or_else(as_time)).map_err(|hint| format!("{hint}; or a run's id"))
}

/// Whether a path of the store is `top` or lies below it.
pub fn is_below(path: &str, top: &str) -> bool {
    Path::new(path).starts_with(Path::new("/").join(top))
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text
            .parse::<jiff::SignedDuration>()
            .ok()
            .and_then(|duration| duration.try_into().ok()),
    };
    duration.ok_or("expected seconds, such as 30 or 0.5, or a duration such as 500ms or 2m")
}

pub fn size(text: &str) -> Result<u64, &'static str> {
    let parser = parse_size::Config::new().with_binary();
    parser
        .parse_size(text)
        .map_err(|_| "expected a size such as 64M or 1GiB")
}

pub fn time(text: &str) -> Result<SystemTime, &'static str> {
    let in_utc = || text.parse::<DateTime>()?.to_zoned_datetime(TimeZone::UTC);
    let ago = || {
        Timestamp::now()
            .to_zoned_datetime(TimeZone::UTC)
            .checked_sub(text.parse::<Span>()?.abs())
    };
    let time = text
        .parse::<Timestamp>()
        .or_else(|_| in_utc().or_else(|_| ago()).map(|time| time.timestamp()));
    time.ok()
        .and_then(|time| time.try_into().ok())
        .ok_or("expected a time such as 2026-03-01 or 2026-03-01T14:00Z, or an age such as 2h")
}

pub fn variable(text: OsString) -> Result<(OsString, OsString), &'static str> {
    let mut parts = text
        .as_bytes()
        .splitn(2, |&byte| byte == b'=')
        .map(|part| OsStr::from_bytes(part).to_owned());
    parts
        .next()
        .zip(parts.next())
        .ok_or("expected NAME=VALUE; the host's environment is never inherited")
}

/// A path as a guest names it. A relative one would leave open whether it starts at `--cwd`.
pub fn absolute(text: &str) -> Result<String, &'static str> {
    match text.starts_with('/') {
        true => Ok(text.to_owned()),
        false => Err("expected an absolute path in the sandbox, such as /repo/.env"),
    }
}

/// `HOST:PATH[:ro]`.
#[derive(Clone)]
pub struct HostMount {
    pub host: PathBuf,
    pub path: String,
    pub read_only: bool,
}

/// HOST may contain colons, so PATH may not.
pub fn mount(text: OsString) -> Result<HostMount, &'static str> {
    let parse = |text: &[u8]| {
        let without_suffix = text.strip_suffix(b":ro");
        let both = without_suffix.unwrap_or(text);
        let colon = both.iter().rposition(|&byte| byte == b':')?;
        let (host, path) = (&both[..colon], str::from_utf8(&both[colon + 1..]).ok()?);
        (!host.is_empty() && path.starts_with('/')).then(|| HostMount {
            host: OsStr::from_bytes(host).into(),
            path: path.to_owned(),
            read_only: without_suffix.is_some(),
        })
    };
    parse(text.as_bytes())
        .ok_or("expected HOST:PATH or HOST:PATH:ro with an absolute PATH, such as .:/repo")
}
