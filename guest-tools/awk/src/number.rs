//! Reads numbers from text.

use tapebox_toolkit::is_space;

fn trim(text: &[u8]) -> &[u8] {
    let start = text.iter().take_while(|&&byte| is_space(byte)).count();
    let end = text.len()
        - text[start..]
            .iter()
            .rev()
            .take_while(|&&byte| is_space(byte))
            .count();
    &text[start..end]
}

/// The number that `text` starts with, or 0.
pub fn leading(text: &[u8]) -> f64 {
    let text = trim(text);
    match decimal_prefix(text) {
        (_, 0) => named(text).unwrap_or(0.0),
        (number, _) => number,
    }
}

/// The number that is all of `text`, apart from spaces.
pub fn whole(text: &[u8]) -> Option<f64> {
    let text = trim(text);
    match decimal_prefix(text) {
        (_, 0) => named(text),
        (number, length) => (length == text.len()).then_some(number),
    }
}

/// Infinity and NaN count only with a sign, so that words such as "nancy" stay words.
fn named(text: &[u8]) -> Option<f64> {
    let (sign, name) = match text {
        [b'+', name @ ..] => (1.0, name),
        [b'-', name @ ..] => (-1.0, name),
        _ => return None,
    };
    let known = [(b"inf", f64::INFINITY), (b"nan", f64::NAN)];
    let (_, number) = known
        .iter()
        .find(|(known, _)| name.eq_ignore_ascii_case(*known))?;
    Some(number.copysign(sign))
}

/// A decimal number and its length, which is 0 if there is none.
fn decimal_prefix(text: &[u8]) -> (f64, usize) {
    /// An `f64` holds any integer of this many digits.
    const EXACT_DIGITS: usize = 15;
    let mut at = usize::from(matches!(text, [b'+' | b'-', ..]));
    let (mut mantissa, mut digits, mut scale) = (0u64, 0, 1.0);
    let mut in_fraction = false;
    loop {
        match text.get(at) {
            Some(digit @ b'0'..=b'9') => {
                mantissa = mantissa
                    .wrapping_mul(10)
                    .wrapping_add((digit - b'0').into());
                digits += 1;
                if in_fraction {
                    scale *= 10.0;
                }
            }
            Some(b'.') if !in_fraction => in_fraction = true,
            _ => break,
        }
        at += 1;
    }
    if digits == 0 {
        return (0.0, 0);
    }
    let exponent = exponent_length(&text[at..]);
    if exponent == 0 && digits <= EXACT_DIGITS {
        let magnitude = mantissa as i64 as f64 / scale;
        return (
            if text[0] == b'-' {
                -magnitude
            } else {
                magnitude
            },
            at,
        );
    }
    let written = str::from_utf8(&text[..at + exponent]).unwrap_or_default();
    (written.parse().unwrap_or(0.0), written.len())
}

fn exponent_length(text: &[u8]) -> usize {
    let start = match text {
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
        [b'e' | b'E', b'0'..=b'9', ..] => 1,
        _ => return 0,
    };
    start
        + text[start..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count()
}

/// A number as programs write it, which may be octal or hexadecimal, and its length.
pub fn literal_prefix(text: &[u8]) -> (f64, usize) {
    let in_radix = |start: usize, radix: u32| {
        let digits = text[start..]
            .iter()
            .map_while(|&byte| char::from(byte).to_digit(radix));
        digits.fold((0.0, start), |(value, end), digit| {
            (value * f64::from(radix) + f64::from(digit), end + 1)
        })
    };
    let decimal = decimal_prefix(text);
    match text {
        [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => in_radix(2, 16),
        [b'0', ..] if in_radix(0, 8).1 == decimal.1 => in_radix(0, 8),
        _ => decimal,
    }
}
