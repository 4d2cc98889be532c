//! `strftime`, `mktime` and `systime`.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use tapebox_toolkit::{is_space, take_number, take_prefix, take_while};

pub const DEFAULT_FORMAT: &[u8] = b"%a %b %e %H:%M:%S %Z %Y";

pub fn now() -> f64 {
    Timestamp::now().as_second() as f64
}

pub fn format(format: &[u8], seconds: f64, zone: TimeZone) -> Result<String, jiff::Error> {
    let time = Timestamp::from_second(seconds as i64)?.to_zoned(zone);
    tapebox_zone::strftime(&time, format)
}

/// The moment of "YYYY MM DD HH MM SS", whose parts may lie outside their usual ranges.
pub fn parse(mut text: &[u8], zone: TimeZone) -> Option<f64> {
    let mut next = || take_integer(&mut text);
    let (year, month, day) = (next()?, next()?, next()?);
    let (hour, minute, second) = (next()?, next()?, next()?);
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

/// As `scanf` reads `%d`.
fn take_integer(rest: &mut &[u8]) -> Option<i64> {
    take_while(rest, |&byte| is_space(byte));
    let is_negative = !take_prefix(rest, b"+") && take_prefix(rest, b"-");
    let magnitude = i64::try_from(take_number(rest)?).ok()?;
    Some(if is_negative { -magnitude } else { magnitude })
}
