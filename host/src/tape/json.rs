//! The text of one column, in a buffer that is reused from row to row.

use serde::Serialize;

#[derive(Default)]
pub(super) struct Json(Vec<u8>);

impl Json {
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("JSON is UTF-8")
    }

    pub fn set(&mut self, value: &impl Serialize) {
        self.clear();
        self.value(value);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Appends punctuation, or a key that needs no escape.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend(text.as_bytes());
        self
    }

    pub fn value(&mut self, value: &(impl Serialize + ?Sized)) {
        serde_json::to_writer(&mut self.0, value).expect("plain data becomes JSON");
    }
}
