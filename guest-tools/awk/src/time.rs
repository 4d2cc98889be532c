//! `strftime`, `mktime` and `systime`.

use jiff::civil::Date;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

pub const DEFAULT_FORMAT: &[u8] = b"%a %b %e %H:%M:%S %Z %Y";

pub fn now() -> f64 {
    Timestamp::now().as_second() as f64
}

/// The zone that a value of `TZ` names. As in C, an unknown one is UTC.
pub fn zone(name: &[u8]) -> TimeZone {
    let name = String::from_utf8_lossy(name);
    let name = name.trim_start_matches(':');
    if matches!(name, "" | "UTC") {
        return TimeZone::UTC;
    }
    TimeZone::get(name)
        .or_else(|_| TimeZone::posix(name))
        .unwrap_or(TimeZone::UTC)
}

pub fn format(format: &[u8], seconds: f64, zone: TimeZone) -> Result<String, jiff::Error> {
    let time = Timestamp::from_second(seconds as i64)?.to_zoned(zone);
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    BrokenDownTime::from(&time).to_string_with_config(&config, as_in_c(format))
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

/// The moment of "YYYY MM DD HH MM SS", whose parts may lie outside their usual ranges.
pub fn parse(text: &[u8], zone: TimeZone) -> Option<f64> {
    let mut words = str::from_utf8(text).ok()?.split_ascii_whitespace();
    let mut whole = || words.next()?.parse::<i64>().ok();
    let (year, month, day, hour, minute) = (whole()?, whole()?, whole()?, whole()?, whole()?);
    let second = words
        .next()
        .filter(|word| word.starts_with(|first: char| first.is_ascii_digit() || first == '-'))?;
    let second = crate::number::leading(second.as_bytes()) as i64;
    let mut time = Date::new(year.try_into().ok()?, 1, 1).ok()?.at(0, 0, 0, 0);
    let span = Span::new();
    let steps = [
        span.try_months(month.checked_sub(1)?),
        span.try_days(day.checked_sub(1)?),
        span.try_hours(hour),
        span.try_minutes(minute),
        span.try_seconds(second),
    ];
    for step in steps {
        time = time.checked_add(step.ok()?).ok()?;
    }
    Some(zone.to_timestamp(time).ok()?.as_second() as f64)
}
