//! `wc`. On WASI, uutils' own reads a whole file to learn its size, which puts the file on the tape.

use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use tapebox_sys::{Status, status, status_of};
use tapebox_toolkit::{Arguments, is_printable, is_space};
use unicode_width::UnicodeWidthChar;

use crate::cli::{self, Context, Opt, Result, Syntax, label, quoted};
use crate::input::{BLOCK_SIZE, Operand, count_byte, or_standard_input, read_names};

#[derive(Default)]
struct Options {
    lines: bool,
    words: bool,
    chars: bool,
    bytes: bool,
    max_line_length: bool,
    files0_from: Option<PathBuf>,
}

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nCount the lines, words and bytes of each FILE, and of all together.",
    options: &[
        Opt::flag("-c --bytes", "count bytes", |s| s.bytes = true),
        Opt::flag("-m --chars", "count characters", |s| s.chars = true),
        Opt::flag("-l --lines", "count newlines", |s| s.lines = true),
        Opt::value(
            "--files0-from=FILE",
            "read the names from FILE, each ended by NUL",
            |s, list| {
                s.files0_from = Some(list.into());
                Ok(())
            },
        ),
        Opt::flag(
            "-L --max-line-length",
            "measure the widest line, in columns",
            |s| s.max_line_length = true,
        ),
        Opt::flag("-w --words", "count words", |s| s.words = true),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nWith no FILE, or with -, the input is standard input.\n",
};

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let files = SYNTAX.parse_paths(&[], arguments, &mut options)?;
    if options.select(&Counts::default()).is_empty() {
        (options.lines, options.words, options.bytes) = (true, true, true);
    }
    let shows_names = !files.is_empty() || options.files0_from.is_some();
    let paths = match &options.files0_from {
        Some(list) => read_names(list, &files)?,
        None => or_standard_input(files),
    };
    let is_lone_number = paths.len() == 1 && options.select(&Counts::default()).len() == 1;
    let is_streamed = options.files0_from.as_ref().is_some_and(|list| list == "-");
    let statuses: Vec<_> = match is_lone_number || is_streamed {
        true => Vec::new(),
        false => paths.iter().map(|path| status_at(path)).collect(),
    };
    let width = column_width(&statuses);
    let print = |counts: &Counts, name: Option<&Path>| {
        let numbers = options
            .select(counts)
            .into_iter()
            .map(|count| format!("{count:width$}"));
        let name = name.map(|name| match name.to_string_lossy() {
            text if text.contains('\n') => quoted(name),
            text => text.into_owned(),
        });
        cli::say(numbers.chain(name).collect::<Vec<_>>().join(" "))
    };

    let mut total = Counts::default();
    let mut block = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        let input = match statuses.get(index) {
            Some(&found) => Operand::open_as(path, found),
            None => Operand::open(path),
        };
        let Some(input) = cli::report(input.context(|| label(path))) else {
            continue;
        };
        let mut counts = Counts::default();
        cli::report(
            counts
                .read(&input, &options, &mut block)
                .context(|| label(path)),
        );
        print(&counts, shows_names.then_some(path))?;
        total.add(&counts);
    }
    if paths.len() > 1 {
        print(&total, Some(Path::new("total")))?;
    }
    Ok(())
}

fn status_at(path: &Path) -> Option<Status> {
    if path == "-" {
        status_of(0)
    } else {
        status(path)
    }
    .ok()
}

/// Room for the sum of the sizes, or for seven digits if a size cannot be known.
fn column_width(statuses: &[Option<Status>]) -> usize {
    let (files, streams): (Vec<&Status>, Vec<_>) =
        statuses.iter().flatten().partition(|found| found.is_file());
    let digits = files
        .iter()
        .map(|file| file.size)
        .sum::<u64>()
        .to_string()
        .len();
    if streams.is_empty() {
        digits
    } else {
        digits.max(7)
    }
}

impl Options {
    fn select(&self, counts: &Counts) -> Vec<u64> {
        let columns = [
            (self.lines, counts.lines),
            (self.words, counts.words),
            (self.chars, counts.chars),
            (self.bytes, counts.bytes),
            (self.max_line_length, counts.widest),
        ];
        columns
            .iter()
            .filter(|column| column.0)
            .map(|column| column.1)
            .collect()
    }
}

#[derive(Default)]
struct Counts {
    lines: u64,
    words: u64,
    chars: u64,
    bytes: u64,
    widest: u64,
    column: u64,
    is_inside_word: bool,
}

impl Counts {
    fn read(&mut self, input: &Operand, options: &Options, block: &mut Vec<u8>) -> io::Result<()> {
        let mut file = input.file();
        let decodes = options.words || options.chars || options.max_line_length;
        // A provider's file may claim to be empty until it is read.
        if !decodes
            && !options.lines
            && status_of(file.as_raw_fd()).is_ok_and(|found| found.is_file() && found.size > 0)
        {
            let start = file.stream_position()?;
            self.bytes = file.seek(SeekFrom::End(0))?.saturating_sub(start);
            return Ok(());
        }
        block.clear();
        while let length @ 1.. = input.read_into(block, BLOCK_SIZE)? {
            self.bytes += length as u64;
            self.lines += count_byte(b'\n', block) as u64;
            // The start of a character that the block may have cut in two.
            let mut carried = 0;
            if decodes && !options.max_line_length && block.is_ascii() {
                self.count_ascii(block);
            } else if decodes && cli::is_c_locale() {
                for &byte in &*block {
                    // There, a byte beyond ASCII is as unprintable as NUL.
                    self.count(if byte.is_ascii() { byte.into() } else { '\0' });
                }
            } else if decodes {
                for chunk in block.utf8_chunks() {
                    chunk
                        .valid()
                        .chars()
                        .for_each(|character| self.count(character));
                    carried = chunk.invalid().len();
                }
            }
            block.drain(..block.len() - carried);
        }
        Ok(())
    }

    /// As [`Self::count`] for each byte, but for the columns.
    fn count_ascii(&mut self, text: &[u8]) {
        let is_plain = |byte: u8| is_space(byte) || byte.is_ascii_graphic();
        // Without early exits and with a small sum, these loops are compiled to vector instructions.
        for piece in text.chunks(usize::from(u8::MAX)) {
            if !piece.iter().fold(true, |all, &byte| all & is_plain(byte)) {
                piece.iter().for_each(|&byte| self.count(byte.into()));
                continue;
            }
            self.count(piece[0].into());
            let pairs = piece.iter().zip(&piece[1..]);
            let starts = pairs.map(|(&before, &byte)| u8::from((before <= b' ') & (byte > b' ')));
            self.words += u64::from(starts.sum::<u8>());
            self.chars += piece.len() as u64 - 1;
            self.is_inside_word = piece[piece.len() - 1] > b' ';
        }
    }

    fn count(&mut self, character: char) {
        self.chars += 1;
        let is_space = match character {
            '!'..='~' => {
                self.column += 1;
                false
            }
            '\n' | '\r' | '\x0c' => {
                self.column = 0;
                true
            }
            '\t' => {
                self.column += 8 - self.column % 8;
                true
            }
            '\x0b' => true,
            _ if !is_printable(character) => return,
            _ => {
                self.column += character.width().unwrap_or(0) as u64;
                character.is_whitespace() || character == '\u{2060}'
            }
        };
        self.words += u64::from(!is_space && !self.is_inside_word);
        self.is_inside_word = !is_space;
        self.widest = self.widest.max(self.column);
    }

    fn add(&mut self, other: &Counts) {
        self.lines += other.lines;
        self.words += other.words;
        self.chars += other.chars;
        self.bytes += other.bytes;
        self.widest = self.widest.max(other.widest);
    }
}
