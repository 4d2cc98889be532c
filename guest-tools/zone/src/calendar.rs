//! C's `localtime` and `mktime`, for every year that an `int` holds.
//!
//! jiff ends at 9999, but the calendar repeats every 400 years, weekdays included.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
const CYCLE_YEARS: i64 = 400;
const CYCLE: i64 = 146_097 * DAY;

/// A moment as the clocks of a zone show it.
pub struct Local {
    /// Since 1970, in UTC.
    pub seconds: i64,
    pub year: i64,
    /// Its own year may be whole cycles away from `year`.
    pub clock: DateTime,
    /// Seconds east of UTC.
    pub offset: i64,
    pub is_summer: bool,
    pub zone_name: String,
}

impl Local {
    pub fn at(seconds: i64, zone: &TimeZone) -> Option<Self> {
        let cycles = seconds / CYCLE - (seconds / CYCLE).clamp(-10, 10);
        let moment = Timestamp::from_second(seconds - cycles * CYCLE).ok()?;
        let rule = zone.to_offset_info(moment);
        let clock = rule.offset().to_datetime(moment);
        let year = i32::try_from(i64::from(clock.year()) + cycles * CYCLE_YEARS).ok()?;
        Some(Self {
            seconds,
            year: year.into(),
            clock,
            offset: rule.offset().seconds().into(),
            is_summer: rule.dst().is_dst(),
            zone_name: rule.abbreviation().into(),
        })
    }

    /// The moment at which clocks show `wall`, counted as if they were in UTC.
    ///
    /// As in glibc, the search starts at the offset `guess`, which decides about an hour that comes
    /// twice. An hour that is skipped, or that is not in the season asked for, gives another `wall`.
    pub fn showing(wall: i64, summer: Option<bool>, guess: i64, zone: &TimeZone) -> Option<Self> {
        let with_offset = |offset| Self::at(wall.checked_sub(offset)?, zone);
        let first = with_offset(with_offset(guess)?.offset)?;
        let second = with_offset(first.offset)?;
        let found = std::cmp::max_by_key(first, second, |one| (one.wall() == wall, one.seconds));
        match summer {
            Some(wanted) if wanted != found.is_summer => with_offset(found.other_offset(zone)),
            _ if found.wall() == wall || summer.is_none() => Some(found),
            _ => with_offset(found.offset),
        }
    }

    /// The offset of the other season, at its nearest.
    fn other_offset(&self, zone: &TimeZone) -> i64 {
        const MOST_WEEKS: i64 = 450;
        (1..MOST_WEEKS)
            .flat_map(|weeks| [-weeks, weeks])
            .filter_map(|weeks| Self::at(self.seconds + weeks * 7 * DAY, zone))
            .find(|other| other.is_summer != self.is_summer)
            .map_or(
                self.offset + if self.is_summer { -HOUR } else { HOUR },
                |other| other.offset,
            )
    }

    pub fn wall(&self) -> i64 {
        self.seconds + self.offset
    }

    pub fn date(&self) -> [i64; 3] {
        [
            self.year,
            self.clock.month().into(),
            self.clock.day().into(),
        ]
    }

    /// From 0 for Sunday.
    pub fn weekday(&self) -> i64 {
        self.clock.weekday().to_sunday_zero_offset().into()
    }
}

/// The start of a year, month and day in UTC. A month or day past its range carries over.
pub fn midnight([year, month, day]: [i64; 3]) -> Option<i64> {
    let months = year.checked_mul(12)?.checked_add(month)?.checked_sub(1)?;
    let year = i64::from(i32::try_from(months.div_euclid(12)).ok()?);
    let day = i64::from(i32::try_from(day).ok()?);
    let first = Date::new(
        year.rem_euclid(CYCLE_YEARS) as i16,
        months.rem_euclid(12) as i8 + 1,
        1,
    );
    let start = Offset::UTC.to_timestamp(first.ok()?.into()).ok()?;
    Some(start.as_second() + year.div_euclid(CYCLE_YEARS) * CYCLE + (day - 1) * DAY)
}

pub const WEEKDAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
