//! Compares the contents of two files.

use std::io::{self, BufRead};

use tapebox_toolkit::{Failure, Input, text, warn};

use super::changes;
use super::printer::Printer;
use super::settings::Settings;
use super::walk::{Pair, Side, trouble};
use crate::cmp::first_difference;
use crate::lines::split_lines;
use crate::say;

/// A file is binary if this much of its start holds a NUL.
const PROBE_BYTES: usize = 4096;

/// An open file. A missing one has no input.
struct Source<'a> {
    side: &'a Side,
    input: Option<Input>,
}

impl<'a> Source<'a> {
    fn open(side: &'a Side) -> io::Result<Self> {
        let input = side
            .status
            .as_ref()
            .map(|_| Input::open(&side.name))
            .transpose()?;
        Ok(Self { side, input })
    }

    /// The next bytes, which stay until they are consumed. Empty at the end.
    fn fill(&mut self) -> Result<&[u8], Failure> {
        let filled = self.input.as_mut().map_or(Ok(&[][..]), BufRead::fill_buf);
        filled.map_err(|error| Failure::io(&self.side.name, &error))
    }

    fn consume(&mut self, count: usize) {
        self.input.iter_mut().for_each(|input| input.consume(count));
    }

    fn is_binary(&mut self) -> Result<bool, Failure> {
        let start = self.fill()?;
        Ok(start[..start.len().min(PROBE_BYTES)].contains(&0))
    }

    fn size(&self) -> Option<u64> {
        let status = self.side.status.as_ref()?;
        (status.is_file() && self.side.name != b"-").then_some(status.size)
    }

    fn read_all(&mut self) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        let size = usize::try_from(self.size().unwrap_or(0)).unwrap_or(usize::MAX);
        bytes
            .try_reserve(size)
            .map_err(|_| Failure::new("memory exhausted"))?;
        while let block @ [_, ..] = self.fill()? {
            bytes.extend_from_slice(block);
            let length = block.len();
            self.consume(length);
        }
        Ok(bytes)
    }
}

/// Returns the exit status for this pair.
pub fn compare(settings: &Settings, pair: &Pair) -> Result<u8, Failure> {
    let [mut first, mut second] = match pair.sides.each_ref().map(Source::open) {
        [Err(error), _] => return Ok(trouble(&pair.sides[0].name, &error)),
        [_, Err(error)] => return Ok(trouble(&pair.sides[1].name, &error)),
        [Ok(first), Ok(second)] => [first, second],
    };
    let labels = pair.labels(settings);
    let report = |differ: bool| {
        if differ {
            let subject: &[u8] = if settings.brief {
                b"Files "
            } else {
                b"Binary files "
            };
            say(&[subject, labels[0], b" and ", labels[1], b" differ\n"])?;
        }
        Ok(u8::from(differ))
    };
    if settings.brief && settings.is_exact()
        || !settings.always_text && (first.is_binary()? || second.is_binary()?)
    {
        return report(bytes_differ(first, second)?);
    }
    let old = first.read_all()?;
    let new = if pair.sides.iter().all(|side| side.name == b"-") {
        old.clone()
    } else {
        second.read_all()?
    };
    let mut texts = [old, new];
    let mut completed = Vec::new();
    for (bytes, label) in texts.iter_mut().zip(labels) {
        if settings.strip_carriage_returns {
            strip_carriage_returns(bytes);
        }
        if settings.completes_last_line() && bytes.last().is_some_and(|&last| last != b'\n') {
            bytes.push(b'\n');
            completed.push(label);
        }
    }
    let identical =
        texts[0].len() == texts[1].len() && first_difference(&texts[0], &texts[1]).is_none();
    let mut differ = false;
    if !identical || settings.prints_common_lines() {
        let lines = texts.each_ref().map(|bytes| split_lines(bytes));
        let lines = [&lines[0][..], &lines[1]];
        let changes = changes::find(settings, lines);
        differ = changes.iter().any(|change| !change.ignored);
        if settings.brief {
            return report(differ);
        }
        Printer { settings, lines }.print(pair, &changes)?;
    }
    for label in &completed {
        warn(format_args!("{}: No newline at end of file\n", text(label)));
    }
    Ok(if completed.is_empty() {
        differ.into()
    } else {
        2
    })
}

fn bytes_differ(mut first: Source, mut second: Source) -> Result<bool, Failure> {
    if first
        .size()
        .zip(second.size())
        .is_some_and(|(one, other)| one != other)
    {
        return Ok(true);
    }
    loop {
        let (left, right) = (first.fill()?, second.fill()?);
        let length = left.len().min(right.len());
        if length == 0 {
            return Ok(left.len() != right.len());
        }
        if first_difference(left, right).is_some() {
            return Ok(true);
        }
        first.consume(length);
        second.consume(length);
    }
}

fn strip_carriage_returns(bytes: &mut Vec<u8>) {
    let mut kept = 0;
    for at in 0..bytes.len() {
        if !bytes[at..].starts_with(b"\r\n") {
            bytes[kept] = bytes[at];
            kept += 1;
        }
    }
    bytes.truncate(kept);
}
