//! Strings as characters: UTF-8, where a stray byte counts as one, or bytes in the C locale.

use std::sync::atomic::{AtomicBool, Ordering};

static BYTES_ONLY: AtomicBool = AtomicBool::new(false);

pub fn use_bytes() {
    BYTES_ONLY.store(true, Ordering::Relaxed);
}

pub fn are_bytes() -> bool {
    BYTES_ONLY.load(Ordering::Relaxed)
}

/// The length of the first character. It is 1 at the end, so that searches move on.
pub fn first_length(text: &[u8]) -> usize {
    let length = match text.first() {
        Some(&lead @ 0xc2..) if !are_bytes() => lead.leading_ones() as usize,
        _ => return 1,
    };
    if text
        .get(..length)
        .is_some_and(|bytes| str::from_utf8(bytes).is_ok())
    {
        length
    } else {
        1
    }
}

pub fn count(text: &[u8]) -> usize {
    if are_bytes() || text.is_ascii() {
        return text.len();
    }
    text.utf8_chunks()
        .map(|chunk| chunk.valid().chars().count() + chunk.invalid().len())
        .sum()
}

/// The length in bytes of the first `count` characters.
pub fn offset(text: &[u8], count: usize) -> usize {
    let count = count.min(text.len());
    if are_bytes() || count == text.len() || text[..count].is_ascii() {
        return count;
    }
    (0..count).fold(0, |at, _| (at + first_length(&text[at..])).min(text.len()))
}

pub fn to_lower(text: &[u8]) -> Vec<u8> {
    if are_bytes() || text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    map(text, |letter| letter.to_lowercase().next())
}

pub fn to_upper(text: &[u8]) -> Vec<u8> {
    if are_bytes() || text.is_ascii() {
        return text.to_ascii_uppercase();
    }
    // C maps one character to one, and so leaves "ß" alone.
    map(text, |letter| {
        Some(letter.to_uppercase())
            .filter(|upper| upper.len() == 1)?
            .next()
    })
}

fn map(text: &[u8], change: impl Fn(char) -> Option<char>) -> Vec<u8> {
    let mut changed = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        let valid: String = chunk
            .valid()
            .chars()
            .map(|letter| change(letter).unwrap_or(letter))
            .collect();
        changed.extend_from_slice(valid.as_bytes());
        changed.extend_from_slice(chunk.invalid());
    }
    changed
}
