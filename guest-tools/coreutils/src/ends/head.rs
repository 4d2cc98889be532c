//! `head`.

use tapebox_toolkit::Arguments;

use super::Options;
use super::source::Source;
use crate::cli::{self, Opt, Result, Syntax};

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nWrite the start of each FILE: 10 lines by default.",
    options: &[
        Opt::value(
            "-c --bytes=N",
            "the first N bytes; with -N, all but the last N",
            Options::set_bytes,
        ),
        Opt::value(
            "-n --lines=N",
            "the first N lines; with -N, all but the last N",
            Options::set_lines,
        ),
    ],
    notes: super::NOTES,
};

pub fn run(arguments: Arguments) -> Result {
    let options = Options::parse(&SYNTAX, b"-", arguments)?;
    let (count, terminator) = (options.count, options.terminator());
    let mut headings = options.headings();
    for (index, path) in options.files.iter().enumerate() {
        let Some(input) = super::open(path) else {
            continue;
        };
        headings.show(index, path)?;
        let mut source = Source::new(&input, path, terminator);
        let surplus = match count.sign {
            Some('-') => source.pass_all_but_last(count.value, cli::write)?,
            _ => source
                .pass_first(count.value, cli::write)?
                .unwrap_or_default(),
        };
        if input.is_standard() {
            tapebox_toolkit::unread_stdin(surplus.len() as u64);
        }
    }
    Ok(())
}
