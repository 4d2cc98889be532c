//! The local time zone, and times to and from text. They are apart from the toolkit because they
//! bring in the calendar and the zone database.

mod calendar;
mod format;
mod parse;

use std::sync::LazyLock;
use std::time::SystemTime;

use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use tapebox_sys::Time;
use tapebox_toolkit::{quote, warn};

pub use calendar::MONTHS;
pub use format::format_date;
pub use parse::parse_date;

/// The zone that `TZ` gives, by name or as a POSIX rule, and UTC without it.
///
/// An unknown zone is UTC too, as in C, but with one warning.
pub fn local() -> TimeZone {
    static LOCAL: LazyLock<TimeZone> = LazyLock::new(|| {
        let name = std::env::var_os("TZ").unwrap_or_default();
        match name.as_encoded_bytes() {
            b"" | b"UTC" => TimeZone::UTC,
            name => TimeZone::try_system().unwrap_or_else(|_| {
                warn(format_args!(
                    "warning: unknown time zone {} in TZ; using UTC",
                    quote(name)
                ));
                TimeZone::UTC
            }),
        }
    });
    LOCAL.clone()
}

/// The zone that a value of `TZ` names. As in C, an unknown one is UTC.
pub fn named(name: &[u8]) -> TimeZone {
    known(name).unwrap_or(TimeZone::UTC)
}

fn known(name: &[u8]) -> Option<TimeZone> {
    let name = String::from_utf8_lossy(name);
    let name = name.trim_start_matches(':');
    if matches!(name, "" | "UTC") {
        return Some(TimeZone::UTC);
    }
    TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok()
}

pub fn now() -> Time {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Time {
        seconds: elapsed.as_secs().cast_signed(),
        nanoseconds: elapsed.subsec_nanos(),
    }
}

/// A file's time by jiff's `strftime`, or its plain seconds if that cannot be done.
pub fn format_time(time: Time, zone: &TimeZone, layout: impl AsRef<[u8]>) -> String {
    let config = Config::new().custom(PosixCustom::new());
    Timestamp::new(time.seconds, time.nanoseconds.cast_signed())
        .map(|moment| BrokenDownTime::from(&moment.to_zoned(zone.clone())))
        .and_then(|parts| parts.to_string_with_config(&config, layout))
        .unwrap_or_else(|_| time.seconds.to_string())
}

pub fn whole_seconds(seconds: i64) -> Time {
    Time {
        seconds,
        nanoseconds: 0,
    }
}

/// C's `strftime`, for a format that a script gives.
pub fn strftime(time: &Zoned, format: &[u8]) -> Result<String, jiff::Error> {
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    BrokenDownTime::from(time).to_string_with_config(&config, as_in_c(format))
}

/// Drops the `E` and `O` modifiers, which do nothing in the C locale, and quotes jiff's additions.
fn as_in_c(format: &[u8]) -> Vec<u8> {
    let mut translated = Vec::with_capacity(format.len());
    let mut rest = format;
    loop {
        let (bytes, length): (&[u8], usize) = match rest {
            [] => return translated,
            [b'%', b'%', ..] => (b"%%", 2),
            [b'%', b'E' | b'O', letter, ..] => (&[b'%', *letter], 3),
            [b'%', b'f' | b'N' | b'q' | b'Q' | b'.' | b':', ..] => (b"%%", 1),
            _ => (&rest[..1], 1),
        };
        translated.extend_from_slice(bytes);
        rest = &rest[length..];
    }
}
