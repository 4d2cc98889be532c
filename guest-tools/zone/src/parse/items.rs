//! GNU's grammar of dates: items in any order, each as long as it can be.

use super::tokens::Token::{
    Ago, DayShift, Decimal, Dst, LocalZone, Mark, Meridian, Month, Ordinal, Signed, SummerZone,
    Unsigned, Weekday, Zone,
};
use super::tokens::{NANOSECONDS, Number, Token, Unit};
use crate::calendar::{DAY, HOUR, MINUTE};

/// What a date says. Only relative items may come twice.
#[derive(Default)]
pub struct Items {
    pub year: Option<i64>,
    pub month_and_day: Option<(i64, i64)>,
    /// Nanoseconds since midnight.
    pub time: Option<i128>,
    /// Which one from today on, and the day from 0 for Sunday.
    pub weekday: Option<(i64, i64)>,
    pub zone: Option<NamedZone>,
    pub shift: Option<Shift>,
}

#[derive(Clone, Copy)]
pub enum NamedZone {
    Offset(i64),
    Local { summer: Option<bool> },
}

/// The sum of the relative items.
#[derive(Clone, Copy, Default)]
pub struct Shift {
    pub months: i64,
    pub days: i64,
    pub nanoseconds: i128,
}

type Tokens<'a> = &'a [Token];

fn set_once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.replace(value).is_none().then_some(())
}

impl Items {
    pub fn read(mut rest: Tokens) -> Option<Self> {
        let mut items = Self::default();
        while !rest.is_empty() {
            rest = items.item(rest)?;
        }
        Some(items)
    }

    /// Takes one item. This and the functions below return what follows.
    fn item<'a>(&mut self, tokens: Tokens<'a>) -> Option<Tokens<'a>> {
        match *tokens {
            [Unsigned(number), ref rest @ ..] => self.after_number(number, rest),
            [Month(month), Signed(day), Signed(year), ref rest @ ..] => {
                self.set_date(Some(undashed(year)), month, -day.value())?;
                Some(rest)
            }
            [Month(month), Unsigned(day), ref rest @ ..] => match *rest {
                [Mark(b','), Unsigned(year), ref rest @ ..] => {
                    self.set_date(Some(year), month, day.size).map(|()| rest)
                }
                _ => self.set_date(None, month, day.size).map(|()| rest),
            },
            [Weekday(day), Mark(b','), ref rest @ ..] | [Weekday(day), ref rest @ ..] => {
                set_once(&mut self.weekday, (0, day)).map(|()| rest)
            }
            [Ordinal(which), Weekday(day), ref rest @ ..] => {
                set_once(&mut self.weekday, (which, day)).map(|()| rest)
            }
            [Signed(which), Weekday(day), ref rest @ ..] => {
                set_once(&mut self.weekday, (which.value(), day)).map(|()| rest)
            }
            [Ordinal(count), Token::Unit(unit), ref rest @ ..] => self.relative(count, unit, rest),
            [Signed(count), Token::Unit(unit), ref rest @ ..] => {
                self.relative(count.value(), unit, rest)
            }
            [Token::Unit(unit), ref rest @ ..] => self.relative(1, unit, rest),
            [
                Decimal { value, .. },
                Token::Unit(Unit::Seconds(1)),
                ref rest @ ..,
            ] => {
                let (sign, rest) = direction(rest);
                self.add_time(value * i128::from(sign)).map(|()| rest)
            }
            [DayShift(days), ref rest @ ..] => self.add(days, Unit::Days(1)).map(|()| rest),
            _ => self.zone_item(tokens),
        }
    }

    fn zone_item<'a>(&mut self, tokens: Tokens<'a>) -> Option<Tokens<'a>> {
        let local = |summer| NamedZone::Local { summer };
        let (zone, rest) = match *tokens {
            [LocalZone(_), Dst, ref rest @ ..] => (local(Some(true)), rest),
            [LocalZone(summer), ref rest @ ..] => (local(summer), rest),
            [Zone(offset), Dst, ref rest @ ..] => (NamedZone::Offset(offset + HOUR), rest),
            [
                Zone(offset),
                Signed(count),
                Token::Unit(unit),
                ref rest @ ..,
            ] => {
                self.add(count.value(), unit)?;
                (NamedZone::Offset(offset), rest)
            }
            [Zone(base), Signed(hours), ref rest @ ..] => {
                let (offset, rest) = offset(hours, rest)?;
                (NamedZone::Offset(base + offset), rest)
            }
            [Zone(offset) | SummerZone(offset), ref rest @ ..] => (NamedZone::Offset(offset), rest),
            [Mark(b'T'), ref rest @ ..] => (NamedZone::Offset(-7 * HOUR), rest),
            _ => return None,
        };
        set_once(&mut self.zone, zone).map(|()| rest)
    }

    fn after_number<'a>(&mut self, first: Number, tokens: Tokens<'a>) -> Option<Tokens<'a>> {
        match *tokens {
            [Mark(b'/'), Unsigned(second), ref rest @ ..] => match *rest {
                [Mark(b'/'), Unsigned(third), ref rest @ ..] => match first.digits {
                    4.. => self.set_date(Some(first), second.size, third.size),
                    _ => self.set_date(Some(third), first.size, second.size),
                }
                .map(|()| rest),
                _ => self.set_date(None, first.size, second.size).map(|()| rest),
            },
            [Signed(month), Signed(day), ref rest @ ..] => {
                self.set_date(Some(first), -month.value(), -day.value())?;
                match *rest {
                    [Mark(b'T'), Unsigned(hour), ref rest @ ..] => self.time(hour, rest, false),
                    [Mark(b'T'), ..] => None,
                    _ => Some(rest),
                }
            }
            [Month(month), ref rest @ ..] => {
                let (year, rest) = match *rest {
                    [Unsigned(year), ref rest @ ..] => (Some(year), rest),
                    // GNU would take the `+1` of `15 May +1 day` for a year.
                    [Signed(Number { digits: ..4, .. }), Token::Unit(_), ..] => (None, rest),
                    [Signed(year), ref rest @ ..] => (Some(undashed(year)), rest),
                    _ => (None, rest),
                };
                self.set_date(year, month, first.size).map(|()| rest)
            }
            [Weekday(day), ref rest @ ..] => {
                set_once(&mut self.weekday, (first.size, day)).map(|()| rest)
            }
            [Token::Unit(unit), ref rest @ ..] => self.relative(first.size, unit, rest),
            [Signed(count), Token::Unit(unit), ref rest @ ..] => {
                self.bare_number(first)?;
                self.add(count.value(), unit).map(|()| rest)
            }
            [Mark(b':') | Meridian(_) | Signed(_), ..] => self.time(first, tokens, true),
            _ => self.bare_number(first).map(|()| tokens),
        }
    }

    /// What follows an hour. A signed number after the time is its zone.
    fn time<'a>(
        &mut self,
        hour: Number,
        tokens: Tokens<'a>,
        takes_meridian: bool,
    ) -> Option<Tokens<'a>> {
        let (minute, nanoseconds, rest) = match *tokens {
            [Mark(b':'), Unsigned(minute), ref rest @ ..] => match *rest {
                [Mark(b':'), Unsigned(second), ref rest @ ..] => {
                    (minute.size, i128::from(second.size) * NANOSECONDS, rest)
                }
                [Mark(b':'), Decimal { value, is_signed }, ref rest @ ..] if !is_signed => {
                    (minute.size, value, rest)
                }
                _ => (minute.size, 0, rest),
            },
            [Meridian(_) | Signed(_), ..] => (0, 0, tokens),
            _ => return None,
        };
        let (hour, rest) = match *rest {
            [Meridian(start), ref rest @ ..] if takes_meridian && matches!(hour.size, 1..=12) => {
                (start + hour.size % 12, rest)
            }
            // GNU would take the `+1` of `10:00 +1 hour` for a zone too.
            [Signed(_), Token::Unit(_), ..] => (hour.size, rest),
            [Signed(hours), ref rest @ ..] => {
                let (offset, rest) = offset(hours, rest)?;
                set_once(&mut self.zone, NamedZone::Offset(offset))?;
                (hour.size, rest)
            }
            _ => (hour.size, rest),
        };
        self.set_time(hour, minute, nanoseconds).map(|()| rest)
    }

    /// A year after a date that has none, else `YYYYMMDD`, `HHMM` or `HH`.
    fn bare_number(&mut self, number: Number) -> Option<()> {
        let Number { size, digits, .. } = number;
        let lacks_year = self.month_and_day.is_some() && self.year.is_none();
        if lacks_year && self.shift.is_none() && (self.time.is_some() || digits > 2) {
            return set_once(&mut self.year, full_year(number)?);
        }
        match digits {
            ..=2 => self.set_time(size, 0, 0),
            3..=4 => self.set_time(size / 100, size % 100, 0),
            _ => {
                let year = Number {
                    size: size / 10_000,
                    digits: digits - 4,
                    ..number
                };
                self.set_date(Some(year), size / 100 % 100, size % 100)
            }
        }
    }

    fn set_date(&mut self, year: Option<Number>, month: i64, day: i64) -> Option<()> {
        if let Some(year) = year {
            self.year = Some(full_year(year)?);
        }
        set_once(&mut self.month_and_day, (month, day))
    }

    fn set_time(&mut self, hour: i64, minute: i64, nanoseconds: i128) -> Option<()> {
        if hour >= 24 || minute >= 60 || nanoseconds >= 60 * NANOSECONDS {
            return None;
        }
        let whole = i128::from(hour * HOUR + minute * MINUTE);
        set_once(&mut self.time, whole * NANOSECONDS + nanoseconds)
    }

    fn relative<'a>(&mut self, count: i64, unit: Unit, rest: Tokens<'a>) -> Option<Tokens<'a>> {
        let (sign, rest) = direction(rest);
        self.add(count * sign, unit).map(|()| rest)
    }

    fn add(&mut self, count: i64, unit: Unit) -> Option<()> {
        let shift = self.shift.get_or_insert_default();
        let (sum, size) = match unit {
            Unit::Months(size) => (&mut shift.months, size),
            Unit::Days(size) => (&mut shift.days, size),
            Unit::Seconds(size) => {
                return self.add_time(i128::from(count.checked_mul(size)?) * NANOSECONDS);
            }
        };
        *sum = sum.checked_add(count.checked_mul(size)?)?;
        Some(())
    }

    fn add_time(&mut self, nanoseconds: i128) -> Option<()> {
        let shift = self.shift.get_or_insert_default();
        shift.nanoseconds = shift.nanoseconds.checked_add(nanoseconds)?;
        Some(())
    }
}

/// `ago` turns only the item before it.
fn direction(tokens: Tokens<'_>) -> (i64, Tokens<'_>) {
    match *tokens {
        [Ago(sign), ref rest @ ..] => (sign, rest),
        _ => (1, tokens),
    }
}

/// The seconds in `+HH`, `+HHMM` or `+HH:MM`.
fn offset(first: Number, tokens: Tokens<'_>) -> Option<(i64, Tokens<'_>)> {
    let (hours, minutes, rest) = match *tokens {
        [Mark(b':'), Unsigned(minutes), ref rest @ ..] => (first.size, minutes.size, rest),
        _ if first.digits <= 2 => (first.size, 0, tokens),
        _ => (first.size / 100, first.size % 100, tokens),
    };
    let size = (hours.checked_mul(HOUR)?).checked_add(minutes.checked_mul(MINUTE)?)?;
    (size <= DAY).then_some((Number { size, ..first }.value(), rest))
}

/// In `17-Jun-1992` the sign of the year is a dash.
fn undashed(year: Number) -> Number {
    Number {
        is_negative: !year.is_negative,
        ..year
    }
}

fn full_year(year: Number) -> Option<i64> {
    match (year.digits, year.size) {
        _ if year.is_negative => None,
        (2, size @ ..69) => Some(2000 + size),
        (2, size) => Some(1900 + size),
        (_, size) => Some(size),
    }
}
