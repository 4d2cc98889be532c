//! The formats of GNU's `date`, with their flags and widths.

use jiff::tz::TimeZone;
use tapebox_sys::Time;
use tapebox_toolkit::{Failure, take_number, take_while};

use crate::calendar::{HOUR, Local, MINUTE, MONTHS, WEEKDAYS};

const WIDEST: u64 = 1 << 20;

/// `time` as `date +FORMAT` writes it in `zone`.
pub fn format_date(time: Time, zone: &TimeZone, format: &[u8]) -> Result<Vec<u8>, Failure> {
    let local = Local::at(time.seconds, zone)
        .ok_or_else(|| Failure::new(format_args!("time ‘{}’ is out of range", time.seconds)))?;
    let nanoseconds = time.nanoseconds;
    Moment { local, nanoseconds }.format(format, None)
}

struct Moment {
    local: Local,
    nanoseconds: u32,
}

/// What stands between `%` and a letter.
#[derive(Clone, Copy, Default)]
struct Style {
    /// One of `_-0+`.
    pad: Option<u8>,
    upper: bool,
    other_case: bool,
    width: Option<usize>,
    /// `E` or `O`, which change nothing in the C locale.
    modifier: Option<u8>,
    colons: usize,
}

impl Style {
    fn take(rest: &mut &[u8]) -> Result<Self, Failure> {
        let flags = take_while(rest, |flag| b"_-0+^#".contains(flag));
        let width = take_number(rest);
        if width > Some(WIDEST) {
            return Err(Failure::unsupported(format_args!("a width above {WIDEST}")));
        }
        let modifier = rest.first().copied().filter(|byte| b"EO".contains(byte));
        *rest = &rest[usize::from(modifier.is_some())..];
        let colons = match rest {
            [b':', b'z', ..] => 1,
            [b':', b':', b'z', ..] => 2,
            [b':', b':', b':', b'z', ..] => 3,
            _ => 0,
        };
        *rest = &rest[colons..];
        Ok(Self {
            pad: flags.iter().copied().rfind(|flag| !b"^#".contains(flag)),
            upper: flags.contains(&b'^'),
            other_case: flags.contains(&b'#'),
            width: width.map(|width| width as usize),
            modifier,
            colons,
        })
    }

    fn allows(self, letter: u8) -> bool {
        match self.modifier {
            Some(b'E') => b"cnpqrstuxyzCPRTXYZ".contains(&letter),
            Some(_) => !b"acqxADFXY".contains(&letter),
            None => true,
        }
    }

    fn text(self, text: impl AsRef<[u8]>) -> Vec<u8> {
        let missing = self.width.unwrap_or(0).saturating_sub(text.as_ref().len());
        let mut padded = match self.pad {
            Some(b'-') => Vec::new(),
            Some(b'0' | b'+') => vec![b'0'; missing],
            _ => vec![b' '; missing],
        };
        padded.extend(text.as_ref());
        if self.upper {
            padded.make_ascii_uppercase();
        }
        padded
    }

    fn name(mut self, name: &str) -> Vec<u8> {
        self.upper |= self.other_case;
        self.text(name)
    }

    fn capitals(self, name: &str, lower: bool) -> Vec<u8> {
        match lower || self.other_case {
            true => self.text(name).to_ascii_lowercase(),
            false => self.text(name),
        }
    }

    fn signed(mut self, width: usize, sign: &str, digits: &str) -> Vec<u8> {
        let width = *self.width.get_or_insert(width);
        if *self.pad.get_or_insert(b'0') == b'_' {
            return self.text([sign, digits].concat());
        }
        self.width = Some(width.saturating_sub(sign.len()));
        [sign.as_bytes(), &self.text(digits)].concat()
    }

    fn number(self, width: usize, value: impl Into<i64>) -> Vec<u8> {
        let value = value.into();
        let sign = if value < 0 { "-" } else { "" };
        self.signed(width, sign, &value.unsigned_abs().to_string())
    }

    fn spaced(mut self, value: i8) -> Vec<u8> {
        self.pad.get_or_insert(b'_');
        self.number(2, value)
    }

    /// Under `+`, a year that is longer than usual gets that sign.
    fn year(self, width: usize, value: i64) -> Vec<u8> {
        let digits = value.to_string();
        let is_long = digits.len().max(self.width.unwrap_or(0)) > width;
        match self.pad {
            Some(b'+') if is_long && value >= 0 => self.signed(width, "+", &digits),
            _ => self.number(width, value),
        }
    }

    /// The width is the number of digits, and padding replaces the zeros at their end.
    fn fraction(self, nanoseconds: u32) -> Vec<u8> {
        let width = self.width.unwrap_or(9);
        let mut digits = format!("{nanoseconds:09}").into_bytes();
        digits.truncate(width);
        while digits.len() > 1 && digits.pop_if(|digit| *digit == b'0').is_some() {}
        match self.pad {
            Some(b'-') if self.width.is_some() => {}
            Some(b'_') => digits.resize(width, b' '),
            _ => digits.resize(width, b'0'),
        }
        digits
    }

    fn offset(self, local: &Local) -> Vec<u8> {
        let is_unknown = local.offset == 0 && local.zone_name.starts_with('-');
        let sign = if local.offset < 0 || is_unknown {
            "-"
        } else {
            "+"
        };
        let size = local.offset.abs();
        let (hours, minutes, seconds) = (size / HOUR, size % HOUR / MINUTE, size % MINUTE);
        match (self.colons, minutes, seconds) {
            (0, ..) => self.signed(5, sign, &(hours * 100 + minutes).to_string()),
            (3, 0, 0) => self.signed(3, sign, &hours.to_string()),
            (1, ..) | (3, _, 0) => self.signed(6, sign, &format!("{hours}:{minutes:02}")),
            _ => self.signed(9, sign, &format!("{hours}:{minutes:02}:{seconds:02}")),
        }
    }
}

impl Moment {
    /// `year_pad` is the padding of a directive that stands for `format`.
    fn format(&self, mut rest: &[u8], year_pad: Option<u8>) -> Result<Vec<u8>, Failure> {
        let mut text = Vec::new();
        loop {
            text.extend(take_while(&mut rest, |&byte| byte != b'%'));
            let start = rest;
            if rest.split_off_first().is_none() {
                return Ok(text);
            }
            let mut style = Style::take(&mut rest)?;
            // A percent sign after flags starts the next directive.
            let letter = match rest.starts_with(b"%") && !start.starts_with(b"%%") {
                true => None,
                false => rest.split_off_first().copied(),
            };
            if letter == Some(b'y') {
                style.pad = style.pad.or(year_pad);
            }
            let known = letter.filter(|&letter| style.allows(letter));
            let field = known.and_then(|letter| self.field(letter, style));
            text.extend(field.unwrap_or_else(|| style.text(&start[..start.len() - rest.len()])));
        }
    }

    fn field(&self, letter: u8, style: Style) -> Option<Vec<u8>> {
        let Local { year, clock, .. } = self.local;
        let weekday = self.local.weekday();
        let (day_name, month_name) = (
            WEEKDAYS[weekday as usize],
            MONTHS[clock.month() as usize - 1],
        );
        let week = |days_into_week| (i64::from(clock.day_of_year()) + 6 - days_into_week) / 7;
        let iso = clock.date().iso_week_date();
        let iso_year = year + i64::from(iso.year() - clock.year());
        let hour_of_twelve = (clock.hour() + 11) % 12 + 1;
        let half = if clock.hour() < 12 { "AM" } else { "PM" };
        let part = |format: &str, year_pad| self.format(format.as_bytes(), year_pad).ok();
        Some(match letter {
            b'%' => style.text("%"),
            b'n' => style.text("\n"),
            b't' => style.text("\t"),
            b'a' => style.name(&day_name[..3]),
            b'A' => style.name(day_name),
            b'b' | b'h' => style.name(&month_name[..3]),
            b'B' => style.name(month_name),
            b'p' | b'P' => style.capitals(half, letter == b'P'),
            b'Z' => style.capitals(&self.local.zone_name, false),
            b'z' => style.offset(&self.local),
            b'Y' => style.year(4, year),
            b'y' => style.year(2, year.abs() % 100),
            b'C' => style.year(2, year / 100),
            b'G' => style.year(4, iso_year),
            b'g' => style.year(2, iso_year.abs() % 100),
            b'q' => style.number(1, (clock.month() + 2) / 3),
            b'm' => style.number(2, clock.month()),
            b'U' => style.number(2, week(weekday)),
            b'W' => style.number(2, week((weekday + 6) % 7)),
            b'V' => style.number(2, iso.week()),
            b'j' => style.number(3, clock.day_of_year()),
            b'd' => style.number(2, clock.day()),
            b'e' => style.spaced(clock.day()),
            b'u' => style.number(1, (weekday + 6) % 7 + 1),
            b'w' => style.number(1, weekday),
            b'H' => style.number(2, clock.hour()),
            b'k' => style.spaced(clock.hour()),
            b'I' => style.number(2, hour_of_twelve),
            b'l' => style.spaced(hour_of_twelve),
            b'M' => style.number(2, clock.minute()),
            b'S' => style.number(2, clock.second()),
            b's' => style.number(1, self.local.seconds),
            b'N' => style.fraction(self.nanoseconds),
            b'c' => style.text(part("%a %b %e %H:%M:%S %-Y", None)?),
            b'D' => style.text(part("%m/%d/%y", style.pad)?),
            b'x' => style.text(part("%m/%d/%y", None)?),
            b'R' => style.text(part("%H:%M", None)?),
            b'T' | b'X' => style.text(part("%H:%M:%S", None)?),
            b'r' => style.text(part("%I:%M:%S %p", None)?),
            b'F' => {
                // The flag and the width go to the year.
                let (pad, width) = match (style.pad, style.width) {
                    (None, None) => (Some(b'+'), Some(4)),
                    (pad, width) => (pad, Some(width.unwrap_or(0).saturating_sub(6))),
                };
                let year = Style {
                    pad,
                    width,
                    ..style
                }
                .year(4, year);
                [year, part("-%m-%d", None)?].concat()
            }
            _ => return None,
        })
    }
}
