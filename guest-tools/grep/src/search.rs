//! Selects the lines of one file, a block at a time.

use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::RawFd;

use memchr::{memchr, memchr_iter, memrchr};
use tapebox_toolkit::{Stdout, append_from};

use crate::print::{Line, Printer};
use crate::settings::{Binary, Report, Settings};

/// A file counts as binary from the first block that holds a NUL.
const BLOCK_BYTES: usize = 96 << 10;

/// What lasts from file to file.
#[derive(Default)]
pub struct Shared {
    buffer: Vec<u8>,
    has_printed_group: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub selected: u64,
    /// Whether selected lines went unprinted because the file is binary.
    pub is_binary_match: bool,
    /// How many bytes were read beyond the line that reached `-m`.
    pub read_ahead: u64,
    pub read_error: Option<io::Error>,
}

/// With `is_regular`, a short read is taken for the end, which saves a call on each small file.
/// Fails only if the output does.
pub fn search(
    input: RawFd,
    is_regular: bool,
    printer: &mut Printer,
    shared: &mut Shared,
) -> io::Result<Outcome> {
    let Shared {
        buffer,
        has_printed_group,
    } = shared;
    let settings = printer.settings;
    let mut scan = Scan {
        settings,
        printer,
        has_printed_group,
        base: 0,
        counted: 0,
        lines_counted: 0,
        printed_to: None,
        selected_to: 0,
        context_owed: 0,
        is_binary: false,
        outcome: Outcome::default(),
    };
    // The buffer holds lines kept for context, then from `start` on what is yet to be searched.
    let (mut start, mut at_end) = (0, false);
    buffer.clear();
    while !at_end && !scan.is_done() {
        let fresh = buffer.len();
        scan.outcome.read_error = read_block(input, buffer).err();
        let end = buffer.len();
        at_end = end == fresh || (is_regular && end - fresh < BLOCK_BYTES / 2);
        scan.outcome.read_ahead = scan.base + end as u64;
        if settings.binary != Binary::AsText
            && settings.line_end != 0
            && has_nul(&buffer[fresh..end])
        {
            if settings.binary == Binary::Skip {
                return Ok(Outcome::default());
            }
            scan.is_binary = true;
            // Binary files may have no newlines at all, and lines must fit in memory.
            buffer[fresh..end]
                .iter_mut()
                .filter(|byte| **byte == 0)
                .for_each(|byte| *byte = b'\n');
        }
        if at_end && end > start && buffer[end - 1] != settings.line_end {
            buffer.push(settings.line_end);
        }
        let Some(last) = memrchr(settings.line_end, &buffer[fresh..]) else {
            continue;
        };
        let lines = &buffer[..=fresh + last];
        scan.block(lines, start)?;
        if !at_end {
            let dropped = scan.forget(lines);
            start = lines.len() - dropped;
            buffer.drain(..dropped);
        }
    }
    let mut outcome = scan.outcome;
    let reached_limit = outcome.selected == settings.max_count;
    outcome.read_ahead = if reached_limit {
        outcome.read_ahead.saturating_sub(scan.selected_to)
    } else {
        0
    };
    outcome.is_binary_match |= printer.withheld && settings.binary == Binary::Mention;
    Ok(outcome)
}

/// Fuel is counted at each turn of a loop, and `memchr` takes one for every 16 bytes.
fn has_nul(bytes: &[u8]) -> bool {
    let (blocks, rest) = bytes.as_chunks::<256>();
    let has_one = |block: &[u8; 256]| block.iter().fold(false, |found, &byte| found | (byte == 0));
    blocks.iter().any(has_one) || memchr(0, rest).is_some()
}

fn read_block(input: RawFd, buffer: &mut Vec<u8>) -> io::Result<usize> {
    if input == 0 {
        // Whoever feeds us may be waiting for our answer to the last line.
        Stdout.flush()?;
    }
    append_from(input, buffer, BLOCK_BYTES)
}

/// Positions of type `usize` are in the buffer, and those of type `u64` in the file.
struct Scan<'a, 'p> {
    settings: &'a Settings,
    printer: &'a mut Printer<'p>,
    has_printed_group: &'a mut bool,
    /// Where the buffer starts.
    base: u64,
    /// `lines_counted` lines lie before this.
    counted: usize,
    lines_counted: u64,
    printed_to: Option<u64>,
    selected_to: u64,
    context_owed: u64,
    is_binary: bool,
    outcome: Outcome,
}

impl Scan<'_, '_> {
    fn wants_more(&self) -> bool {
        let one_is_enough = self.settings.report > Report::Count || self.outcome.is_binary_match;
        self.outcome.selected < self.settings.max_count
            && !(one_is_enough && self.outcome.selected > 0)
    }

    fn is_done(&self) -> bool {
        !self.wants_more() && self.context_owed == 0
    }

    /// Searches whole lines from `at` on.
    fn block(&mut self, lines: &[u8], mut at: usize) -> io::Result<()> {
        while self.wants_more()
            && let Some(line) = self.next_selected(lines, at)
        {
            at = line.end + 1;
            self.outcome.selected += 1;
            self.selected_to = self.base + at as u64;
            match self.settings.report {
                Report::Lines if self.is_binary => self.outcome.is_binary_match = true,
                Report::Lines => self.print_with_context(lines, line)?,
                _ => {}
            }
        }
        if self.is_binary {
            self.context_owed = 0;
        }
        self.pay_context(lines)
    }

    #[inline]
    fn line_from(&self, lines: &[u8], start: usize) -> Option<Range<usize>> {
        memchr(self.settings.line_end, &lines[start..]).map(|length| start..start + length)
    }

    fn next_selected(&self, lines: &[u8], mut at: usize) -> Option<Range<usize>> {
        let Settings {
            invert, line_end, ..
        } = *self.settings;
        let regex = self.printer.regex;
        loop {
            if !invert && let skipped @ 1.. = regex.first_clue(&lines[at..])? {
                at += memrchr(line_end, &lines[at..][..skipped]).map_or(0, |end| end + 1);
            }
            let line = self.line_from(lines, at)?;
            if regex.is_match(&lines[line.clone()]) != invert {
                return Some(line);
            }
            at = line.end + 1;
        }
    }

    /// Where the unprinted part of the buffer starts.
    fn unprinted(&self) -> usize {
        self.printed_to
            .map_or(0, |to| to.saturating_sub(self.base) as usize)
    }

    /// Where the context starts for a line at `start`.
    fn context_start(&self, lines: &[u8], mut start: usize) -> usize {
        let mut wanted = self.settings.before.unwrap_or(0);
        while wanted > 0 && start > self.unprinted() {
            start = memrchr(self.settings.line_end, &lines[..start - 1]).map_or(0, |end| end + 1);
            wanted -= 1;
        }
        start
    }

    fn print_with_context(&mut self, lines: &[u8], selected: Range<usize>) -> io::Result<()> {
        if self.settings.before.is_some() || self.settings.after.is_some() {
            let earlier = &lines[..selected.start];
            self.pay_context(earlier)?;
            let mut at = self.context_start(lines, selected.start);
            if std::mem::replace(self.has_printed_group, true)
                && self.printed_to != Some(self.base + at as u64)
            {
                self.printer.group_separator()?;
            }
            while let Some(line) = self.line_from(earlier, at) {
                at = line.end + 1;
                self.print(lines, line, false)?;
            }
            self.context_owed = self.settings.after.unwrap_or(0);
        }
        self.print(lines, selected, true)
    }

    fn pay_context(&mut self, lines: &[u8]) -> io::Result<()> {
        while self.context_owed > 0
            && let Some(line) = self.line_from(lines, self.unprinted())
        {
            self.context_owed -= 1;
            self.print(lines, line, false)?;
        }
        Ok(())
    }

    fn count_lines_to(&mut self, lines: &[u8], end: usize) {
        if self.settings.line_numbers {
            self.lines_counted +=
                memchr_iter(self.settings.line_end, &lines[self.counted..end]).count() as u64;
            self.counted = end;
        }
    }

    fn print(&mut self, lines: &[u8], line: Range<usize>, selected: bool) -> io::Result<()> {
        self.count_lines_to(lines, line.start);
        self.printed_to = Some(self.base + line.end as u64 + 1);
        let (number, offset) = (self.lines_counted + 1, self.base + line.start as u64);
        self.printer.line(&Line {
            text: &lines[line],
            number,
            offset,
            selected,
        })
    }

    /// Lets go of the lines that can no longer be context, and returns their length.
    fn forget(&mut self, lines: &[u8]) -> usize {
        let length = self.context_start(lines, lines.len());
        self.count_lines_to(lines, length);
        self.counted = 0;
        self.base += length as u64;
        length
    }
}
