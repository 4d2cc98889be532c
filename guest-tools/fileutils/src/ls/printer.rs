//! Writes the text of a listing, with the colors, hyperlinks and offsets that go with its names.

use std::fs;
use std::path::PathBuf;

use super::color::Palette;
use super::config::{Config, Label};
use crate::common::console;
use crate::common::file::{join, read_link, split_path};
use crate::common::quoting::quoting_name;
use crate::identity::HOST_NAME;

pub struct Name<'a> {
    pub label: &'a Label,
    pub path: &'a str,
    pub color: Option<&'a [u8]>,
    /// Whether this listing lines names up inside their quotes.
    pub aligns_quotes: bool,
    /// Whether the name follows a link's arrow.
    pub is_target: bool,
}

pub struct Printer<'a> {
    config: &'a Config,
    used_color: bool,
    /// The bytes of text so far, and where names began and ended among them, for `--dired`.
    offset: u64,
    name_offsets: Vec<u64>,
    heading_offsets: Vec<u64>,
}

impl<'a> Printer<'a> {
    pub fn new(config: &'a Config) -> Self {
        Printer {
            config,
            used_color: false,
            offset: 0,
            name_offsets: Vec::new(),
            heading_offsets: Vec::new(),
        }
    }

    pub fn text(&mut self, text: &str) {
        self.offset += text.len() as u64;
        console::print(text);
    }

    pub fn start_line(&mut self) {
        if self.config.dired {
            self.text("  ");
        }
    }

    pub fn end_line(&mut self) {
        self.text(self.config.line_end());
    }

    /// Moves between two columns, with tabs where they save bytes.
    pub fn advance(&mut self, mut from: usize, to: usize) {
        let tab = self.config.tab_size;
        while from < to {
            if tab != 0 && (from + 1) / tab < to / tab {
                self.text("\t");
                from += tab - from % tab;
            } else {
                self.text(" ");
                from += 1;
            }
        }
    }

    /// Turns on the color of text other than names, if there is one.
    pub fn start_entry(&mut self) {
        if let Some(palette) = self
            .config
            .palette
            .as_ref()
            .filter(|palette| palette.is_colored("no"))
        {
            self.escape(palette, &palette.sequence(palette.code("no")));
        }
    }

    pub fn heading(&mut self, path: &str) {
        let label = self.config.heading(path);
        self.start_line();
        let start = self.offset;
        self.linked(&label.text, path, false);
        if self.config.dired {
            self.heading_offsets.extend([start, self.offset]);
        }
        self.text(":\n");
    }

    /// Writes a name that begins at `column`, and returns its length in bytes.
    pub fn name(&mut self, name: Name, column: usize) -> usize {
        let Label { text, is_quoted } = name.label;
        let palette = self.config.palette.as_ref();
        let before = self.offset;
        if name.aligns_quotes && !is_quoted && !name.is_target {
            self.text(" ");
        }
        if let (Some(palette), Some(color)) = (palette, name.color) {
            if palette.is_colored("no") {
                self.escape(palette, &palette.sequence(b""));
            }
            self.escape(palette, &palette.sequence(color));
        }
        let start = self.offset;
        self.linked(text, name.path, name.aligns_quotes && *is_quoted);
        if self.config.dired && !name.is_target {
            self.name_offsets.extend([start, self.offset]);
        }
        let length = (self.offset - before) as usize;
        if let Some(palette) =
            palette.filter(|palette| name.color.is_some() || palette.is_colored("no"))
        {
            self.escape(palette, &palette.reset());
            // A name that wraps would leave its background on the rest of the line.
            if self
                .config
                .width
                .is_some_and(|width| column / width != (column + length - 1) / width)
            {
                self.escape(palette, palette.code("cl"));
            }
        }
        length
    }

    pub fn finish(&mut self) {
        if let Some(palette) = self.config.palette.as_ref().filter(|_| self.used_color) {
            // Brackets other than the usual ones may leave the terminal in a state of their own.
            let brackets = palette.sequence(b"");
            if brackets != b"\x1b[m" {
                console::print(brackets);
            }
        }
        if self.config.dired {
            for (tag, offsets) in [
                ("DIRED", &self.name_offsets),
                ("SUBDIRED", &self.heading_offsets),
            ] {
                if !offsets.is_empty() {
                    let offsets: Vec<_> = offsets.iter().map(u64::to_string).collect();
                    console::print_line(format!("//{tag}// {}", offsets.join(" ")));
                }
            }
            let style = quoting_name(self.config.quoting);
            console::print_line(format!("//DIRED-OPTIONS// --quoting-style={style}"));
        }
    }

    /// Writes an escape sequence. The first one is preceded by a reset.
    fn escape(&mut self, palette: &Palette, sequence: &[u8]) {
        if !std::mem::replace(&mut self.used_color, true) {
            console::print(palette.reset());
        }
        console::print(sequence);
    }

    fn linked(&mut self, text: &str, path: &str, quotes_outside: bool) {
        if !self.config.options.hyperlink {
            return self.text(text);
        }
        let margin = usize::from(quotes_outside);
        let (open, rest) = text.split_at(margin);
        let (inner, close) = rest.split_at(rest.len() - margin);
        self.text(open);
        console::print(format!("\x1b]8;;{}\x07", file_url(path)));
        self.text(inner);
        console::print("\x1b]8;;\x07");
        self.text(close);
    }
}

fn file_url(path: &str) -> String {
    let mut url = format!("file://{HOST_NAME}");
    for &byte in resolve(path).as_os_str().as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            url.push(byte.into());
        } else {
            url += &format!("%{byte:02x}");
        }
    }
    url
}

/// The absolute path that `path` leads to, even if it is a link to nothing.
fn resolve(path: &str) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        let (directory, name) = split_path(path);
        let directory = fs::canonicalize(directory).unwrap_or_else(|_| join(directory, "").into());
        directory.join(read_link(path).as_deref().unwrap_or(name))
    })
}
