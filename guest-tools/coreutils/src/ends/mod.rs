//! `head` and `tail`. On WASI, uutils' own lose the position in a standard input that is shared
//! with other commands, as in `{ head -n 1; tail -n 2; } < file`, and cannot follow a file.

mod follow;
pub mod head;
mod source;
pub mod tail;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::{self, Context, Input, Result, quoted};

#[derive(Args)]
struct Inputs {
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

impl Inputs {
    fn terminator(&self) -> u8 {
        if self.zero_terminated { 0 } else { b'\n' }
    }

    fn headings(&self) -> Headings {
        Headings {
            are_shown: self.verbose || (self.files.len() > 1 && !self.quiet),
            last: None,
        }
    }
}

/// The lines that say which input comes next.
struct Headings {
    are_shown: bool,
    last: Option<usize>,
}

impl Headings {
    /// Names operand number `index`, unless it was the last to be named.
    fn show(&mut self, index: usize, path: &Path) -> Result {
        let last = self.last.replace(index);
        if !self.are_shown || last == Some(index) {
            return Ok(());
        }
        let gap = if last.is_some() { "\n" } else { "" };
        cli::say(format_args!("{gap}==> {} <==", name(path).display()))
    }
}

fn name(path: &Path) -> &Path {
    if path.as_os_str() == "-" {
        Path::new("standard input")
    } else {
        path
    }
}

/// Opens an operand, or reports why not.
fn open(path: &Path) -> Option<Input> {
    cli::report(Input::open(path).context(|| format!("cannot open {} for reading", quoted(path))))
}

/// The value of `-c` or `-n`.
#[derive(Clone, Copy)]
struct Count {
    sign: Option<char>,
    value: u64,
}

impl Count {
    const DEFAULT: Count = Count {
        sign: None,
        value: 10,
    };

    fn parse(text: &str) -> Result<Count> {
        let text = text.trim_start();
        let sign = text
            .chars()
            .next()
            .filter(|first| matches!(first, '+' | '-'));
        let size = &text[sign.map_or(0, char::len_utf8)..];
        // A leading zero must not mean octal.
        let zeros = size
            .as_bytes()
            .windows(2)
            .take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit());
        let value = uucore::parser::parse_size::parse_size_u64_max(&size[zeros.count()..]);
        Ok(Count {
            sign,
            value: value.map_err(|_| "not a count, such as 5 or 2K")?,
        })
    }
}

/// Turns the old `-5`, `+5` or `-5cv` into today's options, such as `-c5 -v`.
fn respell_count(argument: &str) -> Option<Vec<OsString>> {
    let text = argument.strip_prefix(['-', '+'])?;
    let (digits, letters) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let count = format!(
        "{}{digits}",
        if argument.starts_with('+') { "+" } else { "" }
    );
    let spelled = letters.chars().map(|letter| match letter {
        'c' => format!("-c{count}"),
        'b' | 'k' | 'm' => format!("-c{count}{letter}"),
        'l' => format!("-n{count}"),
        _ => format!("-{letter}"),
    });
    (!digits.is_empty()).then(|| {
        [format!("-n{count}")]
            .into_iter()
            .chain(spelled)
            .map(Into::into)
            .collect()
    })
}
