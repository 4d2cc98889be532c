//! Sets one row of a page. Between and within columns, runs of spaces become tabs.

use std::iter::repeat_n;

use tapebox_toolkit::Failure;

use super::options::Settings;
use crate::cli::Result;

/// A line's number and text. With `-m`, a file that has ended gives no text.
pub type Cell = (usize, Option<Vec<u8>>);

pub struct Layout<'a> {
    settings: &'a Settings,
    has_columns: bool,
    separator: &'a [u8],
    number_width: usize,
    /// `None` if lines are neither cut nor aligned.
    column_width: Option<usize>,
}

#[derive(Default)]
struct Row {
    bytes: Vec<u8>,
    uses_tabs: bool,
    position: usize,
    /// Spaces that are written only if something follows them.
    owed: usize,
}

fn next_tab_stop(position: usize) -> usize {
    position + 8 - position % 8
}

fn advance(position: usize, byte: u8) -> usize {
    match byte {
        b'\x08' => position.saturating_sub(1),
        b' '..=b'~' => position + 1,
        _ => position,
    }
}

impl Row {
    fn settle(&mut self) {
        let goal = self.position + std::mem::take(&mut self.owed);
        while self.uses_tabs && goal - self.position > 1 && next_tab_stop(self.position) <= goal {
            self.bytes.push(b'\t');
            self.position = next_tab_stop(self.position);
        }
        self.bytes.extend(repeat_n(b' ', goal - self.position));
        self.position = goal;
    }

    fn add(&mut self, text: &[u8]) {
        for &byte in text {
            if byte == b' ' && self.uses_tabs {
                self.owed += 1;
            } else {
                self.settle();
                self.bytes.push(byte);
                self.position = advance(self.position, byte);
            }
        }
    }
}

impl<'a> Layout<'a> {
    pub fn new(settings: &'a Settings, columns: usize) -> Result<Self> {
        let has_columns = columns > 1;
        let separator: &[u8] = match settings.separator.as_deref() {
            None if settings.joins => b"\t",
            None => b" ",
            Some(b"\t") if !settings.joins => b" ",
            Some(given) => given,
        };
        let number_width = match settings.numbering {
            None => 0,
            Some((b'\t', digits)) => next_tab_stop(digits),
            Some((_, digits)) => digits + 1,
        };
        let taken = (columns - 1).saturating_mul(separator.len());
        let taken = taken.saturating_add(if settings.merges { number_width } else { 0 });
        let width = settings.width.saturating_sub(taken) / columns;
        if width == 0 {
            return Err(Failure::new("page width too narrow"));
        }
        let truncates = (has_columns || settings.truncates) && !settings.joins;
        Ok(Layout {
            settings,
            has_columns,
            separator,
            number_width,
            column_width: truncates.then_some(width),
        })
    }

    pub fn fills_downwards(&self) -> bool {
        self.has_columns && !self.settings.merges && !self.settings.goes_across
    }

    fn start_row(&self) -> Row {
        let mut row = Row {
            uses_tabs: self.has_columns,
            owed: self.settings.margin,
            ..Row::default()
        };
        row.settle();
        row
    }

    pub fn indentation(&self) -> Vec<u8> {
        self.start_row().bytes
    }

    pub fn render(&self, cells: &[Cell]) -> Vec<u8> {
        let mut row = self.start_row();
        let mut start = self.settings.margin;
        for (index, (number, line)) in cells.iter().enumerate() {
            if index > 0 {
                if let Some(width) = self.column_width {
                    row.owed = (start + width).saturating_sub(row.position);
                    start += width + self.separator.len();
                }
                row.add(self.separator);
                row.position += usize::from(self.separator == b"\t");
                row.settle();
            }
            let mut used = 0;
            if !self.settings.merges {
                row.add(&self.label(*number));
                used = self.column_width.map_or(0, |_| self.number_width);
            } else if index == 0 {
                row.add(&self.label(*number));
                start += self.number_width;
            }
            let (text, width) = self.fit(line.as_deref().unwrap_or_default(), used);
            row.add(&text);
            if self.fills_downwards() && self.column_width.is_none() && row.owed == 0 {
                // GNU's counts from the start of each joined column when it places tabs.
                row.position = width + if index == 0 { start } else { 0 };
            }
        }
        row.bytes
    }

    fn label(&self, number: usize) -> Vec<u8> {
        let Some((mark, digits)) = self.settings.numbering else {
            return Vec::new();
        };
        let number = number.to_string().into_bytes();
        let mut label = vec![b' '; digits.saturating_sub(number.len())];
        label.extend(&number[number.len().saturating_sub(digits)..]);
        if mark == b'\t' && self.has_columns {
            label.resize(self.number_width, b' ');
        } else {
            label.push(mark);
        }
        label
    }

    /// What fits of `line` in a column of which `used` is taken, and where it ends.
    fn fit(&self, line: &[u8], used: usize) -> (Vec<u8>, usize) {
        let expands_tabs = self.has_columns && self.separator != b"\t";
        let (mut text, mut position) = (Vec::new(), used);
        for (index, &byte) in line.iter().enumerate() {
            let next = match byte {
                b'\t' if index == 0 => position + 8,
                b'\t' => next_tab_stop(position),
                b'\x08' if position == 0 => continue,
                _ => advance(position, byte),
            };
            // GNU's takes the first character before it counts the number.
            let needed = if index == 0 {
                next.saturating_sub(used)
            } else {
                next
            };
            if self.column_width.is_some_and(|width| needed > width) {
                break;
            }
            if byte == b'\t' && expands_tabs {
                text.extend(repeat_n(b' ', next - position));
            } else {
                text.push(byte);
            }
            position = next;
        }
        (text, position)
    }
}
