//! File names as diffs and messages show them.

const ESCAPES: [(u8, u8); 9] = [
    (7, b'a'),
    (8, b'b'),
    (b'\t', b't'),
    (b'\n', b'n'),
    (11, b'v'),
    (12, b'f'),
    (b'\r', b'r'),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

/// `name` with C's escapes.
pub fn escaped(name: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    for &byte in name {
        match ESCAPES.iter().find(|(plain, _)| *plain == byte) {
            Some(&(_, letter)) => result.extend([b'\\', letter]),
            None if (32..128).contains(&byte) => result.push(byte),
            None => result.extend(format!("\\{byte:03o}").bytes()),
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
            [b'\\', letter, ..] => (ESCAPES.iter().find(|(_, known)| *known == letter)?.0, 2),
            [byte, ..] => (byte, 1),
        };
        value.push(byte);
        rest = &rest[length..];
    }
}

/// `word` in quotes if a shell would otherwise change it.
pub fn for_shell(word: &[u8]) -> Vec<u8> {
    let special = |byte: &u8| b"\t\n\r !\"$&'()*;<=>?[\\^`|".contains(byte);
    match word {
        [] | [b'#' | b'~', ..] | b"{" | b"}" => in_shell_quotes(word),
        _ if word.iter().any(special) => in_shell_quotes(word),
        _ => word.to_vec(),
    }
}

pub fn in_shell_quotes(word: &[u8]) -> Vec<u8> {
    let plain = |byte: &u8| {
        byte.is_ascii_alphanumeric() || !byte.is_ascii() || b" '%+,-./:@]_".contains(byte)
    };
    if word.contains(&b'\'') && word.iter().all(plain) {
        return [b"\"", word, b"\""].concat();
    }
    let parts: Vec<_> = word.split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&b"'\\''"[..])[..], b"'"].concat()
}
