//! hexdump's formats: units of the form `COUNT/BYTES "printf format"`.

use tapebox_toolkit::Failure;

use crate::Outcome;

const CONTROL_NAMES: [&str; 32] = [
    "nul", "soh", "stx", "etx", "eot", "enq", "ack", "bel", "bs", "ht", "lf", "vt", "ff", "cr",
    "so", "si", "dle", "dc1", "dc2", "dc3", "dc4", "nak", "syn", "etb", "can", "em", "sub", "esc",
    "fs", "gs", "rs", "us",
];

/// C's escapes, by letter and by value.
const ESCAPES: [(u8, u8); 8] = [
    (b'0', 0),
    (b'a', 7),
    (b'b', 8),
    (b't', 9),
    (b'n', 10),
    (b'v', 11),
    (b'f', 12),
    (b'r', 13),
];

const MAX_BLOCK: usize = 1 << 24;

pub struct Format(Vec<Unit>);

struct Unit {
    count: Option<usize>,
    pieces: Vec<Piece>,
}

enum Piece {
    Byte(u8),
    Conversion(Conversion),
}

struct Conversion {
    kind: Kind,
    /// How many bytes it consumes.
    size: usize,
    left: bool,
    zeros: bool,
    prefixed: bool,
    width: usize,
    precision: Option<usize>,
}

/// With `printf`'s letter for the base.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number(u8),
    Offset(u8),
    FinalOffset(u8),
    Raw,
    Escaped,
    Printable,
    Named,
}

fn take_number(rest: &mut &[u8]) -> Option<usize> {
    let length = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let number: u16 = str::from_utf8(&rest[..length]).ok()?.parse().ok()?;
    *rest = &rest[length..];
    Some(number.into())
}

fn take_byte(rest: &mut &[u8], wanted: u8) -> bool {
    rest.first() == Some(&wanted) && rest.split_off_first().is_some()
}

impl Format {
    pub fn parse(source: &str) -> Outcome<Self> {
        let bad = || Failure::new(format_args!("bad format {{{source}}}"));
        let mut units = Vec::new();
        let mut rest = source.as_bytes().trim_ascii();
        while !rest.is_empty() {
            let count = take_number(&mut rest);
            rest = rest.trim_ascii_start();
            take_byte(&mut rest, b'/');
            rest = rest.trim_ascii_start();
            let size = take_number(&mut rest);
            rest = rest
                .trim_ascii_start()
                .strip_prefix(b"\"")
                .ok_or_else(bad)?;
            let mut pieces = Vec::new();
            loop {
                pieces.push(match *rest.split_off_first().ok_or_else(bad)? {
                    b'"' => break,
                    b'\\' => {
                        let letter = *rest.split_off_first().ok_or_else(bad)?;
                        Piece::Byte(
                            ESCAPES[1..]
                                .iter()
                                .find(|escape| escape.0 == letter)
                                .map_or(letter, |escape| escape.1),
                        )
                    }
                    b'%' => Piece::Conversion(Conversion::parse(&mut rest, size)?),
                    byte => Piece::Byte(byte),
                });
            }
            let unit = Unit { count, pieces };
            if size.is_some()
                && unit
                    .conversions()
                    .filter(|conversion| conversion.size > 0)
                    .count()
                    > 1
            {
                return Err(Failure::new(
                    "byte count with multiple conversion characters",
                ));
            }
            units.push(unit);
            rest = rest.trim_ascii_start();
        }
        Some(Self(units))
            .filter(|format| format.size() <= MAX_BLOCK)
            .ok_or_else(bad)
    }

    /// How many bytes it consumes.
    pub fn size(&self) -> usize {
        self.0
            .iter()
            .map(|unit| unit.size().saturating_mul(unit.count.unwrap_or(1)))
            .fold(0, usize::saturating_add)
    }

    /// A last unit that has no count repeats to the end of the block.
    pub fn extend_to(&mut self, block_size: usize) {
        let spare = block_size - self.size();
        if let Some(last) = self.0.last_mut().filter(|last| last.count.is_none()) {
            last.count = spare.checked_div(last.size()).map(|more| more + 1);
        }
    }

    pub fn write(&self, offset: u64, block: &[u8], line: &mut Vec<u8>) {
        let mut at = 0;
        for unit in self.0.iter().take_while(|unit| !unit.is_ending()) {
            let count = unit.count.unwrap_or(1);
            for piece in (0..count).flat_map(|_| &unit.pieces) {
                match piece {
                    Piece::Byte(byte) => line.push(*byte),
                    Piece::Conversion(conversion) => {
                        conversion.write(
                            offset + at as u64,
                            block.get(at..).filter(|rest| !rest.is_empty()),
                            line,
                        );
                        at += conversion.size;
                    }
                }
            }
            if count > 1
                && matches!(unit.pieces.last(), Some(Piece::Byte(last)) if last.is_ascii_whitespace())
            {
                line.pop();
            }
        }
    }

    /// Writes what follows the data. Returns false if this format has no such unit.
    pub fn write_ending(&self, offset: u64, line: &mut Vec<u8>) -> bool {
        let ending = self.0.iter().rfind(|unit| unit.is_ending());
        for piece in ending.iter().flat_map(|unit| &unit.pieces) {
            match piece {
                Piece::Byte(byte) => line.push(*byte),
                Piece::Conversion(conversion) => conversion.write(offset, Some(&[0]), line),
            }
        }
        ending.is_some()
    }
}

impl Unit {
    fn conversions(&self) -> impl Iterator<Item = &Conversion> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Conversion(conversion) => Some(conversion),
            Piece::Byte(_) => None,
        })
    }

    fn size(&self) -> usize {
        self.conversions().map(|conversion| conversion.size).sum()
    }

    fn is_ending(&self) -> bool {
        self.conversions()
            .any(|conversion| matches!(conversion.kind, Kind::FinalOffset(_)))
    }
}

impl Conversion {
    fn parse(rest: &mut &[u8], size: Option<usize>) -> Outcome<Self> {
        let flags = rest
            .split_off(..rest.iter().take_while(|byte| b"-0#".contains(byte)).count())
            .unwrap_or_default();
        let width = take_number(rest).unwrap_or(0);
        let precision = take_byte(rest, b'.').then(|| take_number(rest).unwrap_or(0));
        let (kind, length) = match **rest {
            [base @ (b'd' | b'i' | b'u' | b'o' | b'x' | b'X'), ..] => (Kind::Number(base), 1),
            [b'_', b'a', base @ (b'd' | b'o' | b'x'), ..] => (Kind::Offset(base), 3),
            [b'_', b'A', base @ (b'd' | b'o' | b'x'), ..] => (Kind::FinalOffset(base), 3),
            [b'c', ..] => (Kind::Raw, 1),
            [b'_', b'c', ..] => (Kind::Escaped, 2),
            [b'_', b'p', ..] => (Kind::Printable, 2),
            [b'_', b'u', ..] => (Kind::Named, 2),
            _ => {
                return Err(Failure::unsupported(format_args!(
                    "the conversion %{}",
                    rest[..rest.len().min(1)].escape_ascii()
                )));
            }
        };
        let name = rest.split_off(..length).unwrap_or_default().escape_ascii();
        let size = match (kind, size) {
            (Kind::Offset(_) | Kind::FinalOffset(_), _) => 0,
            (Kind::Number(_), None) => 4,
            (Kind::Number(_), Some(size @ (1 | 2 | 4 | 8))) => size,
            (_, None | Some(1)) => 1,
            _ => {
                return Err(Failure::new(format_args!(
                    "bad byte count for conversion character {name}"
                )));
            }
        };
        let [left, zeros, prefixed] = [b'-', b'0', b'#'].map(|flag| flags.contains(&flag));
        Ok(Self {
            kind,
            size,
            left,
            zeros,
            prefixed,
            width,
            precision,
        })
    }

    /// Past the end of the data it writes blanks.
    fn write(&self, offset: u64, data: Option<&[u8]>, line: &mut Vec<u8>) {
        let start = line.len();
        if let Some(data) = data {
            let byte = data[0];
            match self.kind {
                Kind::Offset(base) | Kind::FinalOffset(base) => {
                    self.write_number(offset, base, line)
                }
                Kind::Number(base) => {
                    let value = data
                        .iter()
                        .take(self.size)
                        .rfold(0, |value, &byte| (value << 8) | u64::from(byte));
                    self.write_number(value, base, line);
                }
                Kind::Raw => line.push(byte),
                _ if (b' '..=b'~').contains(&byte) => line.push(byte),
                Kind::Printable => line.push(b'.'),
                Kind::Escaped => match ESCAPES.iter().find(|escape| escape.1 == byte) {
                    Some(escape) => line.extend([b'\\', escape.0]),
                    None => line.extend(format!("{byte:03o}").bytes()),
                },
                Kind::Named if byte > 0x7f => line.extend(format!("{byte:x}").bytes()),
                Kind::Named => line.extend(
                    CONTROL_NAMES
                        .get(usize::from(byte))
                        .unwrap_or(&"del")
                        .bytes(),
                ),
            }
        }
        let padding = self.width.saturating_sub(line.len() - start);
        line.resize(line.len() + padding, b' ');
        if !self.left {
            line[start..].rotate_right(padding);
        }
    }

    fn write_number(&self, mut value: u64, base: u8, line: &mut Vec<u8>) {
        let negative =
            matches!(base, b'd' | b'i') && self.size > 0 && value >> (8 * self.size - 1) != 0;
        if negative {
            value = value.wrapping_neg() & (u64::MAX >> (64 - 8 * self.size));
        }
        let (radix, prefix) = match base {
            b'o' => (8, "0"),
            b'x' => (16, "0x"),
            b'X' => (16, "0X"),
            _ => (10, "-"),
        };
        let prefix = if negative || (self.prefixed && radix != 10 && value != 0) {
            prefix
        } else {
            ""
        };
        let filled = if self.zeros && !self.left {
            self.width.saturating_sub(prefix.len())
        } else {
            0
        };
        let least = self.precision.unwrap_or(filled.max(1));
        line.extend(prefix.bytes());
        let start = line.len();
        let digits = if base == b'X' {
            b"0123456789ABCDEF"
        } else {
            b"0123456789abcdef"
        };
        while value > 0 || line.len() - start < least {
            line.push(digits[(value % radix) as usize]);
            value /= radix;
        }
        line[start..].reverse();
    }
}
