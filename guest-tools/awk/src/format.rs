//! `printf`, and numbers as text.

use std::io::Write;

use crate::characters;
use crate::value::Value;

pub const DEFAULT_NUMBER_FORMAT: &[u8] = b"%.6g";
/// No `f64` has more decimal places than this.
const MOST_PLACES: usize = 1100;
const WIDEST: usize = 1 << 29;
const TWO_TO_THE_63: f64 = (1u64 << 63) as f64;

pub fn push_integer(out: &mut Vec<u8>, integer: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
}

/// Integers come out whole, and other numbers by `number_format`.
pub fn push_number(out: &mut Vec<u8>, number: f64, number_format: &[u8]) {
    if number.trunc() == number && number.abs() < TWO_TO_THE_63 {
        return push_integer(out, number as i64);
    }
    let is_whole = number.trunc() == number || number.is_nan();
    let format = if is_whole { b"%d" } else { number_format };
    let arguments = [Value::Number(number)];
    if printf(out, format, &arguments, DEFAULT_NUMBER_FORMAT).is_err() {
        push_number(out, number, DEFAULT_NUMBER_FORMAT);
    }
}

#[derive(Default)]
struct Directive {
    left: bool,
    zeros: bool,
    alternate: bool,
    /// What stands before a positive number.
    plus: &'static [u8],
    width: usize,
    precision: Option<usize>,
}

struct Reader<'a> {
    format: &'a [u8],
    at: usize,
    arguments: &'a [Value],
    taken: usize,
}

pub fn printf(
    out: &mut Vec<u8>,
    format: &[u8],
    arguments: &[Value],
    number_format: &[u8],
) -> Result<(), String> {
    let mut reader = Reader {
        format,
        at: 0,
        arguments,
        taken: 0,
    };
    while let Some(byte) = reader.byte_if(|_| true) {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let start = reader.at - 1;
        let position = reader.position();
        let directive = reader.directive()?;
        match reader.byte_if(|_| true) {
            Some(b'%') => out.push(b'%'),
            Some(b'c') => directive.character(out, reader.argument(position)?),
            Some(b's') => directive.string(out, &reader.argument(position)?.text(number_format)),
            Some(b'a' | b'A') => return Err("the format %a is not supported in tapebox".into()),
            Some(letter) if b"diouxXeEfFgG".contains(&letter) => {
                directive.number(out, letter, reader.argument(position)?.number());
            }
            _ => out.extend_from_slice(&format[start..reader.at]),
        }
    }
    Ok(())
}

impl<'a> Reader<'a> {
    fn byte_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let byte = self
            .format
            .get(self.at)
            .copied()
            .filter(|&byte| wanted(byte))?;
        self.at += 1;
        Some(byte)
    }

    fn digits(&mut self) -> usize {
        let digits = std::iter::from_fn(|| self.byte_if(|byte| byte.is_ascii_digit()));
        digits.fold(0, |sum: usize, digit| {
            sum.saturating_mul(10).saturating_add((digit - b'0').into())
        })
    }

    /// The `N$` that picks an argument.
    fn position(&mut self) -> Option<usize> {
        let start = self.at;
        let position = self
            .digits()
            .checked_sub(1)
            .filter(|_| self.byte_if(|byte| byte == b'$').is_some());
        if position.is_none() {
            self.at = start;
        }
        position
    }

    fn argument(&mut self, position: Option<usize>) -> Result<&'a Value, String> {
        let index = position.unwrap_or(self.taken);
        self.taken += usize::from(position.is_none());
        self.arguments.get(index).ok_or_else(|| {
            let (format, indent) = (String::from_utf8_lossy(self.format), " ".repeat(self.at - 1));
            format!("not enough arguments to satisfy format string\n\t`{format}'\n\t{indent}^ ran out for this one")
        })
    }

    /// A width or a precision.
    fn amount(&mut self) -> Result<isize, String> {
        let amount = if self.byte_if(|byte| byte == b'*').is_some() {
            let position = self.position();
            self.argument(position)?.number() as isize
        } else {
            self.digits().try_into().unwrap_or(isize::MAX)
        };
        if amount.unsigned_abs() > WIDEST {
            return Err("width or precision is too large".into());
        }
        Ok(amount)
    }

    fn directive(&mut self) -> Result<Directive, String> {
        let mut directive = Directive::default();
        while let Some(flag) =
            self.byte_if(|byte| matches!(byte, b'-' | b'+' | b' ' | b'#' | b'0' | b'\''))
        {
            match flag {
                b'-' => directive.left = true,
                b'0' => directive.zeros = true,
                b'#' => directive.alternate = true,
                b'+' => directive.plus = b"+",
                b' ' if directive.plus.is_empty() => directive.plus = b" ",
                _ => {}
            }
        }
        let width = self.amount()?;
        directive.left |= width < 0;
        directive.width = width.unsigned_abs();
        if self.byte_if(|byte| byte == b'.').is_some() {
            directive.precision = self.amount()?.try_into().ok();
        }
        // C's size modifiers mean nothing here.
        self.byte_if(|byte| matches!(byte, b'h' | b'l' | b'L' | b'j' | b't' | b'z'));
        Ok(directive)
    }
}

impl Directive {
    fn pad(&self, out: &mut Vec<u8>, prefix: &[u8], body: &[u8], with_zeros: bool) {
        let missing = match self.width {
            0 => 0,
            width => width.saturating_sub(prefix.len() + characters::count(body)),
        };
        let (before, zeros, after) = match (self.left, with_zeros) {
            (true, _) => (0, 0, missing),
            (false, true) => (0, missing, 0),
            (false, false) => (missing, 0, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend_from_slice(prefix);
        out.resize(out.len() + zeros, b'0');
        out.extend_from_slice(body);
        out.resize(out.len() + after, b' ');
    }

    fn string(&self, out: &mut Vec<u8>, text: &[u8]) {
        let end = self
            .precision
            .map_or(text.len(), |count| characters::offset(text, count));
        self.pad(out, b"", &text[..end], false);
    }

    fn character(&self, out: &mut Vec<u8>, value: &Value) {
        let mut buffer = [0; 4];
        let text = value.stored_text();
        let bytes = match value.numeric().map(|code| code as i64 as u32) {
            None => text.get(..characters::first_length(text)).unwrap_or(b"\0"),
            Some(code) => match char::from_u32(code).filter(|_| !characters::are_bytes()) {
                Some(character) => character.encode_utf8(&mut buffer).as_bytes(),
                None => &[code as u8],
            },
        };
        self.pad(out, b"", bytes, false);
    }

    fn sign(&self, is_negative: bool) -> &'static [u8] {
        if is_negative { b"-" } else { self.plus }
    }

    fn number(&self, out: &mut Vec<u8>, letter: u8, number: f64) {
        let mut body = Vec::with_capacity(24);
        let whole = number.trunc();
        let (prefix, may_fill): (&[u8], bool) = match letter {
            _ if !number.is_finite() => {
                body.extend(if number.is_nan() { b"nan" } else { b"inf" });
                (
                    if number.is_sign_negative() {
                        b"-"
                    } else {
                        b"+"
                    },
                    false,
                )
            }
            b'd' | b'i' => {
                if whole.abs() < TWO_TO_THE_63 {
                    push_integer(&mut body, whole.abs() as i64);
                } else {
                    push_fixed(&mut body, whole.abs(), 0);
                }
                self.widen_digits(&mut body);
                (self.sign(whole < 0.0), self.precision.is_none())
            }
            b'o' | b'u' | b'x' | b'X' if (-TWO_TO_THE_63..2.0 * TWO_TO_THE_63).contains(&whole) => {
                let bits = if whole < 0.0 {
                    whole as i64 as u64
                } else {
                    whole as u64
                };
                (
                    self.unsigned(&mut body, letter, bits),
                    self.precision.is_none(),
                )
            }
            _ => {
                self.float(&mut body, letter.to_ascii_lowercase(), number.abs());
                (self.sign(number.is_sign_negative()), true)
            }
        };
        if letter.is_ascii_uppercase() {
            body.make_ascii_uppercase();
        }
        if !number.is_finite() {
            // gawk pads neither infinity nor NaN.
            return out.extend(prefix.iter().chain(&body));
        }
        self.pad(out, prefix, &body, self.zeros && may_fill);
    }

    /// An integer's precision is its least number of digits.
    fn widen_digits(&self, digits: &mut Vec<u8>) {
        match self.precision {
            Some(0) if digits == b"0" => digits.clear(),
            Some(least) if least > digits.len() => {
                digits.splice(..0, std::iter::repeat_n(b'0', least - digits.len()));
            }
            _ => {}
        }
    }

    /// Returns the prefix.
    fn unsigned(&self, body: &mut Vec<u8>, letter: u8, bits: u64) -> &'static [u8] {
        let digits = match letter {
            b'o' => format!("{bits:o}"),
            b'u' => bits.to_string(),
            _ => format!("{bits:x}"),
        };
        *body = digits.into_bytes();
        self.widen_digits(body);
        match letter {
            b'o' if self.alternate && !body.starts_with(b"0") => b"0",
            b'x' if self.alternate && bits != 0 => b"0x",
            b'X' if self.alternate && bits != 0 => b"0X",
            _ => b"",
        }
    }

    fn float(&self, body: &mut Vec<u8>, letter: u8, magnitude: f64) {
        let precision = self.precision.unwrap_or(6);
        let mut exponent = None;
        match letter {
            b'f' => push_fixed(body, magnitude, precision),
            b'e' => exponent = Some(push_mantissa(body, magnitude, precision)),
            _ => {
                let places = precision.max(1) - 1;
                let power = push_mantissa(body, magnitude, places);
                if (-4..=places as isize).contains(&power) {
                    move_point(body, power);
                } else {
                    exponent = Some(power);
                }
                if !self.alternate && body.contains(&b'.') {
                    while body.pop_if(|last| *last == b'0').is_some() {}
                    body.pop_if(|last| *last == b'.');
                }
            }
        }
        if self.alternate && !body.contains(&b'.') {
            body.push(b'.');
        }
        if let Some(exponent) = exponent {
            push_formatted(body, format_args!("e{exponent:+03}"));
        }
    }
}

fn push_formatted(out: &mut Vec<u8>, text: std::fmt::Arguments) {
    out.write_fmt(text).expect("a vector takes any bytes");
}

fn push_fixed(out: &mut Vec<u8>, magnitude: f64, places: usize) {
    push_formatted(out, format_args!("{magnitude:.*}", places.min(MOST_PLACES)));
    out.resize(out.len() + places.saturating_sub(MOST_PLACES), b'0');
}

/// Writes `d.ddd` and returns its power of ten.
fn push_mantissa(out: &mut Vec<u8>, magnitude: f64, places: usize) -> isize {
    push_formatted(
        out,
        format_args!("{magnitude:.*e}", places.min(MOST_PLACES)),
    );
    let end = out
        .iter()
        .rposition(|&byte| byte == b'e')
        .unwrap_or_default();
    let power = crate::number::leading(&out[end + 1..]) as isize;
    out.truncate(end);
    out.resize(end + places.saturating_sub(MOST_PLACES), b'0');
    power
}

/// Multiplies `d.ddd` by a power of ten that is no greater than its number of places.
fn move_point(mantissa: &mut Vec<u8>, power: isize) {
    mantissa.retain(|&byte| byte != b'.');
    if power < 0 {
        mantissa.splice(..0, std::iter::repeat_n(b'0', power.unsigned_abs()));
    }
    mantissa.insert(power.max(0) as usize + 1, b'.');
}
