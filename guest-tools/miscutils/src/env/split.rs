//! The quoting of `env -S`.

use std::ffi::OsString;

use tapebox_toolkit::{Arguments, Failure, text};

use crate::Outcome;

pub fn words(mut rest: &[u8]) -> Outcome<Arguments> {
    let mut words = Arguments::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    while let Some(&byte) = rest.split_off_first() {
        let literal = match (byte, quote) {
            _ if quote == Some(byte) => {
                quote = None;
                continue;
            }
            (b'\'' | b'"', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
                continue;
            }
            (b' ' | b'\t'..=b'\r', None) => {
                words.extend(word.take());
                continue;
            }
            (b'#', None) if word.is_none() => break,
            (b'$', None | Some(b'"')) => {
                if let Some(value) = variable(&mut rest)? {
                    word.get_or_insert_default()
                        .extend(value.as_encoded_bytes());
                }
                continue;
            }
            (b'\\', Some(b'\'')) if !matches!(rest.first(), Some(b'\\' | b'\'')) => byte,
            (b'\\', _) => match (rest.split_off_first(), quote) {
                (Some(b'_'), None) => {
                    words.extend(word.take());
                    continue;
                }
                (Some(b'c'), None) => break,
                (escaped, _) => unescape(escaped.copied())?,
            },
            _ => byte,
        };
        word.get_or_insert_default().push(literal);
    }
    if quote.is_some() {
        return Err(Failure::new("no terminating quote in -S string"));
    }
    words.extend(word);
    Ok(words)
}

fn unescape(letter: Option<u8>) -> Outcome<u8> {
    Ok(
        match letter.ok_or_else(|| Failure::new("invalid backslash at end of string in -S"))? {
            same @ (b'"' | b'#' | b'$' | b'\'' | b'\\') => same,
            b'_' => b' ',
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 0x0b,
            b'c' => {
                return Err(Failure::new(
                    "'\\c' must not appear in double-quoted -S string",
                ));
            }
            other => {
                return Err(Failure::new(format_args!(
                    "invalid sequence '\\{}' in -S",
                    char::from(other)
                )));
            }
        },
    )
}

/// Reads the `{NAME}` after a `$`.
fn variable(rest: &mut &[u8]) -> Outcome<Option<OsString>> {
    let inside = rest.strip_prefix(b"{").unwrap_or_default();
    let length = inside
        .iter()
        .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        .count();
    match inside.split_at(length) {
        (name @ [first, ..], [b'}', after @ ..]) if !first.is_ascii_digit() => {
            *rest = after;
            Ok(std::env::var_os(&*text(name)))
        }
        _ => Err(Failure::new(format_args!(
            "only ${{VARNAME}} expansion is supported, error at: ${}",
            text(rest)
        ))),
    }
}
