//! Rows to a block.

use std::collections::HashMap;
use std::io;

use super::{
    COLUMNS, DIGEST, DIGESTS, END, HEX, MAX_ROWS, MAX_TEXT, Model, NULL, NUMBER, RECENT, ROWS, Row,
    SHAPES, STREAMS, STRING, STRINGS, TIMES,
};

const LEVEL: i32 = 9;

/// Makes one block.
pub struct Encoder {
    streams: Vec<Vec<u8>>,
    model: Model,
    rows: usize,
    text_len: usize,
    shapes: HashMap<Vec<u8>, usize>,
    columns: HashMap<Vec<u8>, u8>,
    strings: Vec<Vec<u8>>,
    string_indexes: HashMap<Vec<u8>, usize>,
}

impl Default for Encoder {
    fn default() -> Self {
        Self {
            streams: vec![Vec::new(); STREAMS],
            model: Model::default(),
            rows: 0,
            text_len: 0,
            shapes: HashMap::new(),
            columns: HashMap::new(),
            strings: Vec::new(),
            string_indexes: HashMap::new(),
        }
    }
}

impl Encoder {
    /// Adds a row, unless the block has no room for it or its id is not above the last.
    #[must_use]
    pub fn push(&mut self, id: u64, row: &Row) -> bool {
        let text_len = self.text_len + row.text_len();
        if self.rows == MAX_ROWS || text_len > MAX_TEXT || id <= self.model.id {
            return false;
        }
        let mut shape = Vec::new();
        for text in row.texts() {
            self.split(row.name, text.unwrap_or_default().as_bytes(), &mut shape);
            shape.push(if text.is_some() { END } else { NULL });
        }
        let known = self.shapes.len();
        let index = self.shapes.get(&shape).copied().unwrap_or(known);
        if index == known {
            self.streams[SHAPES].extend(&shape);
            self.shapes.insert(shape, index);
        }
        self.put(ROWS, index as u128);
        let optional = |time: Option<i64>, base: i64| {
            time.map_or(0, |time| 1 + zigzag(time.wrapping_sub(base)))
        };
        for number in [
            u128::from(id - self.model.id),
            zigzag(row.started_at.wrapping_sub(self.model.started_at)),
            optional(row.completed_at, row.started_at),
            optional(row.duration_ms, 0),
        ] {
            self.put(TIMES, number);
        }
        (self.model.id, self.model.started_at) = (id, row.started_at);
        (self.rows, self.text_len) = (self.rows + 1, text_len);
        true
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        let mut body = Vec::new();
        for stream in &self.streams {
            put_varint(&mut body, stream.len() as u128);
        }
        self.streams.iter().for_each(|stream| body.extend(stream));
        let mut compressor = zstd::bulk::Compressor::new(LEVEL)?;
        compressor.include_checksum(true)?;
        compressor.compress(&body)
    }

    /// Moves the values of JSON to the columns, and the rest to `shape`. Any other text survives too.
    fn split(&mut self, name: &str, text: &[u8], shape: &mut Vec<u8>) {
        let (mut at, mut copied, mut key) = (0, 0, &text[..0]);
        while let Some(&byte) = text.get(at) {
            let mut value = at..at + 1;
            if byte == b'"' {
                value = at + 1..closing_quote(text, at + 1);
                at = value.end + 1;
                if text.get(at) == Some(&b':') {
                    key = &text[value];
                    continue;
                }
            } else if byte.is_ascii_digit() {
                // A zero stands alone, and 19 digits always fit, so the number prints as it was.
                let digits = text[at..].iter().take(if byte == b'0' { 1 } else { 19 });
                at += digits.take_while(|digit| digit.is_ascii_digit()).count();
                value.end = at;
            } else {
                at += 1;
                continue;
            }
            let before = &text[copied..value.start];
            shape.extend(before);
            copied = value.end;
            let place = [name.as_bytes(), key, before].concat();
            let unused = self.columns.len() as u8;
            let column = *self.columns.entry(place).or_insert(unused);
            let value = &text[value];
            if byte != b'"' {
                shape.extend([NUMBER, column]);
                let append = |number, digit: &u8| number * 10 + u64::from(digit - b'0');
                self.number(column.into(), value.iter().fold(0, append));
            } else if let Some(digest) = as_digest(value).filter(|_| self.is_new(value)) {
                shape.push(DIGEST);
                self.streams[DIGESTS].extend(digest.to_be_bytes());
                self.add_string(value);
            } else {
                shape.extend([STRING, column]);
                self.string(column.into(), value);
            }
        }
        shape.extend(&text[copied..]);
    }

    fn number(&mut self, column: usize, number: u64) {
        let last = std::mem::replace(&mut self.model.numbers[column], number);
        let difference = zigzag(number.wrapping_sub(last) as i64);
        let code = match self.model.recent.iter().position(|&seen| seen == number) {
            _ if difference == 0 => 0,
            Some(age) => 1 + age as u128,
            None => {
                self.model.remember(number);
                RECENT as u128 + difference
            }
        };
        self.put(COLUMNS + column, code);
    }

    fn string(&mut self, column: usize, string: &[u8]) {
        let last = self.model.strings[column];
        let (index, code) = match self.string_indexes.get(string) {
            Some(&index) if Some(index) == last => (index, 0),
            Some(&index) => (index, 2 * (self.strings.len() - index)),
            None => {
                let last = last.map_or(&[][..], |index| &self.strings[index]);
                let shared = last.iter().zip(string).take_while(|(a, b)| a == b).count();
                self.streams[STRINGS].extend(&string[shared..]);
                self.streams[STRINGS].push(END);
                (self.add_string(string), 2 * shared + 1)
            }
        };
        self.model.strings[column] = Some(index);
        self.put(COLUMNS + column, code as u128);
    }

    fn is_new(&self, string: &[u8]) -> bool {
        !self.string_indexes.contains_key(string)
    }

    fn add_string(&mut self, string: &[u8]) -> usize {
        let index = self.strings.len();
        self.strings.push(string.to_vec());
        self.string_indexes.insert(string.to_vec(), index);
        index
    }

    fn put(&mut self, stream: usize, number: u128) {
        put_varint(&mut self.streams[stream], number);
    }
}

/// The end of the text, if there is none.
fn closing_quote(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| byte != b'"') {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

fn as_digest(text: &[u8]) -> Option<u64> {
    let append =
        |number: u64, digit| Some(number << 4 | HEX.iter().position(|hex| hex == digit)? as u64);
    <&[u8; 16]>::try_from(text).ok()?.iter().try_fold(0, append)
}

fn zigzag(number: i64) -> u128 {
    ((number << 1 ^ number >> 63) as u64).into()
}

fn put_varint(bytes: &mut Vec<u8>, mut number: u128) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
