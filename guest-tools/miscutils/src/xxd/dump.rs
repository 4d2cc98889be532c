//! Bytes to text.

use std::io::{self, BufRead, Read, Write};

use tapebox_toolkit::Failure;

use super::{Settings, Style};
use crate::Outcome;

pub fn dump(
    input: impl BufRead,
    output: &mut dyn Write,
    start: u64,
    settings: &Settings,
) -> Outcome<()> {
    match settings.style {
        Style::Plain => Ok(plain(input, output, settings)?),
        Style::Include => Ok(include(input, output, settings)?),
        _ => annotated(
            input,
            output,
            start.wrapping_add(settings.added_offset),
            settings,
        ),
    }
}

fn hex(byte: u8, upper: bool) -> [u8; 2] {
    let digits = if upper {
        b"0123456789ABCDEF"
    } else {
        b"0123456789abcdef"
    };
    [
        digits[usize::from(byte >> 4)],
        digits[usize::from(byte & 15)],
    ]
}

/// Writes what `format` makes of each byte and its index, and returns how many there were.
fn transform(
    mut input: impl BufRead,
    output: &mut dyn Write,
    format: impl Fn(u64, u8, &mut Vec<u8>),
) -> io::Result<u64> {
    let (mut count, mut text) = (0, Vec::new());
    loop {
        let block = input.fill_buf()?;
        if block.is_empty() {
            return Ok(count);
        }
        text.clear();
        for &byte in block {
            format(count, byte, &mut text);
            count += 1;
        }
        output.write_all(&text)?;
        let length = block.len();
        input.consume(length);
    }
}

fn plain(input: impl BufRead, output: &mut dyn Write, settings: &Settings) -> io::Result<()> {
    let columns = settings.columns() as u64;
    let count = transform(input, output, |index, byte, text| {
        text.extend(hex(byte, settings.upper));
        if (index + 1).is_multiple_of(columns) {
            text.push(b'\n');
        }
    })?;
    if columns == 0 || !count.is_multiple_of(columns) {
        output.write_all(b"\n")?;
    }
    Ok(())
}

fn include(input: impl BufRead, output: &mut dyn Write, settings: &Settings) -> io::Result<()> {
    let cased = |text: String| {
        if settings.capitalize {
            text.to_ascii_uppercase()
        } else {
            text
        }
    };
    let name = settings.name.as_ref().map(|name| {
        let prefix = if name.first().is_some_and(u8::is_ascii_digit) {
            "__"
        } else {
            ""
        };
        let letters = name.iter().map(|&byte| {
            if byte.is_ascii_alphanumeric() {
                char::from(byte)
            } else {
                '_'
            }
        });
        cased(prefix.chars().chain(letters).collect())
    });
    if let Some(name) = &name {
        writeln!(output, "unsigned char {name}[] = {{")?;
    }
    let columns = settings.columns() as u64;
    let count = transform(input, output, |index, byte, text| {
        text.extend_from_slice(match index {
            0 => b"  ",
            _ if index.is_multiple_of(columns) => b",\n  ",
            _ => b", ",
        });
        text.extend(if settings.upper { b"0X" } else { b"0x" });
        text.extend(hex(byte, settings.upper));
    })?;
    if count > 0 {
        output.write_all(b"\n")?;
    }
    if let Some(name) = name {
        writeln!(
            output,
            "}};\nunsigned int {} = {count};",
            cased(name + "_len")
        )?;
    }
    Ok(())
}

/// Where things stand on a line, after the offset.
struct Layout {
    /// Of each byte's digits.
    positions: Vec<usize>,
    text_start: usize,
}

impl Layout {
    fn new(settings: &Settings) -> Outcome<Self> {
        let (digits, default_group) = match settings.style {
            Style::Bits => (8, 1),
            Style::LittleEndian => (2, 4),
            _ => (2, 2),
        };
        let columns = settings.columns();
        let group = Some(settings.group.unwrap_or(default_group))
            .filter(|group| (1..=columns).contains(group));
        let group = group.unwrap_or(columns);
        let reversed = settings.style == Style::LittleEndian;
        if reversed && !group.is_power_of_two() {
            return Err(
                Failure::new("number of octets per group must be a power of 2 with -e.")
                    .with_status(1),
            );
        }
        let position = |index: usize| {
            let slot = if reversed { index ^ (group - 1) } else { index };
            slot * digits + slot / group
        };
        let positions: Vec<usize> = (0..columns).map(position).collect();
        let text_start = positions.iter().max().map_or(0, |last| last + digits + 2);
        Ok(Self {
            positions,
            text_start,
        })
    }

    fn write(
        &self,
        offset: u64,
        bytes: &[u8],
        settings: &Settings,
        line: &mut Vec<u8>,
    ) -> io::Result<()> {
        line.clear();
        if settings.decimal {
            write!(line, "{offset:08}: ")?;
        } else {
            write!(line, "{offset:08x}: ")?;
        }
        let start = line.len();
        line.resize(start + self.text_start, b' ');
        for (&byte, position) in bytes.iter().zip(&self.positions) {
            let mut cell = &mut line[start + position..];
            match settings.style {
                Style::Bits => write!(cell, "{byte:08b}")?,
                _ => cell[..2].copy_from_slice(&hex(byte, settings.upper)),
            }
        }
        line.extend(bytes.iter().map(|&byte| {
            if (b' '..=b'~').contains(&byte) {
                byte
            } else {
                b'.'
            }
        }));
        line.push(b'\n');
        Ok(())
    }
}

fn annotated(
    mut input: impl Read,
    output: &mut dyn Write,
    mut offset: u64,
    settings: &Settings,
) -> Outcome<()> {
    let layout = Layout::new(settings)?;
    let columns = settings.columns();
    let (zeros, mut bytes, mut line) = (vec![0; columns], vec![0; columns], Vec::new());
    let mut print = |output: &mut dyn Write, offset: u64, bytes: &[u8]| {
        layout.write(offset, bytes, settings, &mut line)?;
        output.write_all(&line)
    };
    let mut zero_lines = 0_u64;
    loop {
        let length = crate::read_fully(&mut input, &mut bytes)?;
        let is_zero = settings.autoskip && length == columns && bytes == zeros;
        if !is_zero {
            // Of a run of zero lines, the first is shown, and the last if it ends the input.
            let lines_back = |count: u64| offset.wrapping_sub(count * columns as u64);
            let closing = u64::from(length == 0 && zero_lines > 1);
            match zero_lines.saturating_sub(1 + closing) {
                0 => {}
                1 => print(output, lines_back(1 + closing), &zeros)?,
                _ => output.write_all(b"*\n")?,
            }
            if closing > 0 {
                print(output, lines_back(1), &zeros)?;
            }
        }
        zero_lines = if is_zero { zero_lines + 1 } else { 0 };
        if length == 0 {
            return Ok(());
        }
        if zero_lines <= 1 {
            print(output, offset, &bytes[..length])?;
        }
        offset = offset.wrapping_add(length as u64);
    }
}
