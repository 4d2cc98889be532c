//! `sort`. uutils' own needs threads to check and to merge.

mod key;
mod merge;
mod options;
mod order;

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::wasi::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tapebox_toolkit::{Arguments, Failure, Input, Stdout, text};

use crate::cli::{self, Context, Result, label, quoted};
use crate::input::{BLOCK_SIZE, count_byte, or_standard_input, read_names, records};
use key::Key;
use merge::Runs;
use options::{Check, Options, SYNTAX};

/// The most memory for the text and index of the lines that are sorted at a time.
const MEMORY_LIMIT: usize = 128 << 20;

/// A line's place in the index, and the half of one that the sorting itself needs.
const LINE_OVERHEAD: usize = size_of::<Line>() * 3 / 2;

/// Ties among so few lines, or after so many bytes, are settled by comparing.
const FEW_LINES: usize = 8;
const MAX_SUMMARIZED: usize = 256;
/// Each key that is sorted by in its turn takes room on the stack.
const MAX_TURNS: usize = 8;

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let operands = SYNTAX.parse_paths(&[], arguments, &mut options)?;
    let sorter = Sorter::new(&options).map_err(Failure::new)?;
    let paths = input_paths(&options, operands)?;
    if let Some(how) = options.check {
        if paths.len() > 1 || options.output.is_some() {
            return Err(Failure::new("a check takes one input and no -o"));
        }
        return check(&sorter, &paths[0], how);
    }

    let mut runs = Runs::new(&sorter, options.temporary_directory.as_deref());
    let mut rest = Vec::new();
    for path in &paths {
        if options.merge {
            runs.add_file(path, options.output.as_deref())?;
        } else {
            let limit = options
                .buffer_size
                .unwrap_or(MEMORY_LIMIT)
                .min(MEMORY_LIMIT);
            runs.add_unsorted(path, &mut rest, limit)?;
        }
    }
    // Only now, since it may be one of the inputs.
    let Some(path) = &options.output else {
        return runs.finish(&rest, &mut Stdout);
    };
    let file = File::create(path).context(|| format!("cannot create {}", quoted(path)))?;
    runs.finish(&rest, &mut BufWriter::with_capacity(BLOCK_SIZE, file))
}

fn input_paths(options: &Options, operands: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let Some(list) = &options.files0_from else {
        return Ok(or_standard_input(operands));
    };
    let names = read_names(list, &operands)?;
    if names.is_empty() {
        return Err(Failure::new(format!("no input from {}", quoted(list))));
    }
    Ok(names)
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read: {}", label(path))
}

/// Looks for the first line that may not follow the one before it.
fn check(sorter: &Sorter, path: &Path, how: Check) -> Result {
    let mut input = Input::open(path.as_os_str().as_bytes()).context(|| cannot_read(path))?;
    let (mut previous, mut number) = (Vec::new(), 0_u64);
    while let Some(line) = input
        .line(sorter.terminator)
        .context(|| cannot_read(path))?
    {
        let line = line.strip_suffix(&[sorter.terminator]).unwrap_or(line);
        number += 1;
        let ordering = sorter.compare(&sorter.line(&previous), &sorter.line(line));
        if number > 1 && (ordering.is_gt() || (sorter.unique && ordering.is_eq())) {
            if how == Check::DiagnoseFirst {
                let (path, line) = (path.display(), text(line));
                cli::warn(format_args!("{path}:{number}: disorder: {line}"));
            }
            cli::raise_status(1);
            break;
        }
        line.clone_into(&mut previous);
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a [u8],
    /// The first key and its summary are made once, since they decide most comparisons.
    first_key: &'a [u8],
    summary: u64,
}

struct Sorter {
    /// Never empty.
    keys: Vec<Key>,
    separator: Option<u8>,
    terminator: u8,
    unique: bool,
}

impl Sorter {
    fn new(options: &Options) -> std::result::Result<Sorter, String> {
        let letters = &options.letters;
        let keys = options.keys.iter().map(|key| Key::parse(key, letters));
        let mut keys = keys.collect::<std::result::Result<Vec<_>, _>>()?;
        if keys.is_empty() {
            keys.push(Key::whole_line(letters)?);
        }
        if !(options.stable || options.unique || keys[0].is_plain()) {
            keys.push(Key::whole_line(if letters.contains('r') {
                "r"
            } else {
                ""
            })?);
        }
        Ok(Sorter {
            keys,
            separator: options.field_separator,
            terminator: if options.zero_terminated { 0 } else { b'\n' },
            unique: options.unique,
        })
    }

    fn line<'a>(&self, text: &'a [u8]) -> Line<'a> {
        self.line_by(0, text)
    }

    /// The line as if key number `index` were the first.
    fn line_by<'a>(&self, index: usize, text: &'a [u8]) -> Line<'a> {
        let first_key = self.keys[index].find(text, self.separator);
        Line {
            text,
            first_key,
            summary: self.keys[index].order.summarize(first_key),
        }
    }

    #[inline]
    fn compare(&self, a: &Line, b: &Line) -> Ordering {
        a.summary
            .cmp(&b.summary)
            .then_with(|| self.compare_keys(0, a, b))
    }

    /// Compares lines that were made for key number `index`, from that key on.
    fn compare_keys(&self, index: usize, a: &Line, b: &Line) -> Ordering {
        let mut ordering = self.keys[index].order.compare(a.first_key, b.first_key);
        for key in &self.keys[index + 1..] {
            if ordering.is_ne() {
                break;
            }
            let (a, b) = (
                key.find(a.text, self.separator),
                key.find(b.text, self.separator),
            );
            ordering = key.order.compare(a, b);
        }
        ordering
    }

    /// Writes the lines of `text` in order.
    fn sort(&self, text: &[u8], output: &mut impl Write) -> io::Result<()> {
        let mut lines = Vec::with_capacity(count_byte(self.terminator, text));
        lines.extend(records(text, self.terminator).map(|text| self.line(text)));
        self.sort_from(0, 0, &mut lines);
        if self.unique {
            lines.dedup_by(|a, b| self.compare_keys(0, a, b).is_eq());
        }
        (lines.iter()).try_for_each(|line| self.write(line.text, output))?;
        output.flush()
    }

    /// Sorts lines whose summaries stand for key number `index` from `offset` on, and spoils those.
    ///
    /// Lines often start alike, so ties go by the next summary, which is cheaper than comparing.
    fn sort_from(&self, index: usize, offset: usize, lines: &mut [Line]) {
        lines.sort_by_key(|line| line.summary);
        let (order, next) = (&self.keys[index].order, offset + size_of::<u64>());
        let has_next_turn = index + 1 < self.keys.len().min(MAX_TURNS);
        for tied in lines.chunk_by_mut(|a, b| a.summary == b.summary) {
            let are_many = tied.len() > FEW_LINES;
            let is_like_first = |line: &Line| {
                line.first_key == tied[0].first_key
                    || order.compare(line.first_key, tied[0].first_key).is_eq()
            };
            if are_many
                && next < MAX_SUMMARIZED
                && order.goes_by_position()
                && tied.iter().any(|line| line.first_key.len() > next)
            {
                for line in &mut *tied {
                    line.summary = order.summarize(line.first_key.get(next..).unwrap_or_default());
                }
                self.sort_from(index, next, tied);
            } else if tied.len() > 1 && has_next_turn && tied[1..].iter().all(is_like_first) {
                self.remake(index + 1, tied);
                self.sort_from(index + 1, 0, tied);
                if self.unique {
                    self.remake(index, tied);
                }
            } else {
                tied.sort_by(|a, b| self.compare_keys(index, a, b));
            }
        }
    }

    fn remake(&self, index: usize, lines: &mut [Line]) {
        for line in lines {
            *line = self.line_by(index, line.text);
        }
    }

    #[inline]
    fn write(&self, line: &[u8], output: &mut impl Write) -> io::Result<()> {
        output.write_all(line)?;
        output.write_all(&[self.terminator])
    }
}
