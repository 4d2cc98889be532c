//! Finds where the first or last so many lines or bytes of an input end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::cli::{self, Context, Result, quoted};

/// Where passed bytes go.
pub type Sink = fn(&[u8]) -> Result;

pub struct Source<'a> {
    file: &'a File,
    path: &'a Path,
    /// What ends a line. `None` counts bytes.
    terminator: Option<u8>,
    block: Vec<u8>,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a File, path: &'a Path, terminator: Option<u8>) -> Self {
        Source {
            file,
            path,
            terminator,
            block: vec![0; cli::BLOCK_SIZE / 2],
        }
    }

    /// Reads at most `limit` bytes. A failure is reported, and ends the input.
    pub fn read(&mut self, limit: u64) -> &[u8] {
        let limit = limit.min(self.block.len() as u64) as usize;
        let length = self.file.read(&mut self.block[..limit]);
        let name = super::name(self.path);
        let length = cli::report(length.context(|| format!("error reading {}", quoted(name))));
        &self.block[..length.unwrap_or(0)]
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
        let mut line_lengths: VecDeque<usize> = VecDeque::new();
        loop {
            let block = self.read(u64::MAX);
            if block.is_empty() {
                return Ok(held.into());
            }
            let mut continues_line = held.back().is_some_and(|&last| Some(last) != terminator);
            held.extend(block);
            let due = match terminator {
                None => held.len().saturating_sub(count),
                Some(terminator) => {
                    for line in block.split_inclusive(|&byte| byte == terminator) {
                        match line_lengths.back_mut() {
                            Some(length) if continues_line => *length += line.len(),
                            _ => line_lengths.push_back(line.len()),
                        }
                        continues_line = false;
                    }
                    line_lengths
                        .drain(..line_lengths.len().saturating_sub(count))
                        .sum()
                }
            };
            let (front, back) = held.as_slices();
            sink(&front[..due.min(front.len())])?;
            sink(&back[..due.saturating_sub(front.len())])?;
            held.drain(..due);
        }
    }

    /// In a regular file of `size` bytes, moves to the last `count` by reading from the end.
    pub fn seek_last(&mut self, count: u64, size: u64) -> io::Result<()> {
        let start = self.file.stream_position()?;
        let position = match self.terminator {
            Some(terminator) if count > 0 => self.find_line(terminator, count, start, size)?,
            _ => size.saturating_sub(count),
        };
        self.file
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
            let length = (end - start).min(self.block.len() as u64);
            end = self.file.seek(SeekFrom::Start(end - length))?;
            let block = &mut self.block[..length as usize];
            self.file.read_exact(block)?;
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
