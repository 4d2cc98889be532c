//! Text to bytes.

use std::fs::File;
use std::io::{self, BufRead, BufWriter, Read, Seek, SeekFrom, Write};

use tapebox_toolkit::{Failure, Input, Stdout};

use super::{Settings, Style};
use crate::Outcome;

/// A file that is being patched, or else standard output.
struct Target<'a> {
    file: Option<&'a mut BufWriter<File>>,
    position: u64,
}

impl Target<'_> {
    fn write_at(&mut self, position: i128, bytes: &[u8]) -> Outcome<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let backwards = || Failure::new("Sorry, cannot seek backwards.").with_status(5);
        let position = u64::try_from(position).map_err(|_| backwards())?;
        if let Some(file) = &mut self.file {
            if position != self.position {
                file.seek(SeekFrom::Start(position))?;
            }
            file.write_all(bytes)?;
        } else {
            let gap = position.checked_sub(self.position).ok_or_else(backwards)?;
            if gap > 0 {
                io::copy(&mut io::repeat(0).take(gap), &mut Stdout)?;
            }
            Stdout.write_all(bytes)?;
        }
        self.position = position.saturating_add(bytes.len() as u64);
        Ok(())
    }
}

/// Pairs up hex digits. Two other characters in a row end the data of a line.
#[derive(Default)]
struct Pairs {
    high: Option<u8>,
    /// Counts the byte that came before them as one.
    others: u8,
    bytes: Vec<u8>,
}

impl Pairs {
    fn is_over(&self) -> bool {
        self.others == 3
    }

    fn push(&mut self, character: u8) {
        match (self.high.take(), digit(character)) {
            (Some(high), Some(low)) => {
                self.bytes.push((high << 4) | low);
                self.others = 1;
            }
            (None, Some(high)) => (self.high, self.others) = (Some(high), 0),
            (_, None) => self.others += 1,
        }
    }
}

fn digit(character: u8) -> Option<u8> {
    char::from(character).to_digit(16).map(|value| value as u8)
}

pub fn revert(
    input: Input,
    file: Option<&mut BufWriter<File>>,
    settings: &Settings,
) -> Outcome<()> {
    let target = Target { file, position: 0 };
    match settings.style {
        Style::Plain => plain(input, target, settings.seek.into()),
        Style::Normal => annotated(input, target, settings),
        _ => Err(Failure::new("Sorry, cannot revert this type of hexdump").with_status(255)),
    }
}

fn plain(mut input: Input, mut target: Target, mut position: i128) -> Outcome<()> {
    let mut pairs = Pairs::default();
    let mut started = false;
    while input.read_more()? {
        for &character in input.buffered() {
            started |= character.is_ascii_hexdigit();
            if pairs.is_over() {
                if character == b'\n' {
                    (pairs.others, started) = (0, false);
                }
            } else if started && !character.is_ascii_whitespace() {
                pairs.push(character);
            }
        }
        input.consume(input.buffered().len());
        target.write_at(position, &pairs.bytes)?;
        position += pairs.bytes.len() as i128;
        pairs.bytes.clear();
    }
    Ok(())
}

fn annotated(mut input: Input, mut target: Target, settings: &Settings) -> Outcome<()> {
    while let Some(line) = input.line(b'\n')? {
        let mut characters = line
            .iter()
            .copied()
            .skip_while(|character| !character.is_ascii_hexdigit());
        let offset = characters
            .by_ref()
            .map_while(digit)
            .fold(0_u64, |offset, digit| (offset << 4) | u64::from(digit));
        let mut pairs = Pairs {
            others: 1,
            ..Pairs::default()
        };
        for character in characters {
            pairs.push(character);
            if pairs.is_over() || pairs.bytes.len() == settings.columns() {
                break;
            }
        }
        target.write_at(i128::from(offset) + i128::from(settings.seek), &pairs.bytes)?;
    }
    Ok(())
}
