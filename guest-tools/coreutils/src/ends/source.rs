//! Finds where the first or last so many lines or bytes of an input end.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::cli::{self, Context, Result, quoted};
use crate::input::{BLOCK_SIZE, Operand, count_byte};

/// Most calls want a few lines, and whatever is read from a file goes on the tape.
const FIRST_READ_SIZE: usize = 8 << 10;

/// Where passed bytes go.
pub type Sink = fn(&[u8]) -> Result;

pub struct Source<'a> {
    input: &'a Operand,
    path: &'a Path,
    /// What ends a line. `None` counts bytes.
    terminator: Option<u8>,
    block: Vec<u8>,
    read_size: usize,
}

impl<'a> Source<'a> {
    pub fn new(input: &'a Operand, path: &'a Path, terminator: Option<u8>) -> Self {
        Source {
            input,
            path,
            terminator,
            block: Vec::new(),
            read_size: FIRST_READ_SIZE,
        }
    }

    /// Reads at most `limit` bytes. A failure is reported, and ends the input.
    pub fn read(&mut self, limit: u64) -> &[u8] {
        let limit = limit.min(self.next_read_size()) as usize;
        self.block.clear();
        let outcome = self.input.read_into(&mut self.block, limit);
        cli::report(
            outcome.context(|| format!("error reading {}", quoted(super::name(self.path)))),
        );
        &self.block
    }

    fn next_read_size(&mut self) -> u64 {
        std::mem::replace(&mut self.read_size, BLOCK_SIZE) as u64
    }

    /// Gives `sink` the first `count`. Returns what was read beyond them, or `None` at the end.
    pub fn pass_first(&mut self, mut count: u64, sink: Sink) -> Result<Option<Vec<u8>>> {
        let terminator = self.terminator;
        while count > 0 {
            let block = self.read(if terminator.is_some() {
                u64::MAX
            } else {
                count
            });
            if block.is_empty() {
                return Ok(None);
            }
            if let Some(terminator) = terminator {
                for end in memchr::memchr_iter(terminator, block) {
                    count -= 1;
                    if count == 0 {
                        sink(&block[..=end])?;
                        return Ok(Some(block[end + 1..].into()));
                    }
                }
            } else {
                count -= block.len() as u64;
            }
            sink(block)?;
        }
        Ok(Some(Vec::new()))
    }

    /// Gives `sink` all but the last `count`, and returns those.
    pub fn pass_all_but_last(&mut self, count: u64, sink: Sink) -> Result<Vec<u8>> {
        let terminator = self.terminator;
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        let mut held = VecDeque::new();
        let mut terminators = 0;
        loop {
            let block = self.read(u64::MAX);
            let Some(&last) = block.last() else {
                return Ok(held.into());
            };
            held.extend(block);
            let (front, back) = held.as_slices();
            let due = match terminator {
                None => held.len().saturating_sub(count),
                Some(_) if count == 0 => held.len(),
                Some(terminator) => {
                    terminators += count_byte(terminator, block);
                    let lines = terminators + usize::from(last != terminator);
                    let surplus = lines.saturating_sub(count);
                    terminators -= surplus;
                    length_of_lines(surplus, terminator, front, back)
                }
            };
            sink(&front[..due.min(front.len())])?;
            sink(&back[..due.saturating_sub(front.len())])?;
            held.drain(..due);
        }
    }

    /// In a regular file of `size` bytes, moves to the last `count` by reading from the end.
    pub fn seek_last(&mut self, count: u64, size: u64) -> io::Result<()> {
        let start = self.input.file().stream_position()?;
        let position = match self.terminator {
            Some(terminator) if count > 0 => self.find_line(terminator, count, start, size)?,
            _ => size.saturating_sub(count),
        };
        self.input
            .file()
            .seek(SeekFrom::Start(position.max(start)))
            .map(drop)
    }

    fn find_line(
        &mut self,
        terminator: u8,
        mut count: u64,
        start: u64,
        size: u64,
    ) -> io::Result<u64> {
        // A terminator in the last byte starts no line.
        let mut end = size.saturating_sub(1);
        while end > start {
            let length = (end - start).min(self.next_read_size());
            self.block.resize(length as usize, 0);
            end = self.input.file().seek(SeekFrom::Start(end - length))?;
            let block = &mut self.block;
            self.input.file().read_exact(block)?;
            for found in memchr::memrchr_iter(terminator, block) {
                count -= 1;
                if count == 0 {
                    return Ok(end + found as u64 + 1);
                }
            }
        }
        Ok(start)
    }

    /// Writes all that is left.
    pub fn write_rest(&mut self) -> Result {
        while let block @ [_, ..] = self.read(u64::MAX) {
            cli::write(block)?;
        }
        Ok(())
    }
}

/// How many bytes the first `count` lines take in the text that `front` and `back` make together.
fn length_of_lines(count: usize, terminator: u8, front: &[u8], back: &[u8]) -> usize {
    let in_back = memchr::memchr_iter(terminator, back).map(|end| front.len() + end);
    let mut ends = memchr::memchr_iter(terminator, front).chain(in_back);
    let end = count.checked_sub(1).and_then(|last| ends.nth(last));
    end.map_or(0, |end| end + 1)
}
