//! Gathers lines into paragraphs, and writes them refilled.

use tapebox_toolkit::is_space;

use super::Settings;
use super::breaks::{Line, Shape, Word, has_full_stop, plan};
use crate::cli::{self, Result};

/// A longer paragraph is written in parts, at the same sizes as in GNU's.
const MAX_WORDS: usize = 998;
const MAX_BYTES: usize = 5000;

pub struct Filler<'a> {
    settings: &'a Settings,
    /// The prefix without the spaces around it.
    prefix: &'a [u8],
    /// Once the input has had a tab, so does the output.
    uses_tabs: bool,
    shape: Shape,
    prefix_indent: usize,
    words: Vec<Word>,
    bytes: usize,
    lines: usize,
}

impl<'a> Filler<'a> {
    pub fn new(settings: &'a Settings, width: usize, goal: usize) -> Self {
        Filler {
            settings,
            prefix: settings.prefix.trim_ascii(),
            uses_tabs: false,
            shape: Shape {
                width,
                goal,
                ..Shape::default()
            },
            prefix_indent: 0,
            words: Vec::new(),
            bytes: 0,
            lines: 0,
        }
    }

    pub fn add(&mut self, mut line: &[u8]) -> Result {
        let full_prefix = self.settings.prefix.trim_ascii_start().len();
        let least_indent = self.settings.prefix.len() - full_prefix;
        let mut column = self.skip_blanks(&mut line, 0);
        let prefix_indent = if self.prefix.is_empty() {
            column.min(least_indent)
        } else {
            column
        };
        let matched = line
            .iter()
            .zip(self.prefix)
            .take_while(|(a, b)| a == b)
            .count();
        line = &line[matched..];
        column += matched;
        if matched == self.prefix.len() {
            column = self.skip_blanks(&mut line, column);
        }
        if line.is_empty() || prefix_indent < least_indent || column < prefix_indent + full_prefix {
            self.end_paragraph()?;
            if !line.is_empty() || column > prefix_indent {
                self.pad(0, prefix_indent)?;
                cli::write(&self.prefix[..matched])?;
            }
            if !line.is_empty() {
                self.pad(prefix_indent + matched, column)?;
                cli::write(line)?;
            }
            return cli::write(b"\n");
        }
        if prefix_indent != self.prefix_indent || !self.continues_at(column) {
            self.end_paragraph()?;
            self.prefix_indent = prefix_indent;
            self.shape.first_indent = column;
            self.shape.other_indent = match self.shape.other_indent {
                _ if !self.settings.tagged || self.settings.crown || self.settings.only_splits => {
                    column
                }
                kept if kept != column => kept,
                0 => 3,
                _ => 0,
            };
        } else {
            self.shape.other_indent = column;
        }
        self.lines += 1;
        self.add_words(line, column)
    }

    fn continues_at(&self, indent: usize) -> bool {
        match self.lines {
            0 => false,
            _ if self.settings.only_splits => false,
            1 if self.settings.crown => true,
            1 if self.settings.tagged => indent != self.shape.first_indent,
            _ => indent == self.shape.other_indent,
        }
    }

    fn add_words(&mut self, mut line: &[u8], mut column: usize) -> Result {
        while !line.is_empty() {
            let length = 1 + line[1..]
                .iter()
                .take_while(|&&byte| !is_space(byte))
                .count();
            let text = line[..length].to_vec();
            line = &line[length..];
            let end = column + length;
            column = self.skip_blanks(&mut line, end);
            let ends_sentence = has_full_stop(&text) && (line.is_empty() || column - end > 1);
            let keeps_gap = !line.is_empty() && !self.settings.uniform;
            let gap = if keeps_gap {
                column - end
            } else {
                1 + usize::from(ends_sentence)
            };
            if self.words.len() == MAX_WORDS || self.bytes + length > MAX_BYTES {
                self.write_part()?;
            }
            self.bytes += length;
            self.words.push(Word {
                text,
                gap,
                ends_sentence,
            });
        }
        Ok(())
    }

    /// Returns the column after the blanks.
    fn skip_blanks(&mut self, line: &mut &[u8], mut column: usize) -> usize {
        while let [blank @ (b' ' | b'\t'), rest @ ..] = *line {
            self.uses_tabs |= *blank == b'\t';
            column += if *blank == b'\t' { 8 - column % 8 } else { 1 };
            *line = rest;
        }
        column
    }

    pub fn end_paragraph(&mut self) -> Result {
        if let Some(last) = self.words.last_mut() {
            last.ends_sentence = true;
        }
        self.write(&plan(&self.words, &self.shape), self.words.len())?;
        (self.lines, self.shape.previous_length) = (0, 0);
        Ok(())
    }

    /// Writes up to a cheap line, preferring a late one.
    fn write_part(&mut self) -> Result {
        let lines = plan(&self.words, &self.shape);
        let (mut end, mut least, mut start) = (self.words.len(), i64::MAX, lines[0].end);
        while start < self.words.len() {
            let cost = lines[start].cost - lines[lines[start].end].cost;
            if cost < least {
                (end, least) = (start, cost);
            }
            least += 9;
            start = lines[start].end;
        }
        self.write(&lines, end)
    }

    fn write(&mut self, lines: &[Line], end: usize) -> Result {
        let (mut start, mut indent) = (0, self.shape.first_indent);
        while start < end {
            self.pad(0, self.prefix_indent)?;
            cli::write(self.prefix)?;
            let (mut column, mut target) = (self.prefix_indent + self.prefix.len(), indent);
            for word in &self.words[start..lines[start].end] {
                self.pad(column, target)?;
                cli::write(&word.text)?;
                column = column.max(target) + word.text.len();
                target = column + word.gap;
            }
            cli::write(b"\n")?;
            self.shape.previous_length = lines[start].length;
            (start, indent) = (lines[start].end, self.shape.other_indent);
        }
        self.bytes -= self
            .words
            .drain(..end)
            .map(|word| word.text.len())
            .sum::<usize>();
        Ok(())
    }

    fn pad(&self, mut column: usize, target: usize) -> Result {
        let last_stop = target - target % 8;
        if self.uses_tabs && column + 1 < last_stop {
            (column / 8..target / 8).try_for_each(|_| cli::write(b"\t"))?;
            column = last_stop;
        }
        (column..target).try_for_each(|_| cli::write(b" "))
    }
}
