//! The gzip format of RFC 1952, around flate2's deflate streams.

use std::io::{self, BufRead, Read, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc, Decompress, FlushDecompress, Status};
use tapebox_toolkit::Input;

const DEFLATE: u8 = 8;
const UNIX: u8 = 3;
const HAS_CHECKSUM: u8 = 2;
const HAS_EXTRA: u8 = 4;
const HAS_NAME: u8 = 8;
const HAS_COMMENT: u8 = 16;
const RESERVED: u8 = 0xe0;
const TRAILER_BYTES: u64 = 8;
/// For a name or a comment.
const LONGEST_TEXT: u64 = 1 << 20;

#[derive(Default)]
pub struct Header {
    pub name: Option<Vec<u8>>,
    /// 0 if there is none.
    pub time: u32,
    pub length: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub plain: u64,
    pub packed: u64,
    /// How much of `packed` is a header and a trailer.
    pub overhead: u64,
    pub checksum: u32,
}

impl Sizes {
    pub fn ratio(&self) -> String {
        let saved = self.plain as f64 - (self.packed as f64 - self.overhead as f64);
        format!(
            "{:5.1}%",
            if self.plain == 0 {
                0.0
            } else {
                100.0 * saved / self.plain as f64
            }
        )
    }
}

pub enum Fault {
    Read(io::Error),
    Write(io::Error),
    /// What is wrong with the data.
    Invalid(&'static str),
    /// Whether the checksum is wrong, and whether the length is.
    Mismatch([bool; 2]),
    Unknown(String),
}

const TRUNCATED: Fault = Fault::Invalid("unexpected end of file");

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof {
            TRUNCATED
        } else {
            Self::Read(error)
        }
    }
}

/// What the input goes on with.
#[derive(PartialEq)]
pub enum Ahead {
    Nothing,
    Member,
    Other,
}

pub fn look_ahead(input: &mut Input) -> io::Result<Ahead> {
    while input.buffered().len() < 4 && input.read_more()? {}
    Ok(match input.buffered() {
        [] => Ahead::Nothing,
        [0x1f, 0x8b, ..] => Ahead::Member,
        _ => Ahead::Other,
    })
}

pub fn compress(
    input: &mut Input,
    output: &mut dyn Write,
    header: &Header,
    level: u32,
) -> Result<Sizes, Fault> {
    let flags = if header.name.is_some() { HAS_NAME } else { 0 };
    let effort = match level {
        1 => 4,
        9 => 2,
        _ => 0,
    };
    let mut start = [
        &[0x1f, 0x8b, DEFLATE, flags],
        &header.time.to_le_bytes()[..],
        &[effort, UNIX],
    ]
    .concat();
    start.extend(header.name.iter().flat_map(|name| name.iter().chain(&[0])));
    output.write_all(&start).map_err(Fault::Write)?;
    // The library's level 1 gives up far more than gzip's does.
    let mut encoder = DeflateEncoder::new(output, Compression::new(level.max(2)));
    let mut checksum = Crc::new();
    while let block @ [_, ..] = input.fill_buf()? {
        checksum.update(block);
        encoder.write_all(block).map_err(Fault::Write)?;
        let length = block.len();
        input.consume(length);
    }
    encoder.try_finish().map_err(Fault::Write)?;
    let overhead = start.len() as u64 + TRAILER_BYTES;
    let sizes = Sizes {
        plain: encoder.total_in(),
        packed: encoder.total_out() + overhead,
        overhead,
        checksum: checksum.sum(),
    };
    let trailer = [sizes.checksum, sizes.plain as u32].map(u32::to_le_bytes);
    encoder
        .finish()
        .and_then(|output| output.write_all(trailer.as_flattened()))
        .map_err(Fault::Write)?;
    Ok(sizes)
}

fn array<const N: usize>(input: &mut Input) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

pub fn read_header(input: &mut Input) -> Result<Header, Fault> {
    let fixed: [u8; 10] = array(input)?;
    let (method, flags) = (fixed[2], fixed[3]);
    if method != DEFLATE {
        return Err(Fault::Unknown(format!(
            ": unknown method {method} -- not supported"
        )));
    } else if flags & RESERVED != 0 {
        return Err(Fault::Unknown(format!(
            " has flags {flags:#x} -- not supported"
        )));
    }
    let mut bytes = fixed.to_vec();
    if flags & HAS_EXTRA != 0 {
        let length = array(input)?;
        let mut extra = vec![0; u16::from_le_bytes(length).into()];
        input.read_exact(&mut extra)?;
        bytes.extend(length.iter().chain(&extra));
    }
    let mut name = None;
    for flag in [HAS_NAME, HAS_COMMENT]
        .into_iter()
        .filter(|flag| flags & flag != 0)
    {
        let mut text = Vec::new();
        input.by_ref().take(LONGEST_TEXT).read_until(0, &mut text)?;
        bytes.extend(&text);
        if text.pop() != Some(0) {
            return Err(TRUNCATED);
        }
        name = name.or((flag == HAS_NAME).then_some(text));
    }
    if flags & HAS_CHECKSUM != 0 {
        let mut checksum = Crc::new();
        checksum.update(&bytes);
        let stored = array(input)?;
        if u16::from_le_bytes(stored) != checksum.sum() as u16 {
            return Err(Fault::Unknown(": header checksum does not match".into()));
        }
        bytes.extend(stored);
    }
    Ok(Header {
        name,
        time: u32::from_le_bytes([fixed[4], fixed[5], fixed[6], fixed[7]]),
        length: bytes.len() as u64,
    })
}

/// Decompresses the member whose header has been read, and those that follow it directly.
pub fn decompress(
    input: &mut Input,
    output: &mut dyn Write,
    first: &Header,
) -> Result<Sizes, Fault> {
    let mut sizes = Sizes {
        packed: first.length,
        overhead: first.length + TRAILER_BYTES,
        ..Sizes::default()
    };
    let mut inflater = Decompress::new(false);
    let mut buffer = vec![0; crate::system::BUFFER_BYTES];
    loop {
        let mut checksum = Crc::new();
        loop {
            let (read, written) = (inflater.total_in(), inflater.total_out());
            let status = inflater.decompress(input.fill_buf()?, &mut buffer, FlushDecompress::None);
            let (read, written) = (
                (inflater.total_in() - read) as usize,
                (inflater.total_out() - written) as usize,
            );
            input.consume(read);
            checksum.update(&buffer[..written]);
            output.write_all(&buffer[..written]).map_err(Fault::Write)?;
            match status {
                Err(_) => return Err(Fault::Invalid("invalid compressed data--format violated")),
                Ok(Status::StreamEnd) => break,
                Ok(_) if read == 0 && written == 0 => return Err(TRUNCATED),
                Ok(_) => {}
            }
        }
        let stored = [array(input)?, array(input)?].map(u32::from_le_bytes);
        let wrong = [
            stored[0] != checksum.sum(),
            stored[1] != inflater.total_out() as u32,
        ];
        if wrong.contains(&true) {
            return Err(Fault::Mismatch(wrong));
        }
        sizes.checksum = checksum.sum();
        sizes.plain += inflater.total_out();
        sizes.packed += inflater.total_in() + TRAILER_BYTES;
        if look_ahead(input)? != Ahead::Member {
            return Ok(sizes);
        }
        sizes.packed += read_header(input)?.length;
        inflater.reset(false);
    }
}
