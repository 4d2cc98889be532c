//! The output of `dd`. Blocks are counted here, but have no bearing on the size of a write.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use super::Blocks;

pub struct Output<'a> {
    file: BufWriter<&'a File>,
    block_size: u64,
    /// Whether to seek over blocks that hold only zeros.
    sparse: bool,
    /// The bytes in the present block.
    filled: u64,
    /// Whether the present block is all zeros so far, and none of it has been written.
    held_back: bool,
    /// The length of the blocks of zeros that have not been passed over yet.
    hole: u64,
    blocks: Blocks,
    bytes: u64,
}

impl<'a> Output<'a> {
    pub fn new(file: BufWriter<&'a File>, block_size: u64, sparse: bool) -> Self {
        Output {
            file,
            block_size,
            sparse,
            filled: 0,
            held_back: sparse,
            hole: 0,
            blocks: Blocks::default(),
            bytes: 0,
        }
    }

    pub fn write(&mut self, mut data: &[u8]) -> io::Result<()> {
        while !data.is_empty() {
            let room = (self.block_size - self.filled).min(data.len() as u64);
            let (piece, rest) = data.split_at(room as usize);
            if self.held_back && piece.iter().any(|&byte| byte != 0) {
                self.pass_hole()?;
                io::copy(
                    &mut io::Read::take(io::repeat(0), self.filled),
                    &mut self.file,
                )?;
                self.held_back = false;
            }
            if !self.held_back {
                self.file.write_all(piece)?;
            }
            self.filled += room;
            self.bytes += room;
            if self.filled == self.block_size {
                self.end_block();
            }
            data = rest;
        }
        Ok(())
    }

    pub fn repeat(&mut self, byte: u8, count: u64) -> io::Result<()> {
        (0..count).try_for_each(|_| self.write(&[byte]))
    }

    /// Ends the present block, full or not.
    pub fn end_block(&mut self) {
        self.blocks.count(self.filled, self.block_size);
        if self.held_back {
            self.hole += self.filled;
        }
        (self.filled, self.held_back) = (0, self.sparse);
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.end_block();
        if self.hole > 0 {
            self.pass_hole()?;
            let end = self.file.stream_position()?;
            if self.file.get_ref().metadata()?.len() < end {
                self.file.get_ref().set_len(end)?;
            }
        }
        self.flush()
    }

    /// The blocks and bytes so far. After a failed write, call [`Output::abandon`] first.
    pub fn progress(&self) -> (Blocks, u64) {
        (self.blocks, self.bytes)
    }

    /// Drops what could not be written, and takes it out of the counts.
    pub fn abandon(&mut self) {
        let empty = BufWriter::with_capacity(0, *self.file.get_ref());
        let (_, unwritten) = std::mem::replace(&mut self.file, empty).into_parts();
        self.bytes = self
            .bytes
            .saturating_sub(unwritten.map_or(0, |bytes| bytes.len() as u64));
        self.blocks = Blocks {
            full: self.bytes / self.block_size,
            partial: 0,
        };
        self.blocks
            .count(self.bytes % self.block_size, self.block_size);
    }

    fn pass_hole(&mut self) -> io::Result<()> {
        match std::mem::take(&mut self.hole) {
            0 => Ok(()),
            length => self.file.seek_relative(length.cast_signed()),
        }
    }
}
