//! Characters in bytes that need not be valid UTF-8.

/// The character that `bytes` starts with, unless they are empty or start with invalid UTF-8.
#[inline]
pub fn first_char(bytes: &[u8]) -> Option<char> {
    let length = match *bytes.first()? {
        byte @ ..0x80 => return Some(byte.into()),
        lead => lead.leading_ones() as usize,
    };
    str::from_utf8(bytes.get(..length)?).ok()?.chars().next()
}

pub(crate) fn last_char(bytes: &[u8]) -> Option<char> {
    let length = 1 + bytes
        .iter()
        .rev()
        .take(4)
        .position(|&byte| !is_continuation(byte))?;
    first_char(&bytes[bytes.len() - length..]).filter(|found| found.len_utf8() == length)
}

pub(crate) fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// The character and its other cases, where those are single characters. ASCII keeps to itself.
pub(crate) fn cases(character: char) -> [char; 3] {
    let single = |mapped: &mut dyn ExactSizeIterator<Item = char>| {
        let only = if mapped.len() == 1 {
            mapped.next()
        } else {
            None
        };
        only.filter(|other| other.is_ascii() == character.is_ascii())
            .unwrap_or(character)
    };
    [
        character,
        single(&mut character.to_lowercase()),
        single(&mut character.to_uppercase()),
    ]
}
