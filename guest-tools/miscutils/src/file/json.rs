//! Recognising JSON.

const MAX_DEPTH: usize = 500;

/// What follows the JSON value that `text` starts with, if it does.
pub fn skip_value(text: &[u8]) -> Option<&[u8]> {
    skip_nested(text, 0)
}

fn skip_nested(text: &[u8], depth: usize) -> Option<&[u8]> {
    let text = text.trim_ascii_start();
    let close = match text.first()? {
        _ if depth == MAX_DEPTH => return None,
        b'[' => b"]",
        b'{' => b"}",
        b'"' => return skip_string(text),
        _ => return skip_scalar(text),
    };
    let mut rest = text[1..].trim_ascii_start();
    if let Some(after) = rest.strip_prefix(close) {
        return Some(after);
    }
    loop {
        if close == b"}" {
            rest = skip_string(rest.trim_ascii_start())?
                .trim_ascii_start()
                .strip_prefix(b":")?;
        }
        rest = skip_nested(rest, depth + 1)?.trim_ascii_start();
        match rest.strip_prefix(b",") {
            Some(after) => rest = after,
            None => return rest.strip_prefix(close),
        }
    }
}

fn skip_string(text: &[u8]) -> Option<&[u8]> {
    let mut rest = text.strip_prefix(b"\"")?;
    loop {
        rest = match rest {
            [b'"', after @ ..] => return Some(after),
            [b'\\', b'u', after @ ..] if after.get(..4)?.iter().all(u8::is_ascii_hexdigit) => after,
            [b'\\', escaped, after @ ..] if b"\"\\/bfnrt".contains(escaped) => after,
            [] | [b'\\' | ..b' ', ..] => return None,
            [_, after @ ..] => after,
        };
    }
}

fn skip_scalar(text: &[u8]) -> Option<&[u8]> {
    let length = text
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
        .count();
    let word = str::from_utf8(&text[..length]).ok()?;
    let is_digit = |character: char| character.is_ascii_digit();
    let is_number = word.strip_prefix('-').unwrap_or(word).starts_with(is_digit)
        && word.ends_with(is_digit)
        && word.parse::<f64>().is_ok();
    (is_number || matches!(word, "true" | "false" | "null")).then_some(&text[length..])
}
