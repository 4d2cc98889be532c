//! `echo` and `printf`.

use tapebox_toolkit::{Float, take_while};

use crate::options::XPG_ECHO;
use crate::parser::parse_reference;
use crate::quoting::{self, Escapes};
use crate::shell::{Flow, Interrupt, Shell, Status, contained};
use crate::text::{Bytes, decimal, first_character, show};
use crate::variables::now;

/// A wider field would not fit in memory.
const MOST_WIDTH: u64 = 1 << 28;

pub fn echo(shell: &mut Shell, mut arguments: &[Bytes]) -> Flow {
    let (mut newline, mut escapes) = (true, shell.options.has(XPG_ECHO));
    while let Some([b'-', letters @ ..]) = arguments.first().map(Vec::as_slice)
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        newline &= !letters.contains(&b'n');
        escapes = letters
            .iter()
            .rfind(|&&letter| letter != b'n')
            .map_or(escapes, |&letter| letter == b'e');
        arguments = &arguments[1..];
    }
    let mut text = Vec::with_capacity(arguments.iter().map(|argument| argument.len() + 1).sum());
    for (index, argument) in arguments.iter().enumerate() {
        text.extend((index > 0).then_some(b' '));
        if !escapes {
            text.extend_from_slice(argument);
        } else if !quoting::decode(argument, Escapes::Echo, &mut text) {
            return shell.print(text);
        }
    }
    text.extend(newline.then_some(b'\n'));
    shell.print(text)
}

pub fn printf(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "v:")?;
    let variable = flags.value(b'v');
    if let Some(name) = variable.filter(|name| parse_reference(name).is_none()) {
        shell.invalid_name(name);
        return Ok(2);
    }
    let (format, arguments) = flags.operands.split_first().ok_or_else(|| shell.usage())?;
    let mut formatter = Formatter {
        shell,
        arguments,
        output: Vec::new(),
        prints: variable.is_none(),
        status: 0,
    };
    let status = contained(formatter.run(format))?;
    let mut output = formatter.output;
    match variable {
        Some(name) => {
            output.truncate(memchr::memchr(0, &output).unwrap_or(output.len()));
            shell.set_named(name, output)?;
        }
        None => drop(shell.print(output)?),
    }
    Ok(status)
}

/// What stands between `%` and the conversion's letter.
#[derive(Default)]
struct Layout {
    flags: Bytes,
    width: usize,
    precision: Option<usize>,
}

impl Layout {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.has(b'+') => "+",
            false if self.has(b' ') => " ",
            false => "",
        }
    }
}

struct Formatter<'a> {
    shell: &'a mut Shell,
    arguments: &'a [Bytes],
    output: Bytes,
    /// Whether the output is for standard output, not for a variable.
    prints: bool,
    status: Status,
}

impl<'a> Formatter<'a> {
    fn run(&mut self, format: &[u8]) -> Flow {
        loop {
            let before = self.arguments.len();
            let mut rest = format;
            while let Some(&byte) = rest.split_off_first() {
                match byte {
                    b'\\' => {
                        quoting::decode_escape(&mut rest, Escapes::PrintfFormat, &mut self.output)
                    }
                    b'%' if rest.starts_with(b"%") => self.output.extend(rest.split_off_first()),
                    b'%' => self.convert(&mut rest)?,
                    _ => self.output.push(byte),
                }
            }
            if self.arguments.is_empty() || self.arguments.len() == before {
                return Ok(self.status);
            }
        }
    }

    fn next(&mut self) -> &'a [u8] {
        self.arguments.split_off_first().map_or(&[], Vec::as_slice)
    }

    fn size(&mut self, format: &mut &[u8]) -> Flow<i64> {
        let size = match format.strip_prefix(b"*") {
            Some(rest) => {
                *format = rest;
                self.integer(true) as i64
            }
            None => take_while(format, u8::is_ascii_digit)
                .iter()
                .fold(0i64, |size, digit| {
                    size.saturating_mul(10)
                        .saturating_add((digit - b'0').into())
                }),
        };
        if size.unsigned_abs() > MOST_WIDTH {
            Err(self
                .shell
                .fail(1, format_args!("{size}: Numerical result out of range")))
        } else {
            Ok(size)
        }
    }

    fn layout(&mut self, format: &mut &[u8]) -> Flow<Layout> {
        let mut layout = Layout {
            flags: take_while(format, |byte| b"-+ #0'".contains(byte)).to_vec(),
            ..Layout::default()
        };
        let width = self.size(format)?;
        layout.width = width.unsigned_abs() as usize;
        layout.flags.extend((width < 0).then_some(b'-'));
        if let Some(rest) = format.strip_prefix(b".") {
            *format = rest;
            layout.precision = usize::try_from(self.size(format)?).ok();
        }
        take_while(format, |byte| b"hjlLtz".contains(byte));
        Ok(layout)
    }

    fn convert(&mut self, format: &mut &[u8]) -> Flow<()> {
        let whole = *format;
        let mut layout = self.layout(format)?;
        let Some(&letter) = format.split_off_first() else {
            return Err(self.shell.fail(
                1,
                format_args!("`%{}': missing format character", show(whole)),
            ));
        };
        let mut complete = true;
        let text = match letter {
            b's' => self.next().to_vec(),
            b'c' => vec![self.next().first().copied().unwrap_or(0)],
            b'q' => quoting::backslashed(self.next()),
            b'Q' => {
                let text = self.next();
                quoting::backslashed(
                    &text[..layout
                        .precision
                        .take()
                        .unwrap_or(usize::MAX)
                        .min(text.len())],
                )
            }
            b'b' => {
                let mut text = Vec::new();
                complete = quoting::decode(self.next(), Escapes::PrintfArgument, &mut text);
                text
            }
            b'(' if let Some(end) = memchr::memmem::find(format, b")T") => {
                let seconds = match if self.arguments.is_empty() {
                    -1
                } else {
                    self.integer(true) as i64
                } {
                    -1 => now().as_secs().cast_signed(),
                    -2 => self.shell.clocks.origin,
                    seconds => seconds,
                };
                let text = self.shell.format_time(&format[..end], seconds);
                *format = &format[end + 2..];
                text
            }
            b'n' => {
                let name = self.next();
                let count = decimal(self.output.len());
                return if name.is_empty() {
                    Ok(())
                } else {
                    self.shell.set_named(name, count)
                };
            }
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                self.convert_integer(letter, &layout);
                return Ok(());
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => {
                self.convert_float(letter, &layout);
                return Ok(());
            }
            b'a' | b'A' => return Err(self.shell.fail(1, "%a is not supported in tapebox")),
            _ => {
                return Err(self.shell.fail(
                    1,
                    format_args!("`{}': invalid format character", show(&[letter])),
                ));
            }
        };
        self.pad(
            &layout,
            "",
            &text[..layout.precision.unwrap_or(usize::MAX).min(text.len())],
            false,
        );
        if complete {
            Ok(())
        } else {
            Err(Interrupt::Fail(self.status))
        }
    }

    fn pad(&mut self, layout: &Layout, prefix: &str, body: &[u8], zeros_allowed: bool) {
        let padding = layout.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match () {
            () if layout.has(b'-') => (0, 0, padding),
            () if layout.has(b'0') && zeros_allowed => (0, padding, 0),
            () => (padding, 0, 0),
        };
        self.output.extend(
            std::iter::repeat_n(b' ', before)
                .chain(prefix.bytes())
                .chain(std::iter::repeat_n(b'0', zeros)),
        );
        self.output.extend_from_slice(body);
        self.output.extend(std::iter::repeat_n(b' ', after));
    }

    fn invalid_number(&mut self, text: &[u8]) {
        let kind = match text {
            [b'0', b'0'..=b'9', ..] => "octal ",
            [b'0', b'x', ..] => "hex ",
            _ => "",
        };
        // Bash has written the complete lines by now. A write error shows again with the rest.
        if let Some(last) = memchr::memrchr(b'\n', &self.output).filter(|_| self.prints)
            && self
                .shell
                .descriptors
                .write(1, &self.output[..=last])
                .is_ok()
        {
            self.output.drain(..=last);
        }
        self.shell
            .complain(format_args!("{}: invalid {kind}number", show(text)));
        self.status = 1;
    }

    fn integer(&mut self, signed: bool) -> i128 {
        let text = self.next();
        if let Some(code) = character_code(text) {
            return code.into();
        }
        let (negative, unsigned) = match text.trim_ascii_start() {
            [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
            rest => (false, rest),
        };
        let (radix, mut rest) = match unsigned {
            [b'0', b'x' | b'X', rest @ ..] => (16, rest),
            [b'0', ..] => (8, unsigned),
            _ => (10, unsigned),
        };
        let digits = take_while(&mut rest, |&byte| char::from(byte).is_digit(radix));
        if !text.is_empty() && (digits.is_empty() || !rest.is_empty()) {
            self.invalid_number(text);
        }
        let values = digits
            .iter()
            .filter_map(|&byte| char::from(byte).to_digit(radix));
        let magnitude = values.fold(0i128, |value, digit| {
            (value * i128::from(radix) + i128::from(digit)).min(1 << 65)
        });
        let value = if negative { -magnitude } else { magnitude };
        let limited = match signed {
            true => value.clamp(i64::MIN.into(), i64::MAX.into()),
            false if magnitude > u64::MAX.into() => u64::MAX.into(),
            false => value,
        };
        if limited != value {
            self.shell.complain(format_args!(
                "warning: {}: Numerical result out of range",
                show(text)
            ));
        }
        limited
    }

    fn convert_integer(&mut self, letter: u8, layout: &Layout) {
        let signed = b"di".contains(&letter);
        let value = self.integer(signed);
        let bits = if signed {
            value.unsigned_abs() as u64
        } else {
            value as u64
        };
        let mut digits = match letter {
            _ if bits == 0 && layout.precision == Some(0) => String::new(),
            b'o' => format!("{bits:o}"),
            b'x' => format!("{bits:x}"),
            b'X' => format!("{bits:X}"),
            _ => bits.to_string(),
        };
        digits.insert_str(
            0,
            &"0".repeat(layout.precision.unwrap_or(0).saturating_sub(digits.len())),
        );
        let prefix = match letter {
            _ if signed => layout.sign(value < 0),
            b'o' if layout.has(b'#') && !digits.starts_with('0') => "0",
            b'x' if layout.has(b'#') && bits != 0 => "0x",
            b'X' if layout.has(b'#') && bits != 0 => "0X",
            _ => "",
        };
        self.pad(
            layout,
            prefix,
            digits.as_bytes(),
            layout.precision.is_none(),
        );
    }

    fn convert_float(&mut self, letter: u8, layout: &Layout) {
        let text = self.next();
        let (number, complete) =
            Float::parse(&character_code(text).map_or_else(|| text.to_vec(), decimal));
        if !complete && !text.is_empty() {
            self.invalid_number(text);
        }
        let mut body = number.format(
            letter.to_ascii_lowercase(),
            layout.precision.unwrap_or(6),
            layout.has(b'#'),
        );
        if letter.is_ascii_uppercase() {
            body.make_ascii_uppercase();
        }
        self.pad(
            layout,
            layout.sign(number.negative),
            &body,
            body[0].is_ascii_digit(),
        );
    }
}

/// The number that a quote and a character stand for.
fn character_code(text: &[u8]) -> Option<u32> {
    match text {
        [b'\'' | b'"'] => Some(0),
        [b'\'' | b'"', rest @ ..] => {
            Some(first_character(rest).0.map_or(rest[0].into(), u32::from))
        }
        _ => None,
    }
}
