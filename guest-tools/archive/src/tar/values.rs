//! Dates, users and groups, as options and headers name them.

use std::io::Read;
use std::os::fd::AsRawFd;

use tapebox_process::Command;
use tapebox_sys::Time;
use tapebox_toolkit::{Failure, path, quote, warn};

use super::{cannot, fatal, usage};

pub const USERS: &str = "/etc/passwd";
pub const GROUPS: &str = "/etc/group";

/// A user or a group. What is missing is taken from each file.
#[derive(Default)]
pub struct Account {
    pub name: Option<String>,
    pub id: Option<u64>,
}

/// The names and numbers in a table. There is always root.
pub fn accounts(table: &str) -> Vec<(String, u64)> {
    let entry = |line: &str| {
        let mut fields = line.split(':');
        Some((fields.next()?.to_owned(), fields.nth(1)?.parse().ok()?))
    };
    std::fs::read_to_string(table)
        .unwrap_or_default()
        .lines()
        .chain(["root::0"])
        .filter_map(entry)
        .collect()
}

impl Account {
    /// Reads `NAME`, `ID` or `NAME:ID`.
    pub fn parse(value: &str, table: &str) -> Result<Self, Failure> {
        if let Some((name, id)) = value.split_once(':') {
            let id = id
                .parse::<u32>()
                .map_err(|_| fatal(format_args!("{id}: Invalid owner or group ID")))?;
            return Ok(Self {
                name: (!name.is_empty()).then(|| name.into()),
                id: Some(id.into()),
            });
        }
        Ok(match value.parse::<u32>() {
            Ok(id) => Self {
                name: None,
                id: Some(id.into()),
            },
            Err(_) => {
                let id = accounts(table)
                    .into_iter()
                    .find_map(|(name, id)| (name == value).then_some(id));
                Self {
                    name: Some(value.into()),
                    id,
                }
            }
        })
    }
}

/// Reads seconds since 1970, with a fraction or without.
pub fn seconds(text: &str) -> Option<Time> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let seconds: i64 = whole.parse().ok()?;
    let nanoseconds: u32 = format!("{fraction:0<9.9}").parse().ok()?;
    if whole.starts_with('-') && nanoseconds > 0 {
        return Some(Time {
            seconds: seconds.checked_sub(1)?,
            nanoseconds: 1_000_000_000 - nanoseconds,
        });
    }
    Some(Time {
        seconds,
        nanoseconds,
    })
}

pub fn time_of_file(name: &[u8]) -> Result<Time, Failure> {
    tapebox_sys::status(path(name))
        .map(|status| status.modified)
        .map_err(|error| {
            warn(cannot(name, "stat", &error));
            usage("Date sample file not found")
        })
}

/// `date` knows the many ways to write one, so it is asked.
pub fn date(words: &str) -> Result<Time, Failure> {
    if let Some(time) = words.strip_prefix('@').and_then(seconds) {
        return Ok(time);
    }
    let (mut reader, writer) = tapebox_process::pipe()?;
    let command = Command::new(["/bin/date", "-d", words, "+%s %N"]);
    let child = command
        .descriptor(1, writer.as_raw_fd())
        .descriptor(2, writer.as_raw_fd())
        .spawn()?;
    drop(writer);
    let mut answer = String::new();
    reader.read_to_string(&mut answer)?;
    tapebox_process::wait_for(child)?;
    let parse = || {
        let (seconds, nanoseconds) = answer.trim_end().split_once(' ')?;
        Some(Time {
            seconds: seconds.parse().ok()?,
            nanoseconds: nanoseconds.parse().ok()?,
        })
    };
    parse().ok_or_else(|| {
        usage(format_args!(
            "unknown date format {}",
            quote(words.as_bytes())
        ))
    })
}
