//! File names as diffs and messages show them.

use tapebox_toolkit::{Quoting, escape_byte, text, unescape_letter};

/// `name` with C's escapes.
pub fn escaped(name: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    for &byte in name {
        if (32..128).contains(&byte) && !b"\"\\".contains(&byte) {
            result.push(byte);
        } else {
            result.extend(escape_byte(byte).bytes());
        }
    }
    result
}

/// `name` as a C string if it needs to be one in a diff's header.
pub fn for_header(name: &[u8]) -> Vec<u8> {
    let escaped = escaped(name);
    if escaped == name && !name.contains(&b' ') {
        return escaped;
    }
    [b"\"", &escaped[..], b"\""].concat()
}

/// Reads the C string that `text` starts with. Returns its value and what follows it.
pub fn parse_c_string(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut rest = text.strip_prefix(b"\"")?;
    let mut value = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] | [b'\n', ..] => return None,
            [b'"', ..] => return Some((value, &rest[1..])),
            [
                b'\\',
                high @ b'0'..=b'3',
                middle @ b'0'..=b'7',
                low @ b'0'..=b'7',
                ..,
            ] => ((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4),
            [b'\\', b'"', ..] => (b'"', 2),
            [b'\\', letter, ..] => (unescape_letter(letter)?, 2),
            [byte, ..] => (byte, 1),
        };
        value.push(byte);
        rest = &rest[length..];
    }
}

/// `word` in quotes if a shell would otherwise change it.
pub fn for_shell(word: &[u8]) -> Vec<u8> {
    Quoting::Shell.apply(&text(word), "").into_bytes()
}

pub fn in_shell_quotes(word: &[u8]) -> Vec<u8> {
    Quoting::ShellAlways.apply(&text(word), "").into_bytes()
}
