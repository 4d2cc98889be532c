//! `tac`, in memory. uutils' own needs a temporary directory for standard input.

use tapebox_toolkit::Arguments;

use crate::cli::{self, Context, Opt, Result, Syntax, quoted};
use crate::input::{or_standard_input, read_input};

#[derive(Default)]
struct Options {
    before: bool,
    separator: Option<Vec<u8>>,
}

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nWrite the lines of each FILE, last line first.",
    options: &[
        Opt::flag(
            "-b --before",
            "take the separator as the start of a line",
            |s| s.before = true,
        ),
        Opt::unsupported("-r --regex", "the separator is plain text"),
        Opt::bytes(
            "-s --separator=TEXT",
            "divide the input at TEXT",
            |s, text| {
                s.separator = Some(text);
                Ok(())
            },
        ),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nWith no FILE, or with -, the input is standard input.\n",
};

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let paths = or_standard_input(SYNTAX.parse_paths(&[], arguments, &mut options)?);
    let separator: &[u8] = match options.separator.as_deref() {
        None => b"\n",
        Some(b"") => b"\0",
        Some(text) => text,
    };
    for path in &paths {
        let text = read_input(path).context(|| format!("cannot read {}", quoted(path)));
        let Some(text) = cli::report(text) else {
            continue;
        };
        let mut end = text.len();
        for found in memchr::memmem::rfind_iter(&text, separator) {
            let start = if options.before {
                found
            } else {
                found + separator.len()
            };
            cli::write(&text[start..end])?;
            end = start;
        }
        cli::write(&text[..end])?;
    }
    Ok(())
}
