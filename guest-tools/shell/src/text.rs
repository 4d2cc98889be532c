//! Byte strings: their characters in the present locale, and names and numbers in them.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

pub type Bytes = Vec<u8>;

static SINGLE_BYTE_LOCALE: AtomicBool = AtomicBool::new(false);

pub fn set_single_byte_locale(single_byte: bool) {
    SINGLE_BYTE_LOCALE.store(single_byte, Ordering::Relaxed);
}

pub fn single_byte_locale() -> bool {
    SINGLE_BYTE_LOCALE.load(Ordering::Relaxed)
}

/// Bytes for a message.
pub fn show(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The first character of non-empty `text` and its length. A stray byte is no character.
#[inline]
pub fn first_character(text: &[u8]) -> (Option<char>, usize) {
    match text[0] {
        byte @ 0..0x80 => (Some(byte.into()), 1),
        _ => first_beyond_ascii(text),
    }
}

#[cold]
fn first_beyond_ascii(text: &[u8]) -> (Option<char>, usize) {
    let length = match text[0] {
        _ if single_byte_locale() => return (None, 1),
        0xc2..0xe0 => 2,
        0xe0..0xf0 => 3,
        _ => 4,
    };
    match text.get(..length).map(str::from_utf8) {
        Some(Ok(valid)) => (valid.chars().next(), length),
        _ => (None, 1),
    }
}

/// The bytes of each character.
pub fn characters(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        text.first()?;
        text.split_off(..first_character(text).1)
    })
}

pub fn character_count(text: &[u8]) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        characters(text).count()
    }
}

/// Where the character numbered `index` starts, or the end.
pub fn character_offset(text: &[u8], index: usize) -> usize {
    let bytes = index.min(text.len());
    if text[..bytes].is_ascii() {
        return bytes;
    }
    characters(text).take(index).map(<[u8]>::len).sum()
}

pub fn push_character(text: &mut Bytes, character: char) {
    text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// The other case of a letter, where that is a single character.
pub fn in_case(character: char, upper: bool) -> char {
    fn single(mut mapped: impl ExactSizeIterator<Item = char>) -> Option<char> {
        if mapped.len() == 1 {
            mapped.next()
        } else {
            None
        }
    }
    let mapped = if upper {
        single(character.to_uppercase())
    } else {
        single(character.to_lowercase())
    };
    mapped.unwrap_or(character)
}

pub fn change_case(text: &[u8], upper: bool) -> Bytes {
    let mut changed = Vec::with_capacity(text.len());
    for bytes in characters(text) {
        match first_character(bytes).0 {
            Some(character) => push_character(&mut changed, in_case(character, upper)),
            None => changed.extend_from_slice(bytes),
        }
    }
    changed
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The variable name that `text` starts with, which may be empty.
pub fn leading_name(text: &[u8]) -> &str {
    if text.first().is_some_and(u8::is_ascii_digit) {
        return "";
    }
    let length = text.iter().take_while(|&&byte| is_name_byte(byte)).count();
    str::from_utf8(&text[..length]).unwrap_or_default()
}

pub fn as_name(text: &[u8]) -> Option<&str> {
    Some(leading_name(text)).filter(|name| !name.is_empty() && name.len() == text.len())
}

/// A decimal number, with a sign and blanks around it if it likes.
/// Only blanks may follow it, so a number from a CRLF line is none.
pub fn integer(text: &[u8]) -> Option<i64> {
    let text = str::from_utf8(text.trim_ascii_start()).ok()?;
    text.trim_end_matches([' ', '\t']).parse().ok()
}

/// A number that is all digits.
pub fn digits<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    text.first().filter(|byte| byte.is_ascii_digit())?;
    str::from_utf8(text).ok()?.parse().ok()
}

pub fn decimal(number: impl itoa::Integer) -> Bytes {
    itoa::Buffer::new().format(number).as_bytes().to_vec()
}

pub fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = memchr::memchr(separator, text)?;
    Some((&text[..at], &text[at + 1..]))
}

/// How deep any tree may be. Printing and dropping one cannot fail, so the reserve of
/// [`stack_is_low`] has room for that.
pub const MOST_NESTING: u32 = 1024;

/// Whether little of the stack is left.
pub fn stack_is_low() -> bool {
    const RESERVE: usize = 448 << 10;
    tapebox_toolkit::stack_left() < RESERVE
}
