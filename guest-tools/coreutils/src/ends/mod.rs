//! `head` and `tail`. On WASI, uutils' own lose the position in a standard input that is shared
//! with other commands, as in `{ head -n 1; tail -n 2; } < file`, and cannot follow a file.

mod follow;
pub mod head;
mod source;
pub mod tail;

use std::path::{Path, PathBuf};
use std::time::Duration;

use tapebox_toolkit::{Arguments, Failure};

use crate::cli::{self, Context, Opt, Result, Syntax, quoted};
use crate::input::{Operand, or_standard_input};

#[derive(Default)]
struct Options {
    count: Count,
    counts_bytes: bool,
    /// Whether to name the inputs, if the user has said.
    names: Option<bool>,
    zero_terminated: bool,
    files: Vec<PathBuf>,
    follows: bool,
    follows_names: bool,
    /// Whether to wait for a file that is missing.
    retries: bool,
    /// Following ends with this process.
    process: Option<u32>,
    interval: Option<Duration>,
}

const SHARED: &[Opt<Options>] = &[
    Opt::flag(
        "-q --quiet --silent",
        "never write the names of the files",
        |s| s.names = Some(false),
    ),
    Opt::flag(
        "-v --verbose",
        "write the name even of a single file",
        |s| s.names = Some(true),
    ),
    Opt::flag("-z --zero-terminated", "end lines with NUL", |s| {
        s.zero_terminated = true
    }),
    Opt::HELP,
    Opt::VERSION,
];

const NOTES: &str = "
N may end in a unit, such as K (1024) or kB (1000). With no FILE, or with -, the
input is standard input.
";

impl Options {
    /// `signs` are those with which the first argument may be a count in the old style.
    fn parse(syntax: &Syntax<Options>, signs: &[u8], mut arguments: Arguments) -> Result<Options> {
        if let Some(first) = arguments.first()
            && first.first().is_some_and(|sign| signs.contains(sign))
            && let Some(modern) = str::from_utf8(first).ok().and_then(respell_count)
        {
            arguments.splice(..1, modern);
        }
        let mut options = Options::default();
        let files = syntax.parse_paths(&[SHARED], arguments, &mut options)?;
        options.files = or_standard_input(files);
        Ok(options)
    }

    fn set_lines(&mut self, text: &str) -> Result {
        (self.count, self.counts_bytes) = (Count::parse(text, "lines")?, false);
        Ok(())
    }

    fn set_bytes(&mut self, text: &str) -> Result {
        (self.count, self.counts_bytes) = (Count::parse(text, "bytes")?, true);
        Ok(())
    }

    /// What ends a line, unless bytes are counted.
    fn terminator(&self) -> Option<u8> {
        (!self.counts_bytes).then_some(if self.zero_terminated { 0 } else { b'\n' })
    }

    fn headings(&self) -> Headings {
        Headings {
            are_shown: self.names.unwrap_or(self.files.len() > 1),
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
fn open(path: &Path) -> Option<Operand> {
    cli::report(Operand::open(path).context(|| format!("cannot open {} for reading", quoted(path))))
}

/// The value of `-c` or `-n`.
#[derive(Clone, Copy)]
struct Count {
    sign: Option<char>,
    value: u64,
}

impl Default for Count {
    fn default() -> Count {
        Count {
            sign: None,
            value: 10,
        }
    }
}

impl Count {
    fn parse(text: &str, unit: &str) -> Result<Count> {
        let invalid = || {
            Failure::new(format!(
                "invalid number of {unit}: {}",
                tapebox_toolkit::quote(text.as_bytes())
            ))
        };
        let text = text.trim_start();
        let sign = text
            .chars()
            .next()
            .filter(|first| matches!(first, '+' | '-'));
        let size = &text[sign.map_or(0, char::len_utf8)..];
        if let Ok(value) = size.parse() {
            return Ok(Count { sign, value });
        }
        // A leading zero must not mean octal.
        let pairs = size.as_bytes().windows(2);
        let zeros = pairs.take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit());
        let value = uucore::parser::parse_size::parse_size_u64_max(&size[zeros.count()..]);
        Ok(Count {
            sign,
            value: value.map_err(|_| invalid())?,
        })
    }
}

/// Turns the old `-5`, `+5` or `-5cv` into today's options, such as `-c5 -v`.
fn respell_count(argument: &str) -> Option<Arguments> {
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
