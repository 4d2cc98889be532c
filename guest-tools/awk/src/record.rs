//! `$0` and its fields, which are split only as far as a program looks.

use crate::splitter::{Spans, Splitter};
use crate::value::Value;

pub struct Record {
    text: Vec<u8>,
    spans: Spans,
    is_split: bool,
    /// The fields that were read or assigned as values, with `$0` first.
    values: Vec<Option<Value>>,
    /// Whether a field has changed since `text` was made.
    is_stale: bool,
    /// A change of `FS` applies from the next record on.
    next_splitter: Option<Splitter>,
    splitter: Splitter,
    pub ignore_case: bool,
    /// `OFS`.
    pub separator: Vec<u8>,
    /// `CONVFMT`.
    pub number_format: Vec<u8>,
}

impl Record {
    pub fn new() -> Self {
        Self {
            text: Vec::new(),
            spans: Spans::new(),
            is_split: false,
            values: Vec::new(),
            is_stale: false,
            next_splitter: None,
            splitter: Splitter::Blanks,
            ignore_case: false,
            separator: Vec::new(),
            number_format: Vec::new(),
        }
    }

    pub fn set_splitter(&mut self, splitter: Splitter) {
        self.next_splitter = Some(splitter);
    }

    /// Takes `text` as the record, and leaves the old buffer in its place.
    pub fn swap_text(&mut self, text: &mut Vec<u8>) {
        std::mem::swap(&mut self.text, text);
        self.spans.clear();
        self.values.clear();
        (self.is_split, self.is_stale) = (false, false);
        if let Some(splitter) = self.next_splitter.take() {
            self.splitter = splitter;
        }
    }

    #[inline]
    fn split(&mut self, wanted: usize) {
        if !self.is_split && self.spans.len() < wanted {
            self.is_split =
                self.splitter
                    .split(&self.text, self.ignore_case, &mut self.spans, wanted);
        }
    }

    pub fn field_count(&mut self) -> usize {
        self.split(usize::MAX);
        self.spans.len()
    }

    pub fn set_field_count(&mut self, count: usize) {
        self.split(usize::MAX);
        self.spans.resize(count, 0..0);
        self.values.resize(count + 1, None);
        self.values[0] = None;
        self.is_stale = true;
    }

    #[inline]
    pub fn whole(&mut self) -> &[u8] {
        if self.is_stale {
            self.join();
        }
        &self.text
    }

    /// A field's text, without a copy. None if it is held as a value, which may differ.
    #[inline(always)]
    pub fn unchanged(&mut self, number: usize) -> Option<&[u8]> {
        if number == 0 {
            return Some(self.whole());
        }
        if let Some(Some(_)) = self.values.get(number) {
            return None;
        }
        self.split(number);
        Some(
            self.spans
                .get(number - 1)
                .map_or(b"", |span| &self.text[span.clone()]),
        )
    }

    pub fn field(&mut self, number: usize) -> Value {
        if let Some(Some(value)) = self.values.get(number) {
            return value.clone();
        }
        let value = Value::input(self.unchanged(number).unwrap_or_default());
        // Loops over the characters of a line ask for it again and again.
        if number == 0 {
            self.hold_whole(value.clone());
        }
        value
    }

    pub fn set_field(&mut self, number: usize, value: Value) {
        if number == 0 {
            self.swap_text(&mut value.text(&self.number_format).into_owned());
            return self.hold_whole(value);
        }
        let count = self.field_count().max(number);
        self.set_field_count(count);
        self.values[number] = Some(value);
    }

    fn hold_whole(&mut self, value: Value) {
        match self.values.first_mut() {
            Some(whole) => *whole = Some(value),
            None => self.values.push(Some(value)),
        }
    }

    fn join(&mut self) {
        let mut text = Vec::with_capacity(self.text.len() + 16);
        for (index, span) in self.spans.iter_mut().enumerate() {
            if index > 0 {
                text.extend_from_slice(&self.separator);
            }
            let start = text.len();
            match &self.values[index + 1] {
                Some(value) => value.push_to(&mut text, &self.number_format),
                None => text.extend_from_slice(&self.text[span.clone()]),
            }
            *span = start..text.len();
        }
        (self.text, self.is_stale) = (text, false);
    }
}
