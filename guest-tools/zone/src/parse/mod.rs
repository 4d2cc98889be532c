//! Dates in words, as GNU's `date -d`, `touch -d` and `find -newermt` read them.

mod items;
mod tokens;

use jiff::tz::TimeZone;
use tapebox_sys::Time;

use crate::calendar::{DAY, Local, midnight};
use items::{Items, NamedZone};
use tokens::{NANOSECONDS, Token};

/// The moment that `text` names, seen from `now` in `zone`. An empty text is the start of today.
pub fn parse_date(text: &[u8], now: Time, zone: &TimeZone) -> Option<Time> {
    let (zone, text) = match text.trim_ascii_start().strip_prefix(b"TZ=\"") {
        Some(rest) => {
            let end = rest.iter().position(|&byte| byte == b'"')?;
            (&crate::known(&rest[..end])?, &rest[end + 1..])
        }
        None => (zone, text),
    };
    let today = Local::at(now.seconds, zone)?;
    let nanoseconds = match tokens::split(text, &local_names(&today, zone))?[..] {
        [Token::Mark(b'@'), Token::Decimal { value, .. }] => value,
        [
            Token::Mark(b'@'),
            Token::Signed(seconds) | Token::Unsigned(seconds),
        ] => i128::from(seconds.value()) * NANOSECONDS,
        ref tokens => moment(&Items::read(tokens)?, &today, now.nanoseconds, zone)?,
    };
    Some(Time {
        seconds: nanoseconds.div_euclid(NANOSECONDS).try_into().ok()?,
        nanoseconds: nanoseconds.rem_euclid(NANOSECONDS) as u32,
    })
}

/// These outrank other meanings: in Shanghai, CST is China's time.
fn local_names(today: &Local, zone: &TimeZone) -> Vec<(String, Option<bool>)> {
    let name = |local: &Local| (local.zone_name.clone(), Some(local.is_summer));
    let mut quarters = (1..=3).filter_map(|n| Local::at(today.seconds + n * 90 * DAY, zone));
    match quarters.find(|other| other.is_summer != today.is_summer) {
        Some(other) if other.zone_name == today.zone_name => vec![(other.zone_name, None)],
        Some(other) => vec![name(today), name(&other)],
        None => vec![name(today)],
    }
}

/// In nanoseconds since 1970. The steps and their order are GNU's, which shows around summer time.
fn moment(items: &Items, today: &Local, now_fraction: u32, zone: &TimeZone) -> Option<i128> {
    let names_day = items.month_and_day.is_some() || items.weekday.is_some();
    let (time_of_day, fraction) = match items.time {
        Some(time) => ((time / NANOSECONDS) as i64, time % NANOSECONDS),
        None if names_day || items.shift.is_none() => (0, 0),
        None => (today.wall().rem_euclid(DAY), now_fraction.into()),
    };
    let mut named = items.zone;
    let mut summer = match named {
        Some(NamedZone::Local { summer }) => summer,
        _ if names_day || items.time.is_some() => None,
        _ => Some(today.is_summer),
    };
    let on = |date, summer, guess, zone| {
        Local::showing(midnight(date)? + time_of_day, summer, guess, zone)
    };

    let [year, month, day] = today.date();
    let (month, day) = items.month_and_day.unwrap_or((month, day));
    let date = [items.year.unwrap_or(year), month, day];
    let is_as_asked =
        |local: &Local| local.date() == date && local.wall().rem_euclid(DAY) == time_of_day;
    let mut local = on(date, summer, 0, zone)?;
    let utc = TimeZone::UTC;
    // The local zone's name for the other season, as EST in July, stands for its offset.
    if !is_as_asked(&local) && matches!(named, Some(NamedZone::Local { summer: Some(_) })) {
        let offset = midnight(date)? + time_of_day - local.seconds;
        (named, summer) = (Some(NamedZone::Offset(offset)), None);
    }
    // An hour that is skipped here still exists in the zone that was named.
    if !is_as_asked(&local) && matches!(named, Some(NamedZone::Offset(_))) {
        local = on(date, None, 0, &utc)?;
    }
    if !is_as_asked(&local) {
        return None;
    }

    if let (Some((which, weekday)), None) = (items.weekday, items.month_and_day) {
        let ahead = (weekday - local.weekday()).rem_euclid(7);
        let weeks = which - i64::from(which > 0 && ahead > 0);
        let day = weeks.checked_mul(7)?.checked_add(day + ahead)?;
        local = on([year, month, day], None, local.offset, zone)?;
    }
    let shift = items.shift.unwrap_or_default();
    if (shift.months, shift.days) != (0, 0) {
        let [year, month, day] = local.date();
        let (month, day) = (
            month.checked_add(shift.months)?,
            day.checked_add(shift.days)?,
        );
        local = on([year, month, day], summer, local.offset, zone)?;
    }
    let seconds = match named {
        Some(NamedZone::Offset(offset)) => local.wall() - offset,
        _ => local.seconds,
    };
    (i128::from(seconds) * NANOSECONDS + fraction).checked_add(shift.nanoseconds)
}
