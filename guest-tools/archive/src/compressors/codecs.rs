//! The three formats, each from a library.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use lzma_rust2::{XzOptions, XzReader, XzWriter};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::CompressionLevel;
use tapebox_toolkit::{Input, warn};

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Bzip2,
    Xz,
    Zstd,
}

impl Codec {
    pub fn name(self) -> &'static str {
        ["bzip2", "xz", "zstd"][self as usize]
    }

    /// Each suffix of compressed files, the usual one first, and what it stands for.
    pub fn suffixes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Bzip2 => &[
                (".bz2", ""),
                (".bz", ""),
                (".tbz2", ".tar"),
                (".tbz", ".tar"),
            ],
            Self::Xz => &[(".xz", ""), (".txz", ".tar")],
            Self::Zstd => &[(".zst", ""), (".tzst", ".tar")],
        }
    }

    pub fn recognizes(self, input: &mut Input) -> io::Result<bool> {
        while input.buffered().len() < 8 && input.read_more()? {}
        Ok(match self {
            Self::Bzip2 => input.buffered().starts_with(b"BZh"),
            Self::Xz => input.buffered().starts_with(b"\xfd7zXZ\0"),
            Self::Zstd => {
                input.buffered().starts_with(b"\x28\xb5\x2f\xfd")
                    || skippable_length(input.buffered()).is_some()
            }
        })
    }

    pub fn compress(
        self,
        input: &mut Input,
        output: &mut dyn Write,
        level: Option<u32>,
    ) -> io::Result<()> {
        match self {
            Self::Bzip2 => {
                let mut encoder = bzip2::write::BzEncoder::new(
                    output,
                    bzip2::Compression::new(level.unwrap_or(9).max(1)),
                );
                io::copy(input, &mut encoder)?;
                encoder.finish().map(drop)
            }
            Self::Xz => {
                // The higher levels only add memory, more than a run has by default.
                let mut encoder =
                    XzWriter::new(output, XzOptions::with_preset(level.unwrap_or(6).min(6)))?;
                io::copy(input, &mut encoder)?;
                encoder.finish().map(drop)
            }
            Self::Zstd => {
                let (mut input, mut output) = (Guarded(Ok(input)), Guarded(Ok(output)));
                ruzstd::encoding::compress(&mut input, &mut output, CompressionLevel::Fastest);
                input.0.and(output.0).map(drop)
            }
        }
    }

    pub fn decompress(self, input: &mut Input, output: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Bzip2 => {
                while self.recognizes(input)? {
                    io::copy(&mut bzip2::bufread::BzDecoder::new(&mut *input), output)?;
                }
                match input.buffered() {
                    [] => {}
                    b"B" | b"BZ" => return Err(ErrorKind::UnexpectedEof.into()),
                    _ => warn("trailing garbage after EOF ignored"),
                }
                Ok(())
            }
            Self::Xz => io::copy(&mut XzReader::new(input, true), output).map(drop),
            Self::Zstd => {
                while self.recognizes(input)? {
                    zstd_frame(input, output)?;
                }
                match input.fill_buf()? {
                    [] => Ok(()),
                    _ => Err(io::Error::other("unknown header")),
                }
            }
        }
    }
}

/// The whole length of the zstd frame that this starts with, if it is one that holds no data.
fn skippable_length(start: &[u8]) -> Option<u64> {
    let [0x50..=0x5f, 0x2a, 0x4d, 0x18, rest @ ..] = start else {
        return None;
    };
    Some(8 + u64::from(u32::from_le_bytes(*rest.first_chunk()?)))
}

fn zstd_frame(input: &mut Input, output: &mut dyn Write) -> io::Result<()> {
    if let Some(length) = skippable_length(input.buffered()) {
        let skipped = io::copy(&mut input.take(length), &mut io::sink())?;
        return if skipped == length {
            Ok(())
        } else {
            Err(ErrorKind::UnexpectedEof.into())
        };
    }
    let mut decoder = StreamingDecoder::new(input).map_err(io::Error::other)?;
    io::copy(&mut decoder, output)?;
    let frame = decoder.into_frame_decoder();
    match frame.get_checksum_from_data() {
        Some(stored) if Some(stored) != frame.get_calculated_checksum() => {
            Err(io::Error::other("restored data doesn't match checksum"))
        }
        _ => Ok(()),
    }
}

/// Keeps a stream's first error from the zstd encoder, which would panic on it.
struct Guarded<T>(io::Result<T>);

impl<T> Guarded<T> {
    fn attempt<R: Default>(&mut self, operation: impl FnOnce(&mut T) -> io::Result<R>) -> R {
        let outcome = self.0.as_mut().map_or_else(|_| Ok(R::default()), operation);
        outcome.unwrap_or_else(|error| {
            self.0 = Err(error);
            R::default()
        })
    }
}

impl<T: Read> Read for Guarded<T> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        Ok(self.attempt(|stream| stream.read(into)))
    }
}

impl<T: Write> Write for Guarded<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|stream| stream.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(Write::flush);
        Ok(())
    }
}
