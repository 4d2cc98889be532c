//! What the output formats share.

use std::io::{self, Write};
use std::ops::Range;

use tapebox_toolkit::Stdout;

use super::changes::Change;
use super::settings::{Color, Format, Settings};
use super::walk::Pair;
use crate::lines::without_newline;
use crate::{quote, say};

pub struct Printer<'a> {
    pub settings: &'a Settings,
    pub lines: [&'a [&'a [u8]]; 2],
}

/// Lines counted from 1, as `first,last` or one number. No lines are named by the one before.
pub fn span(lines: &Range<usize>, separator: char) -> String {
    match lines.len() {
        0 | 1 => lines.end.to_string(),
        _ => format!("{}{separator}{}", lines.start + 1, lines.end),
    }
}

impl Printer<'_> {
    pub fn print(&self, pair: &Pair, changes: &[Change]) -> io::Result<()> {
        let settings = self.settings;
        let mut shown = changes.iter().filter(|change| !change.ignored);
        if shown.clone().next().is_none() && !settings.prints_common_lines() {
            return Ok(());
        }
        if pair.parent.is_some() {
            let [old, new] = pair.labels(settings).map(quote::for_header);
            say(&[b"diff", &settings.typed, b" ", &old, b" ", &new, b"\n"])?;
        }
        match settings.format {
            Format::Normal => shown.try_for_each(|change| self.normal(change)),
            Format::Ed => shown.rev().try_for_each(|change| self.ed(change)),
            Format::ForwardEd => shown.try_for_each(|change| self.forward_ed(change)),
            Format::Rcs => shown.try_for_each(|change| self.rcs(change)),
            Format::Context | Format::Unified => self.with_context(pair, changes),
            Format::Columns => self.in_groups(shown, Self::columns),
            Format::Template => self.in_groups(shown, Self::templated),
        }
    }

    /// Goes through both files whole, giving `group` each change and each stretch between changes,
    /// and telling it which of the two it has.
    fn in_groups<'c>(
        &self,
        changes: impl Iterator<Item = &'c Change>,
        group: fn(&Self, &Change, bool) -> io::Result<()>,
    ) -> io::Result<()> {
        let common = |old: Range<usize>, new: Range<usize>| match old.is_empty() && new.is_empty() {
            true => Ok(()),
            false => group(
                self,
                &Change {
                    old,
                    new,
                    ignored: false,
                },
                false,
            ),
        };
        let (mut old, mut new) = (0, 0);
        for change in changes {
            common(old..change.old.start, new..change.new.start)?;
            group(self, change, true)?;
            (old, new) = (change.old.end, change.new.end);
        }
        common(old..self.lines[0].len(), new..self.lines[1].len())
    }

    pub fn set_color(&self, color: Color) -> io::Result<()> {
        match &self.settings.palette {
            Some(palette) => Stdout.write_all(palette[color as usize].as_bytes()),
            None => Ok(()),
        }
    }

    pub fn colored(&self, color: Color, text: &[u8]) -> io::Result<()> {
        self.set_color(color)?;
        Stdout.write_all(text)?;
        self.set_color(Color::Reset)
    }

    /// Writes a line after its mark, and says so if it lacks a newline.
    pub fn marked_line(&self, mark: u8, line: &[u8], color: Option<Color>) -> io::Result<()> {
        let unified = self.settings.format == Format::Unified;
        let (spaced, tabbed) = ([mark, b' '], [mark, b'\t']);
        let prefix = match (self.settings.initial_tab, unified) {
            _ if self.settings.bare_empty_lines && line == b"\n" => spaced.trim_ascii_end(),
            (true, true) if mark == b' ' => b"\t",
            (true, _) => &tabbed,
            (false, true) => &spaced[..1],
            (false, false) => &spaced,
        };
        color.map_or(Ok(()), |color| self.set_color(color))?;
        Stdout.write_all(prefix)?;
        self.text(without_newline(line), if unified { b"" } else { prefix })?;
        color.map_or(Ok(()), |_| self.set_color(Color::Reset))?;
        Stdout.write_all(if line.ends_with(b"\n") {
            b"\n"
        } else {
            b"\n\\ No newline at end of file\n"
        })
    }

    /// Writes part of a file. When tabs are expanded, `prefix` is repeated after a carriage return.
    pub fn text(&self, text: &[u8], prefix: &[u8]) -> io::Result<()> {
        if !self.settings.expand_tabs {
            return Stdout.write_all(text);
        }
        let mut column = 0;
        for (at, &byte) in text.iter().enumerate() {
            match byte {
                b'\t' => {
                    let width = self.settings.tab_size - column % self.settings.tab_size;
                    spaces(width)?;
                    column += width;
                    continue;
                }
                8 if column == 0 => continue,
                8 => column -= 1,
                b'\r' => column = 0,
                b' '..=b'~' => column += 1,
                _ => {}
            }
            Stdout.write_all(&[byte])?;
            if byte == b'\r' && at + 1 < text.len() {
                Stdout.write_all(prefix)?;
            }
        }
        Ok(())
    }
}

pub fn spaces(count: usize) -> io::Result<()> {
    (0..count).try_for_each(|_| Stdout.write_all(b" "))
}
