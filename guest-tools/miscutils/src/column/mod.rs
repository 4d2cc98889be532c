//! `column`, after util-linux 2.38.

mod table;

use std::fmt::Write as _;
use std::io::{self, Write};

use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Input, Options, Spec, Stdout, warn};
use unicode_width::UnicodeWidthChar;

use crate::{Outcome, cli};
use table::Layout;

const HELP: &str = "\
Usage: column [OPTION]... [FILE]...
Arranges lines in columns, or aligns their fields as a table.

  -c, --output-width=N         the width to fill (by default $COLUMNS, or 80)
  -x, --fillrows               fill rows before columns
  -L, --keep-empty-lines       keep empty lines
  -t, --table                  make a table
  -s, --separator=CHARS        the characters that separate fields (by default, blanks)
  -o, --output-separator=TEXT  what to put between columns (by default, two spaces)
  -l, --table-columns-limit=N  the last of N columns takes the rest of the line
  -N, --table-columns=NAMES    name the columns
  -d, --table-noheadings       leave the names out
  -R, --table-right=COLUMNS    align these to the right
  -H, --table-hide=COLUMNS     leave these out; - stands for those without a name
  -O, --table-order=COLUMNS    put these first
  -T, --table-truncate=COLUMNS cut these if the table is too wide
  -W, --table-wrap=COLUMNS     wrap these if the table is too wide
  -J, --json                   print the table as JSON
  -n, --table-name=NAME        its name there

COLUMNS are names or numbers, between commas.
";

const SPECS: &[Spec] = &[
    ("-c --output-width --columns", Value),
    ("-x --fillrows", Nothing),
    ("-L --keep-empty-lines --table-empty-lines", Nothing),
    ("-t --table", Nothing),
    ("-s --separator", Value),
    ("-o --output-separator", Value),
    ("-l --table-columns-limit", Value),
    ("-N --table-columns", Value),
    ("-d --table-noheadings", Nothing),
    ("-R --table-right", Value),
    ("-H --table-hide", Value),
    ("-O --table-order", Value),
    ("-T --table-truncate", Value),
    ("-W --table-wrap", Value),
    ("-J --json", Nothing),
    ("-n --table-name", Value),
    ("--table-noextreme -E", Value),
    ("--table-header-repeat -e", Nothing),
    ("--tree -r", Value),
    ("--tree-id -i", Value),
    ("--tree-parent -p", Value),
    ("--help -h", Nothing),
    ("--version -V", Nothing),
];

const TAB: usize = 8;

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, operands) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let mut layout = Layout::default();
    let from_environment = std::env::var("COLUMNS")
        .ok()
        .and_then(|columns| columns.parse().ok());
    let mut total_width = from_environment
        .filter(|&columns| columns > 0)
        .unwrap_or(80);
    let (mut as_table, mut by_rows, mut keep_empty, mut needs_table) = (false, false, false, false);
    for (name, value) in flags {
        as_table |= matches!(name, "-t" | "-J");
        needs_table |= matches!(name, "-N" | "-R" | "-H" | "-O" | "-T" | "-W" | "-n");
        match name {
            "-t" => {}
            "-c" if value == b"unlimited" || value == b"0" => total_width = usize::MAX,
            "-c" => total_width = cli::number(&value, "columns")?,
            "-x" => by_rows = true,
            "-L" => keep_empty = true,
            _ => layout.set(name, printable(&value))?,
        }
    }
    if as_table && by_rows {
        return Err(Failure::new(
            "mutually exclusive arguments: --table --fillrows",
        ));
    }
    if needs_table && !as_table {
        return Err(Failure::new("option --table required for all --table-*"));
    }
    let mut status = 0;
    let mut lines = Vec::new();
    for name in cli::inputs(operands) {
        if let Err(error) = read_lines(&name, &mut lines) {
            warn(Failure::io(&name, &error).message);
            status = 1;
        }
    }
    lines.retain_mut(|line| {
        if line.trim_ascii().is_empty() {
            line.clear();
        }
        keep_empty || !line.is_empty()
    });
    if as_table {
        layout.print(&lines, total_width)?;
    } else {
        fill(&lines, total_width, by_rows)?;
    }
    Ok(status)
}

fn read_lines(name: &[u8], lines: &mut Vec<String>) -> io::Result<()> {
    let mut input = Input::open(name)?;
    while let Some(line) = input.line(b'\n')? {
        lines.push(printable(line.strip_suffix(b"\n").unwrap_or(line)));
    }
    Ok(())
}

/// Bytes that are not UTF-8 become `\xHH`.
fn printable(bytes: &[u8]) -> String {
    let mut result = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        result += chunk.valid();
        for byte in chunk.invalid() {
            let _ = write!(result, "\\x{byte:02x}");
        }
    }
    result
}

/// How many cells of a terminal `text` takes. Colours and control characters take none.
fn width(text: &str) -> usize {
    let mut total = 0;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character == '\x1b' && characters.as_str().starts_with('[') {
            characters.find(char::is_ascii_alphabetic);
        }
        total += character.width().unwrap_or(0);
    }
    total
}

fn fill(lines: &[String], total_width: usize, by_rows: bool) -> io::Result<()> {
    let widest = lines.iter().map(|line| width(line)).max().unwrap_or(0);
    let column_width = (widest / TAB + 1) * TAB;
    let columns = (total_width / column_width).max(1);
    let rows = lines.len().div_ceil(columns);
    for row in 0..rows {
        let (first, step) = if by_rows {
            (row * columns, 1)
        } else {
            (row, rows)
        };
        let mut tabs = 0;
        for line in lines[first..].iter().step_by(step).take(columns) {
            write!(Stdout, "{}{line}", "\t".repeat(tabs))?;
            tabs = column_width / TAB - width(line) / TAB;
        }
        Stdout.write_all(b"\n")?;
    }
    Ok(())
}
