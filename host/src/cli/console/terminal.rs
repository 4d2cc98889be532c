//! Keeping a store's text from driving a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

/// Escapes whatever would drive a terminal or reorder its text. Inside a JSON string the result is
/// still JSON for the same text.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape = |c| match c {
        '\n' => "\\n".into(),
        '\t' => "\\t".into(),
        c if is_unsafe(c) => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    };
    text.chars().map(escape).collect::<String>().into()
}

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Passes on bytes from a store. On a terminal it escapes all control characters but newline and
/// tab, and whatever is not UTF-8.
pub struct Tamed<W: Write> {
    out: W,
    is_terminal: bool,
    /// The start of a character that the next write may finish.
    unfinished: Vec<u8>,
}

impl<W: Write> Tamed<W> {
    pub fn new(out: W, is_terminal: bool) -> Self {
        Self {
            out,
            is_terminal,
            unfinished: Vec::new(),
        }
    }
}

impl<W: Write> Write for Tamed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.out.write(bytes);
        }
        let pending = [&std::mem::take(&mut self.unfinished), bytes].concat();
        let mut shown = String::new();
        for chunk in pending.utf8_chunks() {
            shown += &self.unfinished.escape_ascii().to_string();
            for piece in chunk.valid().split_inclusive(['\n', '\t']) {
                let text = piece.trim_end_matches(['\n', '\t']);
                shown.extend([&printable(text), &piece[text.len()..]]);
            }
            self.unfinished = chunk.invalid().to_vec();
        }
        self.out.write_all(shown.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Write> Drop for Tamed<W> {
    fn drop(&mut self) {
        // If this cannot be printed, an earlier write has said so.
        let _ = write!(self.out, "{}", self.unfinished.escape_ascii());
    }
}
