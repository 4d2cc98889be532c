//! `fmt`. uutils' own chooses other line breaks than GNU's.

mod breaks;
mod filler;

use tapebox_toolkit::{Arguments, Failure, Input, quote_value};

use crate::cli::{self, Context, Opt, Result, Syntax, quoted};
use crate::input::or_standard_input;
use filler::Filler;

const MAX_WIDTH: usize = 2500;

#[derive(Default)]
struct Settings {
    crown: bool,
    tagged: bool,
    only_splits: bool,
    uniform: bool,
    prefix: Vec<u8>,
    width: Option<String>,
    goal: Option<String>,
}

const SYNTAX: Syntax<Settings> = Syntax {
    synopsis: "[-WIDTH] [OPTION]... [FILE]...\nRefill the paragraphs of each FILE.",
    options: &[
        Opt::flag(
            "-c --crown-margin",
            "indent as the first two lines do",
            |s| s.crown = true,
        ),
        Opt::bytes(
            "-p --prefix=TEXT",
            "refill only the lines that start with TEXT",
            |s, text| {
                s.prefix = text;
                Ok(())
            },
        ),
        Opt::flag("-s --split-only", "never join lines", |s| {
            s.only_splits = true
        }),
        Opt::flag(
            "-t --tagged-paragraph",
            "as -c, but the two indents differ",
            |s| s.tagged = true,
        ),
        Opt::flag(
            "-u --uniform-spacing",
            "one space after a word, two after a sentence",
            |s| s.uniform = true,
        ),
        Opt::value(
            "-w --width=COLS",
            "the greatest width, 75 by default",
            |s, text| {
                s.width = Some(text.into());
                Ok(())
            },
        ),
        Opt::value(
            "-g --goal=COLS",
            "the width to aim for, 93% of that by default",
            |s, text| {
                s.goal = Some(text.into());
                Ok(())
            },
        ),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nWith no FILE, or with -, the input is standard input.\n",
};

pub fn run(mut arguments: Arguments) -> Result {
    if let Some(first) = arguments.first_mut()
        && matches!(first[..], [b'-', b'0'..=b'9', ..])
    {
        first.insert(1, b'w');
    }
    let mut settings = Settings::default();
    let paths = or_standard_input(SYNTAX.parse_paths(&[], arguments, &mut settings)?);
    let width = columns(settings.width.as_deref(), MAX_WIDTH)?;
    let goal = columns(settings.goal.as_deref(), width.unwrap_or(75))?;
    let width = width.or(goal.map(|goal| goal + 10)).unwrap_or(75);
    for path in &paths {
        let input = Input::open(path.as_os_str().as_encoded_bytes());
        let input = input.context(|| format!("cannot open {} for reading", quoted(path)));
        let Some(mut input) = cli::report(input) else {
            continue;
        };
        let mut filler = Filler::new(&settings, width, goal.unwrap_or(width * 187 / 200));
        while let Some(Some(line)) = cli::report(input.line(b'\n').context(|| "read error")) {
            filler.add(line.strip_suffix(b"\n").unwrap_or(line))?;
        }
        filler.end_paragraph()?;
    }
    Ok(())
}

fn columns(given: Option<&str>, limit: usize) -> Result<Option<usize>> {
    let parse = |text: &str| {
        (text.parse().ok().filter(|&count| count <= limit))
            .ok_or_else(|| Failure::new(format!("invalid width: {}", quote_value(text))))
    };
    given.map(parse).transpose()
}
