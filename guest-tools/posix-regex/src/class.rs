//! Sets of characters: a table for single bytes, and rules for the rest, applied when one is met.

use std::ops::Range;
use std::rc::Rc;

use crate::text::{cases, first_char};

/// A `[:name:]`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Named {
    Alnum,
    Alpha,
    Blank,
    Cntrl,
    Digit,
    Graph,
    Lower,
    Print,
    Punct,
    Space,
    Upper,
    Word,
    Xdigit,
}

impl Named {
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"alnum" => Self::Alnum,
            b"alpha" => Self::Alpha,
            b"blank" => Self::Blank,
            b"cntrl" => Self::Cntrl,
            b"digit" => Self::Digit,
            b"graph" => Self::Graph,
            b"lower" => Self::Lower,
            b"print" => Self::Print,
            b"punct" => Self::Punct,
            b"space" => Self::Space,
            b"upper" => Self::Upper,
            b"xdigit" => Self::Xdigit,
            _ => return None,
        })
    }

    /// Follows glibc's C.UTF-8, where other scripts' digits are letters and no-break spaces are
    /// punctuation.
    pub fn contains(self, c: char) -> bool {
        let is_separator = matches!(c, '\u{2028}' | '\u{2029}');
        match self {
            Self::Alnum => c.is_ascii_digit() || Self::Alpha.contains(c),
            Self::Alpha => {
                let may_be_digit = matches!(c, '\u{660}'..'\u{2000}' | '\u{a000}'..);
                c.is_alphabetic() || (may_be_digit && c.is_numeric())
            }
            Self::Blank => Self::Space.contains(c) && !matches!(c, '\n'..='\r') && !is_separator,
            Self::Cntrl => c.is_control() || is_separator,
            Self::Digit => c.is_ascii_digit(),
            Self::Graph => Self::Print.contains(c) && !Self::Space.contains(c),
            Self::Lower => c.is_lowercase(),
            Self::Print => !Self::Cntrl.contains(c),
            Self::Punct => Self::Graph.contains(c) && !Self::Alnum.contains(c),
            Self::Space => {
                c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
            }
            Self::Upper => c.is_uppercase(),
            Self::Word => c == '_' || Self::Alnum.contains(c),
            Self::Xdigit => c.is_ascii_hexdigit(),
        }
    }
}

/// A class as it was written. In the C locale, byte N stands as character N.
#[derive(Default)]
pub(crate) struct Members {
    pub ranges: Vec<(char, char)>,
    /// Ranges that `ignore_case` does not widen.
    pub exact: Vec<(char, char)>,
    pub named: Vec<Named>,
    pub negated: bool,
    pub ignore_case: bool,
}

/// How many of the characters of several bytes a class holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wide {
    None,
    Some,
    All,
}

pub(crate) struct Class {
    /// Which characters of one byte it holds.
    pub bytes: [bool; 256],
    pub wide: Wide,
    members: Members,
}

impl Class {
    pub fn new(members: Members, utf8: bool) -> Rc<Self> {
        let limit = if utf8 { 0x80 } else { 0x100 };
        let mut bytes = [false; 256];
        let span =
            |&(low, high): &(char, char)| limit.min(low as usize)..limit.min(high as usize + 1);
        (members.ranges.iter()).for_each(|range| bytes[span(range)].fill(true));
        for named in &members.named {
            (0..0x80u8).for_each(|byte| bytes[usize::from(byte)] |= named.contains(byte.into()));
        }
        if members.ignore_case {
            for (upper, lower) in (0x41..=0x5a).zip(0x61..) {
                bytes[upper] |= bytes[lower];
                bytes[lower] = bytes[upper];
            }
        }
        (members.exact.iter()).for_each(|range| bytes[span(range)].fill(true));
        bytes[..limit]
            .iter_mut()
            .for_each(|held| *held ^= members.negated);
        let is_ascii = (members.ranges.iter().chain(&members.exact))
            .all(|(_, high)| high.is_ascii())
            && members
                .named
                .iter()
                .all(|named| matches!(named, Named::Digit | Named::Xdigit));
        let wide = match (utf8, is_ascii, members.negated) {
            (true, false, _) => Wide::Some,
            (true, true, true) => Wide::All,
            _ => Wide::None,
        };
        Rc::new(Self {
            bytes,
            wide,
            members,
        })
    }

    pub fn all_but(ranges: Vec<(char, char)>, utf8: bool) -> Rc<Self> {
        Self::new(
            Members {
                ranges,
                negated: true,
                ..Members::default()
            },
            utf8,
        )
    }

    /// Where the character at `at` ends, if the class holds it.
    #[inline(always)]
    pub fn step(&self, text: &[u8], at: usize) -> Option<usize> {
        let byte = *text.get(at)?;
        if self.bytes[usize::from(byte)] {
            Some(at + 1)
        } else if byte.is_ascii() || self.wide == Wide::None {
            None
        } else {
            self.step_wide(text, at)
        }
    }

    #[inline(never)]
    fn step_wide(&self, text: &[u8], at: usize) -> Option<usize> {
        first_char(&text[at..])
            .filter(|&c| self.holds_wide(c))
            .map(|c| at + c.len_utf8())
    }

    /// The first character that it holds, and with `repeats` those that follow too.
    pub fn find(&self, text: &[u8], from: usize, repeats: bool) -> Option<Range<usize>> {
        let mut found = (from..text.len()).find_map(|at| Some(at..self.step(text, at)?))?;
        while repeats && let Some(further) = self.step(text, found.end) {
            found.end = further;
        }
        Some(found)
    }

    fn holds_wide(&self, character: char) -> bool {
        let Members {
            ranges,
            exact,
            named,
            negated,
            ignore_case,
        } = &self.members;
        let covers = |ranges: &[(char, char)], c| {
            ranges.iter().any(|&(low, high)| (low..=high).contains(&c))
        };
        let listed = |c: char| covers(ranges, c) || named.iter().any(|named| named.contains(c));
        *negated
            != (listed(character)
                || covers(exact, character)
                || (*ignore_case && cases(character).into_iter().any(listed)))
    }
}
