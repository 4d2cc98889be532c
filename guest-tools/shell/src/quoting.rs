//! Quoting text so that the shell reads it back, and decoding backslash escapes.

use tapebox_toolkit::take_digits;

use crate::text::{Bytes, characters, first_character, push_character, show, single_byte_locale};

fn is_printable(character: &[u8]) -> bool {
    first_character(character)
        .0
        .is_some_and(|character| !character.is_control())
}

fn has_unprintable(text: &[u8]) -> bool {
    !characters(text).all(is_printable)
}

fn is_special(text: &[u8], at: usize) -> bool {
    match text[at] {
        b'#' => at == 0,
        b'~' => at == 0 || matches!(text[at - 1], b'=' | b':'),
        byte => b" \t\n'\"\\|&;()<>!{}*[?]^$`".contains(&byte),
    }
}

pub fn has_special(text: &[u8]) -> bool {
    (0..text.len()).any(|at| is_special(text, at))
}

/// `'text'`
pub fn single(text: &[u8]) -> Bytes {
    if text == b"'" {
        return b"\\'".to_vec();
    }
    let pieces: Vec<&[u8]> = text.split(|&byte| byte == b'\'').collect();
    [b"'", pieces.join(&b"'\\''"[..]).as_slice(), b"'"].concat()
}

/// `$'text'`
fn ansi(text: &[u8]) -> Bytes {
    let mut quoted = b"$'".to_vec();
    for character in characters(text) {
        match b"\x07\x08\x1b\x0c\n\r\t\x0b\\'"
            .iter()
            .position(|&byte| byte == character[0])
        {
            Some(at) => quoted.extend([b'\\', b"abEfnrtv\\'"[at]]),
            None if is_printable(character) => quoted.extend(character),
            None => quoted.extend(
                character
                    .iter()
                    .flat_map(|byte| format!("\\{byte:03o}").into_bytes()),
            ),
        }
    }
    quoted.push(b'\'');
    quoted
}

/// As `declare -p` quotes.
pub fn double(text: &[u8]) -> Bytes {
    if has_unprintable(text) {
        return ansi(text);
    }
    let mut quoted = vec![b'"'];
    push_escaped(&mut quoted, text, b"\"\\$`");
    quoted.push(b'"');
    quoted
}

/// As `${name@Q}` quotes.
pub fn always(text: &[u8]) -> Bytes {
    if has_unprintable(text) {
        ansi(text)
    } else {
        single(text)
    }
}

/// A name for a message, quoted if part of it would not show.
pub fn legible(text: &[u8]) -> String {
    if has_unprintable(text) {
        show(&ansi(text)).into()
    } else {
        show(text).into()
    }
}

/// As `set` quotes.
pub fn if_needed(text: &[u8]) -> Bytes {
    if has_special(text) || has_unprintable(text) {
        always(text)
    } else {
        text.to_vec()
    }
}

/// As `set -x` quotes.
pub fn traced(text: &[u8]) -> Bytes {
    if text.is_empty() || has_special(text) {
        single(text)
    } else {
        if_needed(text)
    }
}

/// As `printf %q` quotes.
pub fn backslashed(text: &[u8]) -> Bytes {
    if text.is_empty() || has_unprintable(text) {
        return always(text);
    }
    let mut quoted = Vec::new();
    for (at, &byte) in text.iter().enumerate() {
        if byte == b',' || is_special(text, at) {
            quoted.push(b'\\');
        }
        quoted.push(byte);
    }
    quoted
}

/// Appends `text` with a backslash before each of the `special` bytes.
pub fn push_escaped(output: &mut Bytes, text: &[u8], special: &[u8]) {
    for &byte in text {
        if special.contains(&byte) {
            output.push(b'\\');
        }
        output.push(byte);
    }
}

/// The places that take backslash escapes differ over octal numbers, quotes and `\c`.
#[derive(Clone, Copy, PartialEq)]
pub enum Escapes {
    AnsiQuotes,
    Echo,
    PrintfFormat,
    PrintfArgument,
}

/// Decodes `text` onto `output`, and returns false if `\c` cut it short.
pub fn decode(mut text: &[u8], dialect: Escapes, output: &mut Bytes) -> bool {
    while let Some(&byte) = text.split_off_first() {
        if byte != b'\\' {
            output.push(byte);
        } else if text.starts_with(b"c")
            && matches!(dialect, Escapes::Echo | Escapes::PrintfArgument)
        {
            return false;
        } else {
            decode_escape(&mut text, dialect, output);
        }
    }
    true
}

/// The value of `$'text'`, which ends at a NUL.
pub fn decode_ansi(text: &[u8]) -> Bytes {
    let mut decoded = Vec::new();
    decode(text, Escapes::AnsiQuotes, &mut decoded);
    decoded.truncate(memchr::memchr(0, &decoded).unwrap_or(decoded.len()));
    decoded
}

/// Takes one escape, whose backslash is already gone, from the front of `text`.
pub fn decode_escape(text: &mut &[u8], dialect: Escapes, output: &mut Bytes) {
    let like_c = matches!(dialect, Escapes::AnsiQuotes | Escapes::PrintfFormat);
    let whole = *text;
    let Some(&letter) = text.split_off_first() else {
        return output.push(b'\\');
    };
    if let Some(at) = b"abeEfnrtv\\".iter().position(|&known| known == letter) {
        return output.push(b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\"[at]);
    }
    match letter {
        b'\'' | b'"' | b'?' if like_c => output.push(letter),
        b'0' if !like_c => output.push(take_digits(text, 8, 3).unwrap_or(0) as u8),
        b'0'..=b'7' if dialect != Escapes::Echo => {
            *text = whole;
            output.push(take_digits(text, 8, 3).unwrap_or(0) as u8);
        }
        b'x' | b'u' | b'U' if text.first().is_some_and(u8::is_ascii_hexdigit) => match letter {
            b'x' => output.push(take_digits(text, 16, 2).unwrap_or(0) as u8),
            b'u' => push_code_point(take_digits(text, 16, 4).unwrap_or(0), output),
            _ => push_code_point(take_digits(text, 16, 8).unwrap_or(0), output),
        },
        b'c' if dialect == Escapes::AnsiQuotes && !text.is_empty() => {
            output.push(if text[0] == b'?' {
                0x7f
            } else {
                text[0] & 0x1f
            });
            *text = &text[if text.starts_with(b"\\\\") { 2 } else { 1 }..];
        }
        _ => {
            *text = whole;
            output.push(b'\\');
        }
    }
}

fn push_code_point(code: u32, output: &mut Bytes) {
    match char::from_u32(code) {
        Some(character) if character.is_ascii() || !single_byte_locale() => {
            push_character(output, character)
        }
        _ if code <= 0xffff => output.extend(format!("\\u{code:04X}").bytes()),
        _ => output.extend(format!("\\U{code:08X}").bytes()),
    }
}
