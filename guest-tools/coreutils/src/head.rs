//! `head`. On WASI, uutils' own swallows input that the next command should get, as in
//! `{ head -n 1; sort; } < file`.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use clap::Parser;

use crate::cli::{self, Context, Input, Result, quoted};

/// Write the start of each FILE to standard output.
#[derive(Parser)]
#[command(name = "head")]
struct Options {
    /// Write the first N bytes; with -N, all but the last N
    #[arg(short = 'c', long, value_name = "N", value_parser = amount)]
    #[arg(allow_hyphen_values = true, overrides_with = "lines")]
    bytes: Option<Amount>,
    /// Write the first N lines, 10 by default; with -N, all but the last N
    #[arg(short = 'n', long, value_name = "N", value_parser = amount, allow_hyphen_values = true)]
    lines: Option<Amount>,
    /// Never write the names of the files
    #[arg(short, long, visible_alias = "silent", overrides_with = "verbose")]
    quiet: bool,
    /// Write the name even of a single file
    #[arg(short, long)]
    verbose: bool,
    /// End lines with NUL
    #[arg(short, long)]
    zero_terminated: bool,
    /// The inputs; - is standard input
    #[arg(value_name = "FILE", default_value = "-", value_parser = cli::any_path())]
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
enum Amount {
    First(u64),
    AllButLast(u64),
}

fn amount(text: &str) -> Result<Amount> {
    let (kind, size): (fn(u64) -> Amount, _) = match text.strip_prefix('-') {
        Some(size) => (Amount::AllButLast, size),
        None => (Amount::First, text.strip_prefix('+').unwrap_or(text)),
    };
    // A leading zero must not mean octal.
    let zeros = size
        .as_bytes()
        .windows(2)
        .take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit());
    let size = uucore::parser::parse_size::parse_size_u64_max(&size[zeros.count()..]);
    size.map(kind)
        .map_err(|_| "not a count, such as 5 or 2K".into())
}

pub fn main(mut args: Vec<OsString>) -> i32 {
    if let Some(modern) = args.get(1).and_then(|first| respell_count(first.to_str()?)) {
        args.splice(1..2, modern.into_iter().map(OsString::from));
    }
    cli::run(args, 1, run)
}

/// Turns the old `-5` and `-5cv` into `-n 5` and `-c 5 -v`.
fn respell_count(argument: &str) -> Option<Vec<String>> {
    let text = argument.strip_prefix('-')?;
    let (count, letters) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let spelled = letters.chars().map(|letter| match letter {
        'c' => format!("-c{count}"),
        'b' | 'k' | 'm' => format!("-c{count}{letter}"),
        'l' => format!("-n{count}"),
        _ => format!("-{letter}"),
    });
    (!count.is_empty()).then(|| [format!("-n{count}")].into_iter().chain(spelled).collect())
}

fn run(options: Options) -> Result {
    let amount = options.bytes.or(options.lines).unwrap_or(Amount::First(10));
    let terminator = options
        .bytes
        .is_none()
        .then_some(if options.zero_terminated { 0 } else { b'\n' });
    let shows_names = options.verbose || (options.files.len() > 1 && !options.quiet);
    let mut gap = "";
    for path in &options.files {
        let input =
            Input::open(path).context(|| format!("cannot open {} for reading", quoted(path)));
        let Some(input) = cli::report(input) else {
            continue;
        };
        let is_standard = matches!(input, Input::Standard(_));
        let name = if is_standard {
            Path::new("standard input")
        } else {
            path
        };
        if shows_names {
            cli::say(format_args!("{gap}==> {} <==", name.display()))?;
            gap = "\n";
        }
        let mut source = Source {
            file: input.file(),
            name,
            terminator,
            block: vec![0; cli::BLOCK_SIZE / 2],
        };
        let surplus = match amount {
            Amount::First(count) => source.write_first(count)?,
            Amount::AllButLast(count) => source.write_all_but_last(count)?,
        };
        if is_standard && surplus > 0 {
            // A pipe cannot take bytes back, here as anywhere.
            let _ = input.file().seek_relative(-(surplus as i64));
        }
    }
    Ok(())
}

struct Source<'a> {
    file: &'a File,
    name: &'a Path,
    /// `None` counts bytes.
    terminator: Option<u8>,
    block: Vec<u8>,
}

impl Source<'_> {
    /// Reads at most `limit` bytes. A failure is reported, and ends the input.
    fn read(&mut self, limit: u64) -> &[u8] {
        let limit = limit.min(self.block.len() as u64) as usize;
        let length = self.file.read(&mut self.block[..limit]);
        let length = cli::report(length.context(|| format!("error reading {}", quoted(self.name))));
        &self.block[..length.unwrap_or(0)]
    }

    /// Returns the number of bytes that were read and not written.
    fn write_first(&mut self, mut count: u64) -> Result<usize> {
        let terminator = self.terminator;
        while count > 0 {
            let block = self.read(if terminator.is_some() {
                u64::MAX
            } else {
                count
            });
            if block.is_empty() {
                break;
            }
            if let Some(terminator) = terminator {
                for end in memchr::memchr_iter(terminator, block) {
                    count -= 1;
                    if count == 0 {
                        cli::write(&block[..=end])?;
                        return Ok(block.len() - end - 1);
                    }
                }
            } else {
                count -= block.len() as u64;
            }
            cli::write(block)?;
        }
        Ok(0)
    }

    /// Returns the number of bytes that were read and not written.
    fn write_all_but_last(&mut self, count: u64) -> Result<usize> {
        let terminator = self.terminator;
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        let mut held = VecDeque::new();
        let mut line_lengths: VecDeque<usize> = VecDeque::new();
        loop {
            let block = self.read(u64::MAX);
            if block.is_empty() {
                return Ok(held.len());
            }
            let mut continues_line = held.back().is_some_and(|&last| Some(last) != terminator);
            held.extend(block);
            let due = match terminator {
                None => held.len().saturating_sub(count),
                Some(terminator) => {
                    for line in block.split_inclusive(|&byte| byte == terminator) {
                        match line_lengths.back_mut() {
                            Some(length) if continues_line => *length += line.len(),
                            _ => line_lengths.push_back(line.len()),
                        }
                        continues_line = false;
                    }
                    line_lengths
                        .drain(..line_lengths.len().saturating_sub(count))
                        .sum()
                }
            };
            cli::write(&held.drain(..due).collect::<Vec<_>>())?;
        }
    }
}
