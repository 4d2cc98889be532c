//! `strftime`, `mktime` and `systime`.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

pub const DEFAULT_FORMAT: &[u8] = b"%a %b %e %H:%M:%S %Z %Y";

pub fn now() -> f64 {
    Timestamp::now().as_second() as f64
}

pub fn format(format: &[u8], seconds: f64, zone: TimeZone) -> Result<String, jiff::Error> {
    let time = Timestamp::from_second(seconds as i64)?.to_zoned(zone);
    tapebox_zone::strftime(&time, format)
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
