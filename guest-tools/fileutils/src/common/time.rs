//! Choosing and writing a file's times.

use std::env;

use jiff::Timestamp;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use tapebox_sys::{Status, Time};
use tapebox_toolkit::{Failure, quote_value};

use super::console::{self, Result};

pub const FULL_ISO: &str = "%Y-%m-%d %H:%M:%S.%N %z";
pub const LONG_ISO: &str = "%Y-%m-%d %H:%M";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum TimeField {
    #[default]
    Modified,
    Accessed,
    Changed,
}

impl TimeField {
    pub fn of(self, status: &Status) -> Time {
        match self {
            TimeField::Modified => status.modified,
            TimeField::Accessed => status.accessed,
            TimeField::Changed => status.changed,
        }
    }
}

/// A `strftime` format, and the time zone that `TZ` names.
pub struct TimeFormat {
    format: String,
    zone: TimeZone,
}

impl TimeFormat {
    pub fn new(format: &str) -> Result<TimeFormat> {
        let checked = TimeFormat {
            format: format.to_owned(),
            zone: time_zone()?,
        };
        let fault = match checked.try_format(Timestamp::UNIX_EPOCH) {
            Err(error) => error.to_string(),
            Ok(_) if has_foreign_directive(format) => {
                "only numbers take a width, and %f and %Q mean nothing".to_owned()
            }
            Ok(_) => return Ok(checked),
        };
        Err(console::unsupported(
            format!("time format {}", quote_value(format)),
            &fault,
        ))
    }

    /// Writes `time`, as a number of seconds if it is outside the calendar.
    pub fn format(&self, time: Time) -> String {
        Timestamp::new(time.seconds, time.nanoseconds.cast_signed())
            .and_then(|moment| self.try_format(moment))
            .unwrap_or_else(|_| time.seconds.to_string())
    }

    fn try_format(&self, moment: Timestamp) -> std::result::Result<String, jiff::Error> {
        let config = Config::new().custom(PosixCustom::new());
        BrokenDownTime::from(&moment.to_zoned(self.zone.clone()))
            .to_string_with_config(&config, &self.format)
    }
}

/// Whether jiff would accept a directive of `format` and write something else than GNU.
fn has_foreign_directive(format: &str) -> bool {
    format
        .replace("%%", "")
        .split('%')
        .skip(1)
        .any(|directive| {
            let unflagged = directive.trim_start_matches(['-', '_', '0', '^', '#']);
            let name = unflagged.trim_start_matches(|c: char| c.is_ascii_digit());
            let is_number = name.starts_with(|c| "CdeGgHIjklMmNqSsUuVWwYy".contains(c));
            name.trim_start_matches([':', '.']).starts_with(['f', 'Q'])
                || (name != unflagged && !is_number)
        })
}

fn time_zone() -> Result<TimeZone> {
    let name = env::var("TZ").unwrap_or_default();
    match name.strip_prefix(':').unwrap_or(&name) {
        "" | "UTC" | "Etc/UTC" => Ok(TimeZone::UTC),
        name => TimeZone::posix(name)
            .or_else(|_| TimeZone::get(name))
            .map_err(|_| Failure::new(format!("unknown time zone {} in TZ", quote_value(name)))),
    }
}
