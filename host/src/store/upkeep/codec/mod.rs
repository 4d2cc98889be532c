//! The blocks of `tape_archive`, a frozen format that `docs/format.md` describes.
//!
//! A row is split into its shape, which few rows differ in, and the numbers and strings that fill
//! it. Like values go to one column as differences, where Zstandard finds their patterns.
//!
//! The fuzz targets include this module, so it uses nothing else of the crate.

mod decoder;
mod encoder;

pub use self::decoder::Rows;
pub use self::encoder::Encoder;

pub const MAX_ROWS: usize = 16_384;
/// The most text that a block's rows have together.
const MAX_TEXT: usize = 4 << 20;
/// Above what that much text can become.
const MAX_BODY: usize = 16 << 20;

// The streams of a body, of which the last 256 are columns.
const ROWS: usize = 0;
const TIMES: usize = 1;
const SHAPES: usize = 2;
const STRINGS: usize = 3;
const DIGESTS: usize = 4;
const COLUMNS: usize = 5;
const STREAMS: usize = COLUMNS + 256;

// The marks in a shape, which UTF-8 never has. A column's number follows each of the first two.
const NUMBER: u8 = 0xfb;
const STRING: u8 = 0xfc;
const DIGEST: u8 = 0xfd;
const NULL: u8 = 0xfe;
const END: u8 = 0xff;

const RECENT: usize = 8;
const HEX: &[u8; 16] = b"0123456789abcdef";

/// A row of `tool_calls` without its id. Times are seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row<'a> {
    pub name: &'a str,
    pub parameters: Option<&'a str>,
    pub result: Option<&'a str>,
    pub error: Option<&'a str>,
    pub status: &'a str,
    pub started_at: i64,
    pub completed_at: Option<i64>,
    pub duration_ms: Option<i64>,
}

impl Row<'_> {
    /// Whether an empty block has room for it.
    pub fn fits_a_block(&self) -> bool {
        self.text_len() <= MAX_TEXT
    }

    pub fn text_len(&self) -> usize {
        self.texts().iter().flatten().map(|text| text.len()).sum()
    }

    pub fn texts(&self) -> [Option<&str>; 5] {
        let (name, status) = (Some(self.name), Some(self.status));
        [name, self.parameters, self.result, self.error, status]
    }
}

/// What the encoder and the decoder both know of the rows so far.
struct Model {
    id: u64,
    started_at: i64,
    /// Each column's last number, and the index of its last string.
    numbers: [u64; 256],
    strings: [Option<usize>; 256],
    /// The last large numbers that were written as differences, newest first.
    recent: [u64; RECENT],
}

impl Default for Model {
    fn default() -> Self {
        Self {
            id: 0,
            started_at: 0,
            numbers: [0; 256],
            strings: [None; 256],
            recent: [0; RECENT],
        }
    }
}

impl Model {
    fn remember(&mut self, number: u64) {
        if number >= 64 {
            self.recent.rotate_right(1);
            self.recent[0] = number;
        }
    }
}
