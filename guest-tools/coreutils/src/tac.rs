//! `tac`, in memory. uutils' own needs a temporary directory for standard input.

use std::ffi::OsString;
use std::os::wasi::ffi::OsStrExt;
use std::path::PathBuf;

use clap::Parser;

use crate::cli::{self, Context, Result, quoted};

/// Write the lines of each FILE to standard output, last line first.
#[derive(Parser)]
#[command(name = "tac")]
struct Options {
    /// Take the separator as the start of a line, not its end
    #[arg(short, long)]
    before: bool,
    /// Divide the input at TEXT instead of at newlines
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    separator: Option<OsString>,
    /// The inputs; - is standard input
    #[arg(value_name = "FILE", default_value = "-", value_parser = cli::any_path())]
    files: Vec<PathBuf>,
}

pub fn main(args: Vec<OsString>) -> i32 {
    cli::run(args, 1, run)
}

fn run(options: Options) -> Result {
    let separator: &[u8] = match &options.separator {
        None => b"\n",
        Some(text) if text.is_empty() => b"\0",
        Some(text) => text.as_bytes(),
    };
    for path in &options.files {
        let text = cli::read_input(path).context(|| format!("cannot read {}", quoted(path)));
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
