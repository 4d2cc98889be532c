//! The format language of `stat`: `printf`'s flags, width and precision around its own letters.

use tapebox_sys::Time;
use tapebox_toolkit::{
    Failure, quote_value, take_escaped_byte, take_number, take_prefix, take_while, unescape_letter,
};

use crate::common::console::{self, Result};

/// Fields are built in memory, so their width and precision have a limit.
const WIDEST_FIELD: usize = 1 << 20;

pub enum Piece<'a> {
    Byte(u8),
    Directive(Directive<'a>),
}

/// Reads a format a piece at a time, so that what precedes a fault in it is still printed.
pub struct Pieces<'a> {
    rest: &'a [u8],
    escapes: bool,
}

impl<'a> Pieces<'a> {
    pub fn new(format: &'a str, escapes: bool) -> Self {
        Pieces {
            rest: format.as_bytes(),
            escapes,
        }
    }

    pub fn next(&mut self) -> Result<Option<Piece<'a>>> {
        Ok(Some(match self.rest.split_off_first() {
            None => return Ok(None),
            Some(b'%') => self.directive()?,
            Some(b'\\') if self.escapes => Piece::Byte(self.escape()),
            Some(&byte) => Piece::Byte(byte),
        }))
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        self.rest.split_off(..length).unwrap_or_default()
    }

    fn take_size(&mut self) -> Option<usize> {
        take_number(&mut self.rest).map(|size| size.try_into().unwrap_or(usize::MAX))
    }

    fn directive(&mut self) -> Result<Piece<'a>> {
        let start = self.rest;
        let flags = take_while(&mut self.rest, |byte| b"'-+ #0I".contains(byte));
        let width = self.take_size().unwrap_or(0);
        let has_point = take_prefix(&mut self.rest, b".");
        let precision = self.take_size();
        let name = self.take(match self.rest {
            [b'H' | b'L', b'd' | b'r', ..] => 2,
            _ => 1,
        });
        let text = &start[..start.len() - self.rest.len()];
        let shown = || quote_value(&format!("%{}", String::from_utf8_lossy(text)));
        match name {
            b"" | b"%" if text == name => Ok(Piece::Byte(b'%')),
            b"" | b"%" => Err(Failure::new(format!("{}: invalid directive", shown()))),
            _ if width.max(precision.unwrap_or(0)) > WIDEST_FIELD => {
                Err(console::unsupported(shown(), "the field is too wide"))
            }
            _ => Ok(Piece::Directive(Directive {
                name,
                flags,
                width,
                has_point,
                precision,
            })),
        }
    }

    fn escape(&mut self) -> u8 {
        if let Some(byte) = take_escaped_byte(&mut self.rest, 8, 3) {
            return byte;
        }
        let Some(&letter) = self.rest.split_off_first() else {
            console::warn("warning: backslash at end of format");
            return b'\\';
        };
        let byte = match letter {
            b'"' => Some(letter),
            b'e' => Some(0x1b),
            b'x' => take_escaped_byte(&mut self.rest, 16, 2),
            _ => unescape_letter(letter),
        };
        byte.unwrap_or_else(|| {
            console::warn(format!(
                "warning: unrecognized escape '\\{}'",
                char::from(letter)
            ));
            letter
        })
    }
}

/// A field, such as `%-10s`.
pub struct Directive<'a> {
    pub name: &'a [u8],
    flags: &'a [u8],
    width: usize,
    has_point: bool,
    /// The digits after the point.
    precision: Option<usize>,
}

impl Directive<'_> {
    pub fn text(&self, text: &str) -> Vec<u8> {
        let length = self
            .precision()
            .map_or(text.len(), |limit| limit.min(text.len()));
        self.pad_with_spaces(&text.as_bytes()[..length])
    }

    pub fn unsigned(&self, number: u64, radix: u32) -> Vec<u8> {
        let digits = self.extend_to_precision(match radix {
            8 => format!("{number:o}"),
            16 => format!("{number:x}"),
            _ => number.to_string(),
        });
        let prefix = match (self.has_flag(b'#'), radix) {
            (true, 8) if !digits.starts_with('0') => "0",
            (true, 16) if number != 0 => "0x",
            _ => "",
        };
        self.pad_number(prefix, &digits, !self.has_point)
    }

    /// A number that takes a sign when the flags ask for one.
    pub fn signed(&self, number: u64) -> Vec<u8> {
        self.pad_number(
            self.plus_sign(),
            &self.extend_to_precision(number.to_string()),
            !self.has_point,
        )
    }

    /// Seconds since 1970. The precision is the number of decimals, nine for a point alone.
    pub fn seconds(&self, time: Time) -> Vec<u8> {
        const BILLION: u128 = 1_000_000_000;
        let sign = if time.seconds < 0 {
            "-"
        } else {
            self.plus_sign()
        };
        let digits = match self.precision.unwrap_or(if self.has_point { 9 } else { 0 }) {
            0 => time.seconds.unsigned_abs().to_string(),
            decimals => {
                let nanoseconds =
                    i128::from(time.seconds) * BILLION.cast_signed() + i128::from(time.nanoseconds);
                let (whole, part) = (
                    nanoseconds.unsigned_abs() / BILLION,
                    nanoseconds.unsigned_abs() % BILLION,
                );
                let fraction = format!("{part:09}") + &"0".repeat(decimals);
                format!("{whole}.{}", &fraction[..decimals])
            }
        };
        self.pad_number(sign, &digits, true)
    }

    fn has_flag(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn precision(&self) -> Option<usize> {
        self.has_point.then(|| self.precision.unwrap_or(0))
    }

    fn plus_sign(&self) -> &'static str {
        match (self.has_flag(b'+'), self.has_flag(b' ')) {
            (true, _) => "+",
            (_, true) => " ",
            _ => "",
        }
    }

    fn extend_to_precision(&self, digits: String) -> String {
        let digits = digits.trim_start_matches('0');
        "0".repeat(self.precision().unwrap_or(1).saturating_sub(digits.len())) + digits
    }

    fn pad_number(&self, prefix: &str, digits: &str, zeros_allowed: bool) -> Vec<u8> {
        let use_zeros = zeros_allowed && self.has_flag(b'0') && !self.has_flag(b'-');
        let zeros = if use_zeros {
            self.width.saturating_sub(prefix.len() + digits.len())
        } else {
            0
        };
        self.pad_with_spaces(format!("{prefix}{}{digits}", "0".repeat(zeros)).as_bytes())
    }

    fn pad_with_spaces(&self, text: &[u8]) -> Vec<u8> {
        let spaces = &vec![b' '; self.width.saturating_sub(text.len())][..];
        if self.has_flag(b'-') {
            [text, spaces].concat()
        } else {
            [spaces, text].concat()
        }
    }
}
