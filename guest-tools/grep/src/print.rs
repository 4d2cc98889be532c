//! The forms of output: lines with their prefixes, counts and names.

use std::io::{self, Write};

use tapebox_posix_regex::{Regex, locale_is_utf8};
use tapebox_toolkit::Stdout;

use crate::colors::Color;
use crate::settings::{Binary, Report, Settings};

/// A line without its ending.
pub struct Line<'a> {
    pub text: &'a [u8],
    pub number: u64,
    pub offset: u64,
    /// False for a line of context.
    pub selected: bool,
}

/// Prints for one file.
pub struct Printer<'a> {
    pub settings: &'a Settings,
    pub regex: &'a Regex,
    pub name: &'a [u8],
    pub shows_name: bool,
    /// The width to which `-T` pads numbers.
    pub number_width: usize,
    /// Whether some output was held back for being invalid UTF-8.
    pub withheld: bool,
}

impl Printer<'_> {
    pub fn line(&mut self, line: &Line) -> io::Result<()> {
        let Settings {
            colors,
            invert,
            only_matching,
            ..
        } = self.settings;
        let swapped = *invert && colors.reversible;
        let line_color = if line.selected != swapped {
            &colors.selected_line
        } else {
            &colors.context_line
        };
        let match_color = if line.selected {
            &colors.selected_match
        } else {
            &colors.context_match
        };
        let has_matches = line.selected != *invert;
        let matches = self
            .regex
            .find_iter(line.text)
            .filter(|found| !found.is_empty());
        if *only_matching {
            for found in matches.take(if has_matches { usize::MAX } else { 0 }) {
                let (offset, text) = (line.offset + found.start as u64, &line.text[found]);
                if !self.prefix(&Line {
                    text,
                    offset,
                    ..*line
                })? {
                    break;
                }
                match_color.paint(text)?;
                self.end(self.settings.line_end)?;
            }
            return Ok(());
        }
        if !self.prefix(line)? {
            return Ok(());
        }
        let mut shown = 0;
        if has_matches && match_color.is_set() {
            for found in matches {
                line_color.start()?;
                Stdout.write_all(&line.text[shown..found.start])?;
                shown = found.end;
                match_color.paint(&line.text[found])?;
            }
        }
        let mut tail = &line.text[shown..];
        if line_color.is_set()
            && let painted @ [_, ..] = tail.strip_suffix(b"\r").unwrap_or(tail)
        {
            line_color.paint(painted)?;
            tail = &tail[painted.len()..];
        }
        Stdout.write_all(tail)?;
        self.end(self.settings.line_end)
    }

    /// Returns false, and prints nothing, if the text is not fit to print.
    fn prefix(&mut self, line: &Line) -> io::Result<bool> {
        let Settings {
            colors,
            binary,
            line_numbers,
            byte_offsets,
            align,
            ..
        } = self.settings;
        if !line.text.is_ascii()
            && *binary != Binary::AsText
            && locale_is_utf8()
            && str::from_utf8(line.text).is_err()
        {
            self.withheld = true;
            return Ok(false);
        }
        let separator = if line.selected { b":" } else { b"-" };
        self.name_before(separator)?;
        if *line_numbers {
            self.number(line.number, &colors.line_number, separator)?;
        }
        if *byte_offsets {
            self.number(line.offset, &colors.byte_offset, separator)?;
        }
        if *align && (self.shows_name || *line_numbers || *byte_offsets) && !line.text.is_empty() {
            Stdout.write_all(b"\t")?;
        }
        Ok(true)
    }

    fn name_before(&self, separator: &[u8]) -> io::Result<()> {
        if !self.shows_name {
            return Ok(());
        }
        self.settings.colors.file_name.paint(self.name)?;
        match self.settings.null_after_name {
            true => Stdout.write_all(b"\0"),
            false => self.settings.colors.separator.paint(separator),
        }
    }

    fn number(&self, number: u64, color: &Color, separator: &[u8]) -> io::Result<()> {
        let mut digits = io::Cursor::new([0; 24]);
        write!(digits, "{number:0$}", self.number_width)?;
        color.paint(&digits.get_ref()[..digits.position() as usize])?;
        self.settings.colors.separator.paint(separator)
    }

    fn end(&self, ending: u8) -> io::Result<()> {
        Stdout.write_all(&[ending])?;
        if self.settings.line_buffered {
            Stdout.flush()
        } else {
            Ok(())
        }
    }

    pub fn group_separator(&self) -> io::Result<()> {
        let Some(separator) = &self.settings.group_separator else {
            return Ok(());
        };
        self.settings.colors.separator.paint(separator)?;
        self.end(b'\n')
    }

    /// What `-c`, `-l` and `-L` print after a file in which `count` lines were selected.
    pub fn summary(&self, count: u64) -> io::Result<()> {
        match self.settings.report {
            Report::Count => {
                self.name_before(b":")?;
                write!(Stdout, "{count}")?;
                self.end(b'\n')
            }
            Report::Name { if_selected } if if_selected == (count > 0) => {
                self.settings.colors.file_name.paint(self.name)?;
                self.end(if self.settings.null_after_name {
                    0
                } else {
                    b'\n'
                })
            }
            _ => Ok(()),
        }
    }
}
