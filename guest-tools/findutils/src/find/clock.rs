//! The present time and the time zone, fetched only if an expression needs them.

use std::cell::OnceCell;

use tapebox_sys::{Status, Time};
use tapebox_zone::{format_time, parse_date, whole_seconds};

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
        since_1970(match self {
            Self::Accessed => status.accessed,
            Self::Changed => status.changed,
            Self::Modified => status.modified,
        })
    }
}

fn since_1970(time: Time) -> Nanoseconds {
    Nanoseconds::from(time.seconds) * SECOND + Nanoseconds::from(time.nanoseconds)
}

#[derive(Default)]
pub struct Clock {
    now: OnceCell<Time>,
}

impl Clock {
    fn time(&self) -> Time {
        *self.now.get_or_init(tapebox_zone::now)
    }

    pub fn now(&self) -> Nanoseconds {
        since_1970(self.time())
    }

    pub fn start_of_today(&self) -> Nanoseconds {
        self.parse(b"").unwrap_or(self.now())
    }

    /// Reads a date as `date -d` does.
    pub fn parse(&self, date: &[u8]) -> Option<Nanoseconds> {
        parse_date(date, self.time(), &tapebox_zone::local()).map(since_1970)
    }

    /// `strftime` of the whole seconds, or their number for a moment beyond the calendar.
    pub fn format(&self, moment: Nanoseconds, format: &str) -> String {
        let time = whole_seconds(moment.div_euclid(SECOND) as i64);
        format_time(time, &tapebox_zone::local(), format)
    }
}
