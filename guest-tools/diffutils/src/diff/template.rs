//! The line and group formats, which `-D` is made of too.

use std::io::{self, Write};
use std::ops::Range;

use tapebox_toolkit::{Stdout, take_number, take_prefix};

use super::changes::Change;
use super::printer::Printer;
use super::settings::Kind;
use crate::lines::without_newline;

/// Wider than this, a number's field is taken for a mistake, and printed as it stands.
const WIDEST_FIELD: u64 = 1 << 15;

/// The branch of a `%(A=B?THEN:ELSE)` that is being read.
struct Branch {
    /// The character that ends it.
    end: u8,
    taken: bool,
    /// Whether the text around the conditional is printed.
    outer_prints: bool,
}

impl Printer<'_> {
    pub fn templated(&self, group: &Change, changed: bool) -> io::Result<()> {
        let kind = if changed {
            group.kind()
        } else {
            Kind::Unchanged
        };
        let mut rest = &self.settings.group_templates[kind as usize][..];
        let mut branches: Vec<Branch> = Vec::new();
        let value = |letter| group_value(group, letter);
        while let Some((&byte, after)) = rest.split_first() {
            rest = after;
            let prints = branches
                .last()
                .is_none_or(|branch| branch.outer_prints && branch.taken);
            if let Some(branch) = branches.pop_if(|branch| branch.end == byte) {
                if byte == b':' {
                    branches.push(Branch {
                        end: b')',
                        taken: !branch.taken,
                        ..branch
                    });
                }
            } else if byte != b'%' {
                if prints {
                    Stdout.write_all(&[byte])?;
                }
            } else if let Some(taken) = attempt(&mut rest, |rest| condition(rest, value)) {
                branches.push(Branch {
                    end: b':',
                    taken,
                    outer_prints: prints,
                });
            } else if let [letter @ (b'<' | b'>' | b'='), after @ ..] = rest {
                rest = after;
                match letter {
                    _ if !prints => {}
                    b'<' => self.template_lines(Kind::Old, 0, &group.old)?,
                    b'>' => self.template_lines(Kind::New, 1, &group.new)?,
                    _ => self.template_lines(Kind::Unchanged, 0, &group.old)?,
                }
            } else {
                let text = directive(&mut rest, value);
                if prints {
                    Stdout.write_all(&text)?;
                }
            }
        }
        Ok(())
    }

    fn template_lines(&self, kind: Kind, side: usize, range: &Range<usize>) -> io::Result<()> {
        for index in range.clone() {
            let line = self.lines[side][index];
            let mut rest = &self.settings.line_templates[kind as usize][..];
            while let Some((&byte, after)) = rest.split_first() {
                rest = after;
                if byte != b'%' {
                    Stdout.write_all(&[byte])?;
                } else if take_prefix(&mut rest, b"L") {
                    self.text(line, b"")?;
                } else if take_prefix(&mut rest, b"l") {
                    self.text(without_newline(line), b"")?;
                } else {
                    Stdout.write_all(&directive(&mut rest, |letter| {
                        (letter == b'n').then_some(index + 1)
                    }))?;
                }
            }
        }
        Ok(())
    }
}

fn group_value(group: &Change, letter: u8) -> Option<usize> {
    let lines = if letter.is_ascii_uppercase() {
        &group.new
    } else {
        &group.old
    };
    match letter.to_ascii_lowercase() {
        b'e' => Some(lines.start),
        b'f' => Some(lines.start + 1),
        b'l' => Some(lines.end),
        b'm' => Some(lines.end + 1),
        b'n' => Some(lines.len()),
        _ => None,
    }
}

/// Runs `parse`, and moves `rest` on only if it succeeds.
fn attempt<T>(rest: &mut &[u8], parse: impl FnOnce(&mut &[u8]) -> Option<T>) -> Option<T> {
    let mut ahead = *rest;
    parse(&mut ahead).inspect(|_| *rest = ahead)
}

/// Reads `(A=B?` and tells whether the two are equal.
fn condition(rest: &mut &[u8], value: impl Fn(u8) -> Option<usize>) -> Option<bool> {
    take_prefix(rest, b"(").then_some(())?;
    let mut operand = |end: &[u8]| {
        let number = take_number(rest).or_else(|| Some(value(*rest.split_off_first()?)? as u64))?;
        take_prefix(rest, end).then_some(number)
    };
    Some(operand(b"=")? == operand(b"?")?)
}

/// Reads what follows a `%` in either kind of format. What makes no sense stands for itself.
fn directive(rest: &mut &[u8], value: impl Fn(u8) -> Option<usize>) -> Vec<u8> {
    if take_prefix(rest, b"%") {
        return b"%".to_vec();
    }
    let text = attempt(rest, character).map(|byte| vec![byte]);
    text.or_else(|| attempt(rest, |rest| number(rest, value)))
        .unwrap_or_else(|| b"%".to_vec())
}

/// Reads `c'X'` or `c'\OOO'`.
fn character(rest: &mut &[u8]) -> Option<u8> {
    take_prefix(rest, b"c'").then_some(())?;
    let byte = match *rest.split_off_first()? {
        b'\'' => return None,
        b'\\' => {
            let digits = rest.split_off(
                ..rest
                    .iter()
                    .take(3)
                    .take_while(|byte| byte.is_ascii_digit())
                    .count(),
            )?;
            u32::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()? as u8
        }
        byte => byte,
    };
    take_prefix(rest, b"'").then_some(byte)
}

/// Reads a conversion in the manner of printf, and the letter that names its number.
fn number(rest: &mut &[u8], value: impl Fn(u8) -> Option<usize>) -> Option<Vec<u8>> {
    let flags = rest.split_off(..rest.iter().take_while(|byte| b"-'0".contains(byte)).count())?;
    let field = |rest: &mut &[u8]| {
        Some(take_number(rest).unwrap_or(0)).filter(|&size| size <= WIDEST_FIELD)
    };
    let width = field(rest)? as usize;
    let precision = if take_prefix(rest, b".") {
        Some(field(rest)? as usize)
    } else {
        None
    };
    let (conversion, number) = (*rest.split_off_first()?, value(*rest.split_off_first()?)?);
    let digits = match conversion {
        b'd' | b'o' | b'x' | b'X' if number == 0 && precision == Some(0) => String::new(),
        b'd' => number.to_string(),
        b'o' => format!("{number:o}"),
        b'x' => format!("{number:x}"),
        b'X' => format!("{number:X}"),
        _ => return None,
    };
    let digits = format!("{digits:0>least$}", least = precision.unwrap_or(0));
    Some(Vec::from(if flags.contains(&b'-') {
        format!("{digits:<width$}")
    } else if flags.contains(&b'0') && precision.is_none() {
        format!("{digits:0>width$}")
    } else {
        format!("{digits:>width$}")
    }))
}
