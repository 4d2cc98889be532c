//! C's backslash escapes.

use crate::take_digits;

/// Those of the bytes 7 to 13.
const LETTERS: &[u8] = b"abtnvfr";

/// `\n`, `\\` or `\"` for the bytes that have such an escape, and octal for the rest.
pub fn escape_byte(byte: u8) -> String {
    match byte {
        7..=13 => format!("\\{}", char::from(LETTERS[usize::from(byte - 7)])),
        b'\\' | b'"' => format!("\\{}", char::from(byte)),
        _ => format!("\\{byte:03o}"),
    }
}

/// The byte that a backslash and `letter` stand for, which may be a second backslash.
pub fn unescape_letter(letter: u8) -> Option<u8> {
    match letter {
        b'\\' => Some(letter),
        _ => (7..)
            .zip(LETTERS)
            .find_map(|(byte, &known)| (known == letter).then_some(byte)),
    }
}

/// Takes up to `limit` digits from the start of `rest`, as the byte of a numeric escape.
pub fn take_escaped_byte(rest: &mut &[u8], radix: u32, limit: usize) -> Option<u8> {
    take_digits(rest, radix, limit).map(|value| value as u8)
}
