//! Rows as CSV, TSV or JSON Lines. The first two are as PostgreSQL's `COPY` writes them.

use std::collections::HashSet;

use super::Outcome;
use crate::kernel::{RowFormat, size};

/// A row is in memory whole.
pub(super) const MAX_ROW: usize = 32 << 20;

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "postgres"), allow(dead_code))]
pub(super) enum Field<'a> {
    Null,
    /// In SQLite it need not be UTF-8.
    Text(&'a [u8]),
    /// In decimal, or a word such as `NaN`.
    Number(&'a str),
    Boolean(bool),
    Json(&'a str),
    Binary(&'a [u8]),
}

pub(super) struct RowWriter<'a> {
    format: RowFormat,
    has_header: bool,
    /// Each column's name as a JSON string.
    keys: Vec<String>,
    column: usize,
    /// The header waits here for the first row, so that a query that fails prints nothing.
    line: Vec<u8>,
    emit: &'a mut dyn FnMut(&[u8]) -> Outcome,
}

impl<'a> RowWriter<'a> {
    pub fn new(format: RowFormat, header: bool, emit: &'a mut dyn FnMut(&[u8]) -> Outcome) -> Self {
        Self {
            format,
            has_header: header && format != RowFormat::Json,
            keys: Vec::new(),
            column: 0,
            line: Vec::new(),
            emit,
        }
    }

    pub fn begin(&mut self, names: &[&str]) -> Outcome {
        let mut seen = HashSet::new();
        if self.format == RowFormat::Json
            && let Some(name) = names.iter().find(|&name| !seen.insert(name))
        {
            return Err(format!(
                "two columns are named {name}, and a JSON object would lose one: rename it with AS"
            ));
        }
        self.keys = names.iter().map(crate::to_json).collect();
        if self.has_header {
            (names.iter()).try_for_each(|name| self.append(Field::Text(name.as_bytes())))?;
        }
        Ok(())
    }

    /// Takes the next field. A row is emitted with its last.
    pub fn field(&mut self, field: Field) -> Outcome {
        self.append(field)?;
        if self.column == 0 {
            (self.emit)(&self.line)?;
            self.line.clear();
        }
        Ok(())
    }

    pub fn finish(self) -> Outcome {
        match self.line.is_empty() {
            true => Ok(()),
            false => (self.emit)(&self.line),
        }
    }

    fn append(&mut self, field: Field) -> Outcome {
        let least = match field {
            Field::Text(bytes) | Field::Binary(bytes) => bytes.len(),
            Field::Json(text) => text.len(),
            _ => 0,
        };
        if self.line.len() + least > MAX_ROW {
            return Err(row_too_large());
        }
        let (line, key) = (&mut self.line, &self.keys[self.column]);
        match (self.format, self.column) {
            (RowFormat::Json, 0) => line.push(b'{'),
            (_, 0) => {}
            (RowFormat::Tsv, _) => line.push(b'\t'),
            _ => line.push(b','),
        }
        match self.format {
            RowFormat::Csv => plain(line, field, b"", csv),
            RowFormat::Tsv => plain(line, field, b"\\N", tsv),
            RowFormat::Json => json(line, key, field)?,
        }
        self.column = (self.column + 1) % self.keys.len();
        match (self.format, self.column) {
            (RowFormat::Json, 0) => line.extend(b"}\n"),
            (_, 0) => line.push(b'\n'),
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn row_too_large() -> String {
    let limit = size(MAX_ROW as u64);
    format!("a row is larger than the limit of {limit}: select a part of it with substr()")
}

fn plain(line: &mut Vec<u8>, field: Field, null: &[u8], escape: fn(&mut Vec<u8>, &[u8])) {
    match field {
        Field::Null => line.extend(null),
        Field::Text(text) => escape(line, text),
        Field::Number(text) | Field::Json(text) => escape(line, text.as_bytes()),
        Field::Boolean(value) => line.push(if value { b't' } else { b'f' }),
        Field::Binary(bytes) => escape(line, hexadecimal(bytes).as_bytes()),
    }
}

fn csv(line: &mut Vec<u8>, text: &[u8]) {
    let is_special = |byte: &u8| matches!(byte, b',' | b'"' | b'\n' | b'\r');
    if !text.is_empty() && !text.iter().any(is_special) {
        return line.extend(text);
    }
    line.push(b'"');
    for part in text.split_inclusive(|&byte| byte == b'"') {
        line.extend(part);
        line.extend(part.last().filter(|&&byte| byte == b'"'));
    }
    line.push(b'"');
}

fn tsv(line: &mut Vec<u8>, text: &[u8]) {
    for &byte in text {
        match byte {
            b'\t' => line.extend(b"\\t"),
            b'\n' => line.extend(b"\\n"),
            b'\r' => line.extend(b"\\r"),
            b'\\' => line.extend(b"\\\\"),
            _ => line.push(byte),
        }
    }
}

fn json(line: &mut Vec<u8>, key: &str, field: Field) -> Outcome {
    let string = |line: &mut Vec<u8>, text: &str| line.extend(crate::to_json(&text).as_bytes());
    line.extend(key.as_bytes());
    line.push(b':');
    match field {
        Field::Null => line.extend(b"null"),
        Field::Boolean(value) => line.extend(value.to_string().as_bytes()),
        Field::Number(text) if text.ends_with(|last: char| last.is_ascii_digit()) => {
            line.extend(text.as_bytes())
        }
        Field::Number(word) => string(line, word),
        // In JSON, a line can only break between tokens.
        Field::Json(text) => line.extend(text.bytes().filter(|byte| !b"\n\r".contains(byte))),
        Field::Binary(bytes) => string(line, &hexadecimal(bytes)),
        Field::Text(bytes) => match str::from_utf8(bytes) {
            Ok(text) => string(line, text),
            Err(_) => return Err(format!("{key} has text that is not UTF-8: cast it to BLOB")),
        },
    }
    Ok(())
}

fn hexadecimal(bytes: &[u8]) -> String {
    format!("\\x{}", hex::encode(bytes))
}
