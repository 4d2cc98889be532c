//! The conversions of `dd` that change data. Each keeps its place from one chunk to the next.

use std::io;

use super::operands::{Settings, Words};
use super::output::Output;

/// POSIX's table from ASCII to EBCDIC.
const EBCDIC: &[u8; 256] = b"\
    \x00\x01\x02\x03\x37\x2d\x2e\x2f\x16\x05\x25\x0b\x0c\x0d\x0e\x0f\
    \x10\x11\x12\x13\x3c\x3d\x32\x26\x18\x19\x3f\x27\x1c\x1d\x1e\x1f\
    \x40\x5a\x7f\x7b\x5b\x6c\x50\x7d\x4d\x5d\x5c\x4e\x6b\x60\x4b\x61\
    \xf0\xf1\xf2\xf3\xf4\xf5\xf6\xf7\xf8\xf9\x7a\x5e\x4c\x7e\x6e\x6f\
    \x7c\xc1\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xd1\xd2\xd3\xd4\xd5\xd6\
    \xd7\xd8\xd9\xe2\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xad\xe0\xbd\x9a\x6d\
    \x79\x81\x82\x83\x84\x85\x86\x87\x88\x89\x91\x92\x93\x94\x95\x96\
    \x97\x98\x99\xa2\xa3\xa4\xa5\xa6\xa7\xa8\xa9\xc0\x4f\xd0\x5f\x07\
    \x20\x21\x22\x23\x24\x15\x06\x17\x28\x29\x2a\x2b\x2c\x09\x0a\x1b\
    \x30\x31\x1a\x33\x34\x35\x36\x08\x38\x39\x3a\x3b\x04\x14\x3e\xe1\
    \x41\x42\x43\x44\x45\x46\x47\x48\x49\x51\x52\x53\x54\x55\x56\x57\
    \x58\x59\x62\x63\x64\x65\x66\x67\x68\x69\x70\x71\x72\x73\x74\x75\
    \x76\x77\x78\x80\x8a\x8b\x8c\x8d\x8e\x8f\x90\x6a\x9b\x9c\x9d\x9e\
    \x9f\xa0\xaa\xab\xac\x4a\xae\xaf\xb0\xb1\xb2\xb3\xb4\xb5\xb6\xb7\
    \xb8\xb9\xba\xbb\xbc\xa1\xbe\xbf\xca\xcb\xcc\xcd\xce\xcf\xda\xdb\
    \xdc\xdd\xde\xdf\xea\xeb\xec\xed\xee\xef\xfa\xfb\xfc\xfd\xfe\xff";

/// Where POSIX's table for `conv=ibm` differs from it.
const IBM_CHANGES: [(u8, u8); 5] = [
    (b'^', 0x5f),
    (b'~', 0xa1),
    (0xcb, 0x9a),
    (0xd5, 0xad),
    (0xe5, 0xbd),
];

fn decode(conversions: &Words, byte: u8) -> u8 {
    let decoded = (0..=u8::MAX).zip(EBCDIC).find(|(_, code)| **code == byte);
    decoded
        .filter(|_| conversions.has("ascii"))
        .map_or(byte, |(ascii, _)| ascii)
}

fn change_case(conversions: &Words, byte: u8) -> u8 {
    match (conversions.has("lcase"), conversions.has("ucase")) {
        (true, _) => byte.to_ascii_lowercase(),
        (_, true) => byte.to_ascii_uppercase(),
        _ => byte,
    }
}

fn encode(conversions: &Words, byte: u8) -> u8 {
    match IBM_CHANGES.iter().find(|(ascii, _)| *ascii == byte) {
        Some((_, code)) if conversions.has("ibm") => *code,
        _ if conversions.has_any(&["ebcdic", "ibm"]) => EBCDIC[usize::from(byte)],
        _ => byte,
    }
}

pub struct Converter {
    table: Option<[u8; 256]>,
    swaps_pairs: bool,
    /// The first byte of a pair whose second is yet to be read.
    unpaired: Option<u8>,
    records: Records,
}

impl Converter {
    pub fn new(settings: &Settings) -> Converter {
        let words = &settings.conversions;
        let translate = |byte: usize| encode(words, change_case(words, decode(words, byte as u8)));
        let translates = words.has_any(&["ascii", "ebcdic", "ibm", "lcase", "ucase"]);
        let shape = match (settings.blocks_to(), settings.unblocks_from()) {
            (Some(size), _) => Shape::Block(size),
            (_, Some(size)) => Shape::Unblock(size),
            _ => Shape::Unchanged,
        };
        let (space, newline) = (encode(words, b' '), encode(words, b'\n'));
        Converter {
            table: translates.then(|| std::array::from_fn(translate)),
            swaps_pairs: words.has("swab"),
            unpaired: None,
            records: Records {
                shape,
                space,
                newline,
                column: 0,
                spaces: 0,
                truncated: 0,
            },
        }
    }

    /// What `conv=sync` pads input blocks with.
    pub fn padding(&self) -> u8 {
        if matches!(self.records.shape, Shape::Unchanged) {
            0
        } else {
            b' '
        }
    }

    pub fn truncated_records(&self) -> u64 {
        self.records.truncated
    }

    pub fn convert(&mut self, mut data: &mut [u8], output: &mut Output) -> io::Result<()> {
        if let Some(table) = &self.table {
            data.iter_mut()
                .for_each(|byte| *byte = table[usize::from(*byte)]);
        }
        if self.swaps_pairs && !data.is_empty() {
            if let Some(first) = self.unpaired.take() {
                self.records.write(&[data[0], first], output)?;
                data = &mut data[1..];
            }
            if data.len() % 2 == 1 {
                self.unpaired = data.split_off_last_mut().copied();
            }
            data.chunks_exact_mut(2).for_each(<[u8]>::reverse);
        }
        self.records.write(data, output)
    }

    pub fn finish(&mut self, output: &mut Output) -> io::Result<()> {
        self.records
            .write(self.unpaired.take().as_slice(), output)?;
        if self.records.column > 0 {
            self.records.end(output)
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Copy)]
enum Shape {
    Unchanged,
    /// Lines become records of this size.
    Block(u64),
    /// Records of this size become lines.
    Unblock(u64),
}

struct Records {
    shape: Shape,
    space: u8,
    newline: u8,
    /// The bytes read of the present line or record.
    column: u64,
    /// Spaces held back until it is clear that they do not end their record.
    spaces: u64,
    truncated: u64,
}

impl Records {
    fn write(&mut self, data: &[u8], output: &mut Output) -> io::Result<()> {
        match self.shape {
            Shape::Unchanged => output.write(data),
            Shape::Block(size) => data
                .iter()
                .try_for_each(|&byte| self.block(byte, size, output)),
            Shape::Unblock(size) => data
                .iter()
                .try_for_each(|&byte| self.unblock(byte, size, output)),
        }
    }

    fn block(&mut self, byte: u8, size: u64, output: &mut Output) -> io::Result<()> {
        if byte == self.newline {
            return self.end(output);
        }
        self.truncated += u64::from(self.column == size);
        self.column += 1;
        if self.column <= size {
            output.write(&[byte])
        } else {
            Ok(())
        }
    }

    fn unblock(&mut self, byte: u8, size: u64, output: &mut Output) -> io::Result<()> {
        if self.column == size {
            self.end(output)?;
        }
        self.column += 1;
        if byte == self.space {
            self.spaces += 1;
            return Ok(());
        }
        output.repeat(self.space, std::mem::take(&mut self.spaces))?;
        output.write(&[byte])
    }

    fn end(&mut self, output: &mut Output) -> io::Result<()> {
        let column = std::mem::take(&mut self.column);
        self.spaces = 0;
        match self.shape {
            Shape::Unchanged => Ok(()),
            Shape::Block(size) => output.repeat(self.space, size.saturating_sub(column)),
            Shape::Unblock(_) => output.write(&[self.newline]),
        }
    }
}
