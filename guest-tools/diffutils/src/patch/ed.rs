//! Runs the ed commands that `diff -e` writes.

use std::borrow::Cow;

use tapebox_toolkit::{Failure, take_number, take_prefix};

use super::fatal;
use super::reader::Reader;

pub struct Command {
    /// The first and the last line. None is the current one.
    lines: Option<(u64, u64)>,
    letter: u8,
}

pub fn command(mut line: &[u8]) -> Option<Command> {
    let lines = match take_number(&mut line) {
        Some(first) if take_prefix(&mut line, b",") => Some((first, take_number(&mut line)?)),
        first => first.map(|first| (first, first)),
    };
    let letter = match line.trim_ascii_end() {
        [b'a' | b'i'] if lines.is_some_and(|(first, last)| first != last) => return None,
        [letter @ (b'a' | b'c' | b'd' | b'i')] => *letter,
        b"s/.//" => b's',
        _ => return None,
    };
    Some(Command { lines, letter })
}

/// A command and the text that it puts in.
pub type Step<'a> = (Command, Vec<Cow<'a, [u8]>>);

pub fn read<'a>(reader: &mut Reader<'a>) -> Vec<Step<'a>> {
    let mut script = Vec::new();
    while let Some(command) = reader
        .line_if(|line| command(line).is_some())
        .and_then(|line| command(&line))
    {
        let mut text = Vec::new();
        if b"aci".contains(&command.letter) {
            text.extend(
                std::iter::from_fn(|| reader.any_line()).take_while(|line| line[..] != *b".\n"),
            );
        }
        script.push((command, text));
    }
    script
}

pub fn run(script: &[Step], original: &[&[u8]]) -> Result<Vec<u8>, Failure> {
    let mut lines = original.to_vec();
    let mut current = lines.len();
    for (command, text) in script {
        let (first, last) = command.lines.unwrap_or((current as u64, current as u64));
        if first > last
            || last > lines.len() as u64
            || first == 0 && !b"ai".contains(&command.letter)
        {
            return Err(fatal("ed FAILED"));
        }
        let (first, last) = (first as usize, last as usize);
        let replaced = match command.letter {
            b'a' => last..last,
            b'i' => last.saturating_sub(1)..last.saturating_sub(1),
            b's' => {
                lines[first - 1..last]
                    .iter_mut()
                    .filter(|line| line.len() > 1)
                    .for_each(|line| *line = &line[1..]);
                last..last
            }
            _ => first - 1..last,
        };
        current = replaced.start + text.len();
        lines.splice(replaced, text.iter().map(|line| &line[..]));
    }
    Ok(lines
        .iter()
        .flat_map(|line| [crate::lines::without_newline(line), b"\n"])
        .flatten()
        .copied()
        .collect())
}
