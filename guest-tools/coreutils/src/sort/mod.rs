//! `sort`, in memory. uutils' own needs threads to check and to merge.

mod key;
mod options;
mod order;
mod version;

use std::cmp::Ordering;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::cli::{self, Context, Result, quoted};
use key::Key;
use options::{Check, Options};

const TROUBLE: i32 = 2;

pub fn main(args: Vec<OsString>) -> i32 {
    cli::run(args, TROUBLE, run)
}

fn run(options: Options) -> Result {
    let sorter = Sorter::new(&options)?;
    let paths = input_paths(&options)?;
    if options.check().is_some() && (paths.len() > 1 || options.output.is_some()) {
        return Err("a check takes one input and no -o".into());
    }
    let inputs = paths
        .iter()
        .map(|path| read(path))
        .collect::<Result<Vec<_>>>()?;

    if let Some(check) = options.check() {
        let Some((number, line)) = sorter.first_disorder(&inputs[0]) else {
            return Ok(());
        };
        if check == Check::DiagnoseFirst {
            let line = String::from_utf8_lossy(line);
            cli::warn(format_args!(
                "{}:{number}: disorder: {line}",
                paths[0].display()
            ));
        }
        uucore::error::set_exit_code(1);
        return Ok(());
    }

    let mut lines = if options.merge {
        sorter.merge(&inputs)
    } else {
        sorter.sort(&inputs)
    };
    if options.unique {
        lines.dedup_by(|a, b| sorter.compare(a, b).is_eq());
    }
    match &options.output {
        Some(path) => {
            let file = File::create(path).context(|| format!("cannot create {}", quoted(path)))?;
            sorter.write(&lines, file)
        }
        None => sorter.write(&lines, &*cli::stdout()),
    }
    .context(|| "write failed")
}

fn input_paths(options: &Options) -> Result<Vec<PathBuf>> {
    let Some(list) = &options.files0_from else {
        return Ok(if options.files.is_empty() {
            vec!["-".into()]
        } else {
            options.files.clone()
        });
    };
    let names = cli::read_names(list)?;
    if names.is_empty() {
        return Err(format!("no input from {}", quoted(list)));
    }
    Ok(names)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    cli::read_input(path).context(|| format!("cannot read: {}", path.display()))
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
    fn new(options: &Options) -> Result<Sorter> {
        let letters = options.letters();
        let keys = options.keys.iter().map(|key| Key::parse(key, &letters));
        let mut keys = keys.collect::<Result<Vec<_>>>()?;
        if keys.is_empty() {
            keys.push(Key::whole_line(&letters)?);
        }
        if !(options.stable || options.unique || keys[0].is_plain()) {
            keys.push(Key::whole_line(if options.reverse { "r" } else { "" })?);
        }
        Ok(Sorter {
            keys,
            separator: options.field_separator,
            terminator: if options.zero_terminated { 0 } else { b'\n' },
            unique: options.unique,
        })
    }

    fn lines<'a>(&self, input: &'a [u8]) -> impl Iterator<Item = Line<'a>> {
        let line = |text| {
            let first_key = self.keys[0].find(text, self.separator);
            Line {
                text,
                first_key,
                summary: self.keys[0].order.summarize(first_key),
            }
        };
        cli::records(input, self.terminator).map(line)
    }

    #[inline]
    fn compare(&self, a: &Line, b: &Line) -> Ordering {
        a.summary
            .cmp(&b.summary)
            .then_with(|| self.compare_keys(a, b))
    }

    fn compare_keys(&self, a: &Line, b: &Line) -> Ordering {
        let mut ordering = self.keys[0].order.compare(a.first_key, b.first_key);
        for key in &self.keys[1..] {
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

    fn sort<'a>(&self, inputs: &'a [Vec<u8>]) -> Vec<Line<'a>> {
        let mut lines: Vec<_> = inputs.iter().flat_map(|input| self.lines(input)).collect();
        lines.sort_by(|a, b| self.compare(a, b));
        lines
    }

    fn merge<'a>(&self, inputs: &'a [Vec<u8>]) -> Vec<Line<'a>> {
        if let [input] = inputs {
            return self.lines(input).collect();
        }
        let (left, right) = inputs.split_at(inputs.len() / 2);
        let mut right = self.merge(right).into_iter().peekable();
        let mut merged = Vec::new();
        for line in self.merge(left) {
            while let Some(earlier) = right.next_if(|other| self.compare(other, &line).is_lt()) {
                merged.push(earlier);
            }
            merged.push(line);
        }
        merged.extend(right);
        merged
    }

    /// The number and text of the first line that may not follow the one before it.
    fn first_disorder<'a>(&self, input: &'a [u8]) -> Option<(usize, &'a [u8])> {
        let mut lines = self.lines(input);
        let mut previous = lines.next()?;
        for (number, line) in (2..).zip(lines) {
            let ordering = self.compare(&previous, &line);
            if ordering.is_gt() || (self.unique && ordering.is_eq()) {
                return Some((number, line.text));
            }
            previous = line;
        }
        None
    }

    fn write(&self, lines: &[Line], output: impl Write) -> io::Result<()> {
        let mut output = BufWriter::with_capacity(cli::BLOCK_SIZE, output);
        for line in lines {
            output.write_all(line.text)?;
            output.write_all(&[self.terminator])?;
        }
        output.flush()
    }
}
