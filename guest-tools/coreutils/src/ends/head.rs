//! `head`.

use std::ffi::OsString;
use std::io::Seek;

use clap::Parser;

use super::source::Source;
use super::{Count, Inputs};
use crate::cli::{self, Input, Result};

/// Write the start of each FILE to standard output.
#[derive(Parser)]
#[command(name = "head")]
struct Options {
    /// Write the first N bytes; with -N, all but the last N
    #[arg(short = 'c', long, value_name = "N", value_parser = Count::parse)]
    #[arg(allow_hyphen_values = true, overrides_with = "lines")]
    bytes: Option<Count>,
    /// Write the first N lines, 10 by default; with -N, all but the last N
    #[arg(short = 'n', long, value_name = "N", value_parser = Count::parse, allow_hyphen_values = true)]
    lines: Option<Count>,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn main(mut args: Vec<OsString>) -> i32 {
    let first = args
        .get(1)
        .and_then(|first| first.to_str())
        .filter(|first| first.starts_with('-'));
    if let Some(modern) = first.and_then(super::respell_count) {
        args.splice(1..2, modern);
    }
    cli::run(args, 1, run)
}

fn run(
    Options {
        bytes,
        lines,
        inputs,
    }: Options,
) -> Result {
    let count = bytes.or(lines).unwrap_or(Count::DEFAULT);
    let terminator = bytes.is_none().then_some(inputs.terminator());
    let mut headings = inputs.headings();
    for (index, path) in inputs.files.iter().enumerate() {
        let Some(input) = super::open(path) else {
            continue;
        };
        headings.show(index, path)?;
        let mut source = Source::new(input.file(), path, terminator);
        let surplus = match count.sign {
            Some('-') => source.pass_all_but_last(count.value, cli::write)?,
            _ => source
                .pass_first(count.value, cli::write)?
                .unwrap_or_default(),
        };
        if matches!(input, Input::Standard(_)) && !surplus.is_empty() {
            // A pipe cannot take bytes back, here as anywhere.
            let _ = input.file().seek_relative(-(surplus.len() as i64));
        }
    }
    Ok(())
}
