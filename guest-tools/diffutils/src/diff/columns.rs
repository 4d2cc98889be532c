//! The side-by-side format.

use std::io::{self, Write};

use tapebox_toolkit::Stdout;
use unicode_width::UnicodeWidthChar;

use super::changes::Change;
use super::printer::{Printer, spaces};
use super::settings::Color;
use crate::lines::without_newline;

/// The least space between the columns.
const GUTTER: usize = 3;

impl Printer<'_> {
    pub fn columns(&self, group: &Change, changed: bool) -> io::Result<()> {
        if !changed && self.settings.suppress_common {
            return Ok(());
        }
        let old = &self.lines[0][group.old.clone()];
        let new = if !changed && self.settings.left_column {
            &[]
        } else {
            &self.lines[1][group.new.clone()]
        };
        for index in 0..old.len().max(new.len()) {
            let (left, right) = (old.get(index).copied(), new.get(index).copied());
            let (mark, color) = match (left, right, changed) {
                (None, _, true) => (b'>', Some(Color::Added)),
                (_, None, true) => (b'<', Some(Color::Deleted)),
                (None, _, false) => (b')', None),
                (_, None, false) => (b'(', None),
                (_, _, false) => (b' ', None),
                (Some(left), Some(right), true) => {
                    match (left.ends_with(b"\n"), right.ends_with(b"\n")) {
                        (true, false) => (b'/', None),
                        (false, true) => (b'\\', None),
                        _ => (b'|', None),
                    }
                }
            };
            color.map_or(Ok(()), |color| self.set_color(color))?;
            self.row(left.unwrap_or_default(), mark, right.unwrap_or_default())?;
            color.map_or(Ok(()), |_| self.set_color(Color::Reset))?;
        }
        Ok(())
    }

    /// The width of a column, and where the second starts: at a tab stop, to keep its tabs aligned.
    fn layout(&self) -> (usize, usize) {
        let width = self.settings.width;
        let step = if self.settings.expand_tabs {
            1
        } else {
            self.settings.tab_size
        };
        let second = (width + step + GUTTER) / (2 * step) * step;
        match second
            .saturating_sub(GUTTER)
            .min(width.saturating_sub(second))
        {
            0 => (0, width),
            half => (half, second),
        }
    }

    fn row(&self, left: &[u8], mark: u8, right: &[u8]) -> io::Result<()> {
        let (half, second) = self.layout();
        let mut column = self.cell(without_newline(left), 0, half)?;
        if mark != b' ' {
            let middle = (half + second - 1) / 2;
            self.advance(column, middle)?;
            Stdout.write_all(&[mark])?;
            column = middle + 1;
        }
        if !without_newline(right).is_empty() {
            self.advance(column, second)?;
            self.cell(without_newline(right), second, half)?;
        }
        if left.ends_with(b"\n") || right.ends_with(b"\n") {
            writeln!(Stdout)?;
        }
        Ok(())
    }

    fn next_tab_stop(&self, column: usize) -> usize {
        (column / self.settings.tab_size + 1).saturating_mul(self.settings.tab_size)
    }

    fn advance(&self, mut from: usize, to: usize) -> io::Result<()> {
        while !self.settings.expand_tabs && self.next_tab_stop(from) <= to {
            Stdout.write_all(b"\t")?;
            from = self.next_tab_stop(from);
        }
        spaces(to.saturating_sub(from))
    }

    /// Writes what fits of `line` in `width` columns, and returns how many it took.
    fn cell(&self, line: &[u8], indent: usize, width: usize) -> io::Result<usize> {
        // Where the line would have got to with no limit, and where the output has.
        let (mut wanted, mut column) = (0usize, 0);
        for chunk in line.utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    '\t' => {
                        let stop = self.next_tab_stop(wanted);
                        if wanted == column && (self.settings.expand_tabs || stop < width) {
                            self.advance(column, stop.min(width))?;
                            column = stop.min(width);
                        }
                        wanted = stop;
                    }
                    '\r' => {
                        Stdout.write_all(b"\r")?;
                        self.advance(0, indent)?;
                        (wanted, column) = (0, 0);
                    }
                    '\x08' if wanted == 0 => {}
                    '\x08' => {
                        wanted -= 1;
                        if wanted < width {
                            if column <= wanted {
                                spaces(wanted - column)?
                            } else {
                                Stdout.write_all(b"\x08")?
                            }
                            column = wanted;
                        }
                    }
                    '\0' | '\x0b' | '\x0c' if wanted >= width => {}
                    _ => {
                        wanted = wanted.saturating_add(character.width().unwrap_or(0));
                        if wanted <= width {
                            Stdout.write_all(character.encode_utf8(&mut [0; 4]).as_bytes())?;
                            column = wanted;
                        }
                    }
                }
            }
            if wanted < width {
                Stdout.write_all(chunk.invalid())?;
            }
        }
        Ok(column)
    }
}
