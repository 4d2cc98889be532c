//! Dates. jq's broken-down time is `[year, month from 0, day, hour, minute, second, weekday, day of the year from 0]`.

use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::Native;
use crate::value::{Outcome, Value, fail};

pub fn natives() -> Vec<Native> {
    Vec::from(functions! {
        "now" => |_| Ok((Timestamp::now().as_microsecond() as f64 / 1e6).into()),
        "gmtime" => |input| break_down(&input, TimeZone::UTC, "gmtime"),
        "localtime" => |input| break_down(&input, local_zone(), "localtime"),
        "mktime" => |input| match assemble(&input).and_then(|time| TimeZone::UTC.to_timestamp(time).ok()) {
            Some(moment) => Ok((moment.as_second() as f64).into()),
            None if input.as_array().is_some() => fail("mktime requires parsed datetime inputs"),
            None => fail("mktime requires array inputs"),
        },
        "strftime" => |input, format| strftime(input, &format, TimeZone::UTC, "strftime"),
        "strflocaltime" => |input, format| strftime(input, &format, local_zone(), "strflocaltime"),
        "strptime" => |input, format| match input.as_str().zip(format.as_str()) {
            Some((text, format)) => match strptime(text, format) {
                Some(time) => Ok(parts(time, 0.0)),
                None => fail(format_args!("date \"{text}\" does not match format \"{format}\"")),
            },
            None => fail("strptime/1 requires string inputs and arguments"),
        },
    })
}

/// As in C, an unknown zone is UTC.
fn local_zone() -> TimeZone {
    tapebox_zone::named(
        std::env::var_os("TZ")
            .unwrap_or_default()
            .as_encoded_bytes(),
    )
}

fn parts(time: DateTime, fraction: f64) -> Value {
    let parts = [
        time.year().into(),
        (time.month() - 1).into(),
        time.day().into(),
        time.hour().into(),
        time.minute().into(),
        f64::from(time.second()) + fraction,
        time.weekday().to_sunday_zero_offset().into(),
        (time.day_of_year() - 1).into(),
    ];
    parts.into_iter().map(Value::from).collect()
}

fn break_down(input: &Value, zone: TimeZone, name: &str) -> Outcome {
    let Some(seconds) = input.as_number() else {
        return fail(format_args!("{name}() requires numeric inputs"));
    };
    Ok(parts(
        zone.to_datetime(moment(seconds)?),
        seconds - seconds.floor(),
    ))
}

fn moment(seconds: f64) -> Outcome<Timestamp> {
    Timestamp::from_second(seconds as i64)
        .or_else(|_| fail("error converting number of seconds since epoch to datetime"))
}

/// The parts may lie outside their usual ranges.
fn assemble(parts: &Value) -> Option<DateTime> {
    let part = |at: usize| Some(parts.as_array()?.get(at)?.as_number()? as i64);
    let start = Date::new(part(0)?.try_into().ok()?, 1, 1)
        .ok()?
        .at(0, 0, 0, 0);
    let span = Span::new();
    let steps = [
        span.try_months(part(1)?),
        span.try_days(part(2)?.checked_sub(1)?),
        span.try_hours(part(3)?),
        span.try_minutes(part(4)?),
        span.try_seconds(part(5)?),
    ];
    steps
        .into_iter()
        .try_fold(start, |time, step| time.checked_add(step.ok()?).ok())
}

fn strftime(input: Value, format: &Value, zone: TimeZone, name: &str) -> Outcome {
    let time = match input.as_number() {
        Some(seconds) => Some(moment(seconds)?.to_zoned(zone)),
        None => assemble(&input).and_then(|time| time.to_zoned(zone).ok()),
    };
    let Some(time) = time else {
        return fail(format_args!("{name}/1 requires parsed datetime inputs"));
    };
    let Some(format) = format.as_str() else {
        return fail(format_args!("{name}/1 requires a string format"));
    };
    tapebox_zone::strftime(&time, format.as_bytes())
        .map(Value::from)
        .or_else(fail)
}

/// As in jq, a zone or an offset is read and not applied.
fn strptime(mut text: &str, mut format: &str) -> Option<DateTime> {
    if let Some(start) = format.strip_suffix("%Z") {
        (text, format) = (
            text.trim_end_matches(|letter: char| letter.is_ascii_uppercase()),
            start,
        );
    }
    let text = match text.strip_suffix('Z').filter(|_| format.ends_with("%z")) {
        Some(start) => &format!("{start}+0000"),
        None => text,
    };
    // C takes an offset with or without a colon, and a name in full or in short.
    let respellings = [
        ("%z", "%:z"),
        ("%b", "%B"),
        ("%B", "%b"),
        ("%a", "%A"),
        ("%A", "%a"),
    ];
    let mut formats = [format.into()]
        .into_iter()
        .chain(respellings.map(|(from, to)| format.replace(from, to)));
    let mut parsed = formats.find_map(|format: String| BrokenDownTime::parse(format, text).ok())?;
    if let Some(moment) = parsed.timestamp() {
        return Some(local_zone().to_datetime(moment));
    }
    parsed.set_weekday(None);
    let year = parsed.year().unwrap_or(1900);
    let date = parsed
        .to_date()
        .or_else(|_| Date::new(year, parsed.month().unwrap_or(1), parsed.day().unwrap_or(1)))
        .ok()?;
    Some(date.to_datetime(parsed.to_time().ok()?))
}
