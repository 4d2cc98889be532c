//! A block to rows. The block may be a stranger's.

use std::ops::Range;

use super::{
    COLUMNS, DIGEST, DIGESTS, END, HEX, MAX_BODY, MAX_ROWS, MAX_TEXT, Model, NULL, NUMBER, RECENT,
    ROWS, Row, SHAPES, STREAMS, STRING, STRINGS, TIMES,
};

/// The rows of one block, in order of their ids.
pub struct Rows {
    text: String,
    rows: Vec<StoredRow>,
}

struct StoredRow {
    id: u64,
    texts: [Option<Range<usize>>; 5],
    started_at: i64,
    completed_at: Option<i64>,
    duration_ms: Option<i64>,
}

impl Rows {
    /// None for anything but a sound block. Time and memory are bounded whatever the bytes are.
    pub fn decode(block: &[u8]) -> Option<Self> {
        let size = zstd::zstd_safe::get_frame_content_size(block).ok()??;
        let size = usize::try_from(size)
            .ok()
            .filter(|&size| size <= MAX_BODY)?;
        let body = zstd::bulk::decompress(block, size).ok()?;
        let mut decoder = Decoder::new(&body)?;
        let mut rows = Vec::new();
        while !decoder.streams[ROWS].is_empty() && rows.len() < MAX_ROWS {
            rows.push(decoder.row()?);
        }
        let is_used_up = decoder.streams.iter().all(|stream| stream.is_empty());
        let text = String::from_utf8(decoder.text).ok()?;
        let decoded = Self { text, rows };
        let is_sound = (0..decoded.count()).all(|index| decoded.get(index).is_some());
        (is_used_up && is_sound).then_some(decoded)
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// The index of the first row whose id is `id` or above.
    pub fn position(&self, id: u64) -> usize {
        self.rows.partition_point(|row| row.id < id)
    }

    pub fn get(&self, index: usize) -> Option<(u64, Row<'_>)> {
        let stored = self.rows.get(index)?;
        let text = |field: usize| match stored.texts[field].clone() {
            Some(range) => self.text.get(range).map(Some),
            None => Some(None),
        };
        let row = Row {
            name: text(0)??,
            parameters: text(1)?,
            result: text(2)?,
            error: text(3)?,
            status: text(4)??,
            started_at: stored.started_at,
            completed_at: stored.completed_at,
            duration_ms: stored.duration_ms,
        };
        Some((stored.id, row))
    }
}

struct Decoder<'a> {
    /// What is left of each.
    streams: Vec<&'a [u8]>,
    model: Model,
    shapes: Vec<&'a [u8]>,
    /// Places in `text`.
    strings: Vec<Range<u32>>,
    text: Vec<u8>,
}

impl<'a> Decoder<'a> {
    fn new(mut body: &'a [u8]) -> Option<Self> {
        let lengths = (0..STREAMS).map(|_| usize::try_from(take_varint(&mut body)?).ok());
        let lengths = lengths.collect::<Option<Vec<_>>>()?;
        let streams = lengths.into_iter().map(|len| body.split_off(..len));
        let streams = streams.collect::<Option<_>>()?;
        body.is_empty().then(|| Self {
            streams,
            model: Model::default(),
            shapes: Vec::new(),
            strings: Vec::new(),
            text: Vec::new(),
        })
    }

    fn row(&mut self) -> Option<StoredRow> {
        let index = usize::try_from(self.take(ROWS)?).ok()?;
        let is_new = index == self.shapes.len();
        if is_new {
            self.shapes.push(self.streams[SHAPES]);
        }
        let mut shape = *self.shapes.get(index)?;
        let mut texts = [const { None }; 5];
        for text in &mut texts {
            *text = self.field(&mut shape)?;
        }
        if is_new {
            self.streams[SHAPES] = shape;
        }
        let step = u64::try_from(self.take(TIMES)?).ok()?;
        let id = self.model.id.checked_add(step).filter(|_| step > 0)?;
        let started_at = (self.model.started_at).wrapping_add(unzigzag(self.take(TIMES)?));
        (self.model.id, self.model.started_at) = (id, started_at);
        let optional = |code: u128| code.checked_sub(1).map(unzigzag);
        Some(StoredRow {
            id,
            texts,
            started_at,
            completed_at: optional(self.take(TIMES)?).map(|time| started_at.wrapping_add(time)),
            duration_ms: optional(self.take(TIMES)?),
        })
    }

    /// Each turn of the loop uses up part of a stream, and adds at most the size of the body.
    fn field(&mut self, shape: &mut &[u8]) -> Option<Option<Range<usize>>> {
        let start = self.text.len();
        loop {
            let literal = shape.iter().position(|&byte| byte >= NUMBER)?;
            self.text.extend(shape.split_off(..literal)?);
            if self.text.len() > MAX_TEXT || self.strings.len() > MAX_TEXT / 2 {
                return None;
            }
            match *shape.split_off_first()? {
                NUMBER => self.number((*shape.split_off_first()?).into())?,
                STRING => self.string((*shape.split_off_first()?).into())?,
                DIGEST => {
                    let start = self.text.len();
                    for byte in self.streams[DIGESTS].split_off(..8)? {
                        let digits = [byte >> 4, byte & 15].map(|digit| HEX[usize::from(digit)]);
                        self.text.extend(digits);
                    }
                    self.add_string(start);
                }
                NULL => return (self.text.len() == start).then_some(None),
                _ => return Some(Some(start..self.text.len())),
            }
        }
    }

    fn number(&mut self, column: usize) -> Option<()> {
        let last = self.model.numbers[column];
        let mut number = match self.take(COLUMNS + column)? {
            0 => last,
            code if code <= RECENT as u128 => self.model.recent[code as usize - 1],
            code => {
                let number = last.wrapping_add_signed(unzigzag(code - RECENT as u128));
                self.model.remember(number);
                number
            }
        };
        self.model.numbers[column] = number;
        let start = self.text.len();
        while number > 0 || self.text.len() == start {
            self.text.push(b'0' + (number % 10) as u8);
            number /= 10;
        }
        self.text[start..].reverse();
        Some(())
    }

    fn string(&mut self, column: usize) -> Option<()> {
        let (start, last) = (self.text.len(), self.model.strings[column]);
        let place = |range: &Range<u32>| range.start as usize..range.end as usize;
        let code = usize::try_from(self.take(COLUMNS + column)?).ok()?;
        let index = if code % 2 == 1 {
            let last = last.map_or(0..0, |index| place(&self.strings[index]));
            let shared = Some(code / 2).filter(|&shared| shared <= last.len())?;
            self.text
                .extend_from_within(last.start..last.start + shared);
            let rest = &mut self.streams[STRINGS];
            let len = rest.iter().position(|&byte| byte == END)?;
            self.text.extend(&rest.split_off(..=len)?[..len]);
            self.add_string(start)
        } else {
            let index = match code {
                0 => last?,
                _ => self.strings.len().checked_sub(code / 2)?,
            };
            self.text.extend_from_within(place(&self.strings[index]));
            index
        };
        self.model.strings[column] = Some(index);
        Some(())
    }

    fn add_string(&mut self, start: usize) -> usize {
        self.strings.push(start as u32..self.text.len() as u32);
        self.strings.len() - 1
    }

    fn take(&mut self, stream: usize) -> Option<u128> {
        take_varint(&mut self.streams[stream])
    }
}

fn unzigzag(code: u128) -> i64 {
    (code >> 1) as i64 ^ -((code & 1) as i64)
}

fn take_varint(bytes: &mut &[u8]) -> Option<u128> {
    let mut number = 0;
    for shift in (0..70).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
