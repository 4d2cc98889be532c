//! Which lines a command applies to.

use std::cell::Cell;

use tapebox_toolkit::Failure;

use crate::script::Pattern;

pub enum Address {
    Line(u64),
    /// `first~step`.
    Every {
        first: u64,
        step: u64,
    },
    Last,
    Matching(Pattern),
    /// `+N`, as the end of a range.
    Further(u64),
    /// `~N`, as the end of a range.
    Multiple(u64),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Progress {
    #[default]
    Waiting,
    Open {
        since: u64,
    },
    Closed,
}

#[derive(Default)]
pub struct Selection {
    pub start: Option<Address>,
    pub end: Option<Address>,
    pub negated: bool,
    progress: Cell<Progress>,
}

/// What addresses ask about the present line.
pub trait Line<'a> {
    fn number(&self) -> u64;
    fn is_last(&mut self) -> Result<bool, Failure>;
    fn matches(&mut self, pattern: &'a Pattern) -> Result<bool, Failure>;
}

impl Address {
    #[inline]
    fn holds<'a>(&'a self, line: &mut impl Line<'a>, since: u64) -> Result<bool, Failure> {
        let number = line.number();
        Ok(match *self {
            Self::Line(wanted) => number == wanted,
            Self::Every { first, step } => number >= first && (number - first).is_multiple_of(step),
            Self::Last => line.is_last()?,
            Self::Matching(ref pattern) => line.matches(pattern)?,
            Self::Further(count) => number - since >= count,
            Self::Multiple(step) => step == 0 || number / step > since / step,
        })
    }
}

impl Selection {
    /// Makes ready for a first line.
    pub fn reset(&self) {
        let from_zero = matches!(self.start, Some(Address::Line(0)));
        self.progress.set(if from_zero {
            Progress::Open { since: 0 }
        } else {
            Progress::Waiting
        });
    }

    /// Whether the present line is in a range that goes on.
    pub fn is_open(&self) -> bool {
        matches!(self.progress.get(), Progress::Open { .. })
    }

    #[inline]
    pub fn selects<'a>(&'a self, line: &mut impl Line<'a>) -> Result<bool, Failure> {
        let addressed = match (&self.start, &self.end) {
            (None, _) => true,
            (Some(only), None) => only.holds(line, 0)?,
            (Some(start), Some(end)) => self.is_in_range(start, end, line)?,
        };
        Ok(addressed != self.negated)
    }

    fn is_in_range<'a>(
        &self,
        start: &'a Address,
        end: &'a Address,
        line: &mut impl Line<'a>,
    ) -> Result<bool, Failure> {
        let number = line.number();
        let (since, opens_here) = match (self.progress.get(), start) {
            (Progress::Open { since }, _) => (since, false),
            (Progress::Closed, Address::Line(_)) => return Ok(false),
            // A branch or an `n` may have taken the script past the very line.
            (_, &Address::Line(first)) if number >= first => (number, true),
            _ if start.holds(line, 0)? => (number, true),
            _ => return Ok(false),
        };
        let (closes, selected) = match *end {
            Address::Line(last) => {
                let is_start =
                    opens_here && !matches!(*start, Address::Line(first) if first != number);
                (number >= last, number <= last || is_start)
            }
            Address::Matching(_) if opens_here => (false, true),
            _ => (end.holds(line, since)?, true),
        };
        self.progress.set(if closes {
            Progress::Closed
        } else {
            Progress::Open { since }
        });
        Ok(selected)
    }
}
