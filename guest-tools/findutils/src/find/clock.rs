//! The present time and the time zone, fetched only if an expression needs them.

use std::cell::OnceCell;

use jiff::{Timestamp, Zoned};
use tapebox_sys::{Status, Time};

/// A moment since 1970, or a length of time.
pub type Nanoseconds = i128;

pub const SECOND: Nanoseconds = 1_000_000_000;
pub const MINUTE: Nanoseconds = 60 * SECOND;
pub const DAY: Nanoseconds = 86_400 * SECOND;

/// One of a file's times.
#[derive(Clone, Copy)]
pub enum Stamp {
    Accessed,
    Changed,
    Modified,
}

impl Stamp {
    pub fn named(letter: u8) -> Option<Self> {
        match letter {
            b'a' => Some(Self::Accessed),
            b'c' => Some(Self::Changed),
            b'm' => Some(Self::Modified),
            _ => None,
        }
    }

    pub fn of(self, status: &Status) -> Nanoseconds {
        let Time {
            seconds,
            nanoseconds,
        } = match self {
            Self::Accessed => status.accessed,
            Self::Changed => status.changed,
            Self::Modified => status.modified,
        };
        Nanoseconds::from(seconds) * SECOND + Nanoseconds::from(nanoseconds)
    }
}

#[derive(Default)]
pub struct Clock {
    now: OnceCell<Timestamp>,
}

impl Clock {
    pub fn now(&self) -> Nanoseconds {
        self.now.get_or_init(Timestamp::now).as_nanosecond()
    }

    pub fn start_of_today(&self) -> Nanoseconds {
        let midnight = self
            .local(self.now())
            .and_then(|now| now.start_of_day().ok());
        midnight.map_or(self.now(), |midnight| midnight.timestamp().as_nanosecond())
    }

    /// Reads a date as `date -d` does.
    pub fn parse(&self, date: &str) -> Option<Nanoseconds> {
        if date.trim().is_empty() {
            return Some(self.start_of_today());
        }
        let date = tapebox_fileutils::common::date::respell(date);
        let parsed = parse_datetime::parse_datetime_at_date(self.local(self.now())?, date).ok()?;
        Some(parsed.into_zoned()?.timestamp().as_nanosecond())
    }

    /// `strftime`, or plain seconds for a moment beyond the calendar.
    pub fn format(&self, moment: Nanoseconds, format: &str) -> String {
        self.local(moment)
            .and_then(|local| jiff::fmt::strtime::format(format, &local).ok())
            .unwrap_or_else(|| moment.div_euclid(SECOND).to_string())
    }

    fn local(&self, moment: Nanoseconds) -> Option<Zoned> {
        let seconds = i64::try_from(moment.div_euclid(SECOND)).ok()?;
        let timestamp = Timestamp::new(seconds, moment.rem_euclid(SECOND) as i32).ok()?;
        Some(timestamp.to_zoned(tapebox_zone::local()))
    }
}
