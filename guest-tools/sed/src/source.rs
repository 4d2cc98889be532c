//! The script's text, joined from expressions and files, and the place of a mistake in it.

use std::fmt::Display;
use std::ops::Range;

use tapebox_toolkit::{Failure, text};

#[derive(Default)]
pub struct Source {
    text: Vec<u8>,
    parts: Vec<Part>,
}

struct Part {
    range: Range<usize>,
    file: Option<String>,
}

impl Source {
    pub fn add(&mut self, script: &[u8], file: Option<&[u8]>) {
        if !self.is_empty() {
            self.text.push(b'\n');
        }
        let range = self.text.len()..self.text.len() + script.len();
        self.text.extend(script);
        self.parts.push(Part {
            range,
            file: file.map(|name| text(name).into_owned()),
        });
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn has_part_ending_at(&self, at: usize) -> bool {
        self.parts.iter().any(|part| part.range.end == at)
    }

    /// A mistake that was found once `read` bytes had been read.
    pub fn mistake(&self, read: usize, message: impl Display) -> Failure {
        self.describe(read, true, &message)
    }

    /// A mistake that shows only at the end, for which GNU sed gives no column.
    pub fn late_mistake(&self, read: usize, message: impl Display) -> Failure {
        self.describe(read, false, &message)
    }

    fn describe(&self, read: usize, with_column: bool, message: &dyn Display) -> Failure {
        let index = self
            .parts
            .iter()
            .rposition(|part| part.range.start < read)
            .unwrap_or(0);
        let Part { range, file } = &self.parts[index];
        let before = &self.text[range.start..read.min(range.end)];
        let place = match file {
            Some(name) => format!(
                "file {name} line {}",
                1 + memchr::memchr_iter(b'\n', before).count()
            ),
            None => {
                let number = self.parts[..=index]
                    .iter()
                    .filter(|part| part.file.is_none())
                    .count();
                format!(
                    "-e expression #{number}, char {}",
                    if with_column { before.len() } else { 0 }
                )
            }
        };
        Failure::new(format_args!("{place}: {message}")).with_status(1)
    }
}
