use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};

use crate::output::{BUFFER_BYTES, Standard, Stdout};

/// A file or standard input, read in blocks and lent out by the line.
pub struct Input {
    /// None for standard input.
    file: Option<File>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    at_end: bool,
}

impl Input {
    /// `-` is standard input.
    pub fn open(name: &[u8]) -> io::Result<Self> {
        match name {
            b"-" => Ok(Self::stdin()),
            _ => File::open(crate::path(name)).map(Self::from),
        }
    }

    pub fn stdin() -> Self {
        Self {
            file: None,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            at_end: false,
        }
    }

    /// The next line, with its delimiter unless the input ends without one.
    #[inline]
    pub fn line(&mut self, delimiter: u8) -> io::Result<Option<&[u8]>> {
        let mut searched = 0;
        let length = loop {
            if let Some(at) = memchr::memchr(delimiter, &self.buffered()[searched..]) {
                break searched + at + 1;
            }
            searched = self.buffered().len();
            if !self.read_more()? {
                break searched;
            }
        };
        self.start += length;
        Ok((length > 0).then(|| &self.buffer[self.start - length..self.start]))
    }

    /// What has been read and not yet consumed.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Adds to [`Input::buffered`]. Returns false at the end of the input.
    pub fn read_more(&mut self) -> io::Result<bool> {
        if self.at_end {
            return Ok(false);
        }
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.buffer.len() - self.end < BUFFER_BYTES {
            self.buffer.resize(self.end + BUFFER_BYTES, 0);
        }
        let space = &mut self.buffer[self.end..];
        let count = match &mut self.file {
            Some(file) => file.read(space)?,
            None => UnbufferedStdin.read(space)?,
        };
        self.end += count;
        self.at_end = count == 0;
        Ok(count > 0)
    }
}

impl From<File> for Input {
    fn from(file: File) -> Self {
        Self {
            file: Some(file),
            ..Self::stdin()
        }
    }
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.start == self.end {
            self.read_more()?;
        }
        Ok(self.buffered())
    }

    fn consume(&mut self, count: usize) {
        self.start = (self.start + count).min(self.end);
    }
}

/// Standard input for tools that keep their own buffer. It flushes standard output before a read.
pub struct UnbufferedStdin;

impl Read for UnbufferedStdin {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        // Whoever feeds us may be waiting for our answer to the last line.
        Stdout.flush()?;
        Standard(0).file().read(into)
    }
}

/// Leaves the last `count` bytes that were read to the next reader of standard input.
pub fn unread_stdin(count: u64) {
    if count > 0 {
        // A pipe cannot give them back, and POSIX does not expect it to.
        let _ = Standard(0).file().seek_relative(-count.cast_signed());
    }
}
