//! Sort keys: the `-k` syntax, and the part of a line that a key covers.

use super::order::{Kind, Order};

/// A place in a line, as a number of fields and then of bytes to pass over.
#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    fields: usize,
    bytes: usize,
    skips_blanks: bool,
}

/// A part of each line and the way to compare it. The default is the whole line, as bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Key {
    start: Position,
    /// `None` is the end of the line, and a `bytes` of 0 the end of the field.
    end: Option<Position>,
    pub order: Order,
}

impl Key {
    /// The key that covers the whole line, with the command line's own option letters.
    pub fn whole_line(letters: &str) -> Result<Key, String> {
        let mut key = Key::default();
        key.start.skips_blanks = key.order.apply(letters)?;
        Ok(key)
    }

    /// Parses `F[.C][LETTERS][,F[.C][LETTERS]]`. A key without letters takes `default_letters`.
    pub fn parse(text: &str, default_letters: &str) -> Result<Key, String> {
        let invalid = |why: &str| format!("{why}: invalid field specification '{text}'");
        let (start, end) = match text.split_once(',') {
            Some((start, end)) => (start, Some(end)),
            None => (text, None),
        };
        let (mut start, mut start_letters) = parse_position(start, 1).map_err(invalid)?;
        start.bytes = start
            .bytes
            .checked_sub(1)
            .ok_or_else(|| invalid("character offset is zero"))?;
        let end = end
            .map(|end| parse_position(end, 0))
            .transpose()
            .map_err(invalid)?;
        let (mut end, mut end_letters) = (end.map(|end| end.0), end.map_or("", |end| end.1));
        if start_letters.is_empty() && end_letters.is_empty() {
            (start_letters, end_letters) = (default_letters, default_letters);
        }

        let mut order = Order::default();
        start.skips_blanks = order.apply(start_letters)?;
        if let Some(end) = &mut end {
            end.skips_blanks = order.apply(end_letters)?;
        }
        Ok(Key { start, end, order })
    }

    /// Whether comparing by this key is just comparing whole lines, in either direction.
    pub fn is_plain(&self) -> bool {
        let order = Order {
            reverse: self.order.reverse,
            kind: Kind::Text,
            ..Order::default()
        };
        *self
            == Key {
                order,
                ..Key::default()
            }
    }

    /// The part of `line` that the key covers. Without a `separator`, a field starts at its blanks.
    pub fn find<'a>(&self, line: &'a [u8], separator: Option<u8>) -> &'a [u8] {
        let first = field_start(line, 0, self.start.fields, separator);
        let end = self.end.map_or(line.len(), |end| {
            let last = match end.fields.checked_sub(self.start.fields) {
                Some(more) => field_start(line, first, more, separator),
                None => field_start(line, 0, end.fields, separator),
            };
            match end.bytes {
                0 => field_end(line, last, separator),
                _ => end.offset(line, last),
            }
        });
        line.get(self.start.offset(line, first)..end)
            .unwrap_or_default()
    }
}

impl Position {
    /// Where it is in `line`, given the `offset` of its field.
    fn offset(&self, line: &[u8], mut offset: usize) -> usize {
        if self.skips_blanks {
            offset = line.len() - skip_blanks(&line[offset..]).len();
        }
        offset.saturating_add(self.bytes).min(line.len())
    }
}

/// Parses `F[.C]`, and returns the letters after it.
fn parse_position(text: &str, default_bytes: usize) -> Result<(Position, &str), &'static str> {
    let (field, rest) = parse_count(text)?;
    let fields = field.checked_sub(1).ok_or("field number is zero")?;
    let (bytes, letters) = rest
        .strip_prefix('.')
        .map_or(Ok((default_bytes, rest)), parse_count)?;
    Ok((
        Position {
            fields,
            bytes,
            skips_blanks: false,
        },
        letters,
    ))
}

fn parse_count(text: &str) -> Result<(usize, &str), &'static str> {
    match text.split_at(text.bytes().take_while(u8::is_ascii_digit).count()) {
        ("", _) => Err("a number is missing"),
        (digits, rest) => Ok((digits.parse().unwrap_or(usize::MAX), rest)),
    }
}

/// Where the field starts that is so many `fields` after the one at `offset`.
#[inline]
fn field_start(line: &[u8], mut offset: usize, fields: usize, separator: Option<u8>) -> usize {
    for _ in 0..fields {
        offset = field_end(line, offset, separator) + usize::from(separator.is_some());
        if offset >= line.len() {
            return line.len();
        }
    }
    offset
}

#[inline(always)]
fn field_end(line: &[u8], start: usize, separator: Option<u8>) -> usize {
    let (rest, length) = match separator {
        Some(separator) => (
            &line[start..],
            line[start..].iter().position(|&b| b == separator),
        ),
        None => {
            let word = skip_blanks(&line[start..]);
            (word, word.iter().position(|&byte| is_blank(byte)))
        }
    };
    line.len() - rest.len() + length.unwrap_or(rest.len())
}

/// Newlines count too, since `-z` lets lines hold them.
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

pub fn skip_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| is_blank(byte)).count()..]
}
