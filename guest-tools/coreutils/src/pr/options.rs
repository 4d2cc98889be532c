//! The command line of `pr`.

use std::path::PathBuf;

use tapebox_fileutils::common::options::{answer, version};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, Takes, path, quote_value, text};

use crate::cli::Result;
use crate::input::or_standard_input;

/// Keeps every width far from overflow, and a row's padding small.
const MAX_COUNT: usize = 1 << 24;

#[derive(Default)]
pub struct Settings {
    pub columns: Option<usize>,
    pub goes_across: bool,
    pub merges: bool,
    pub double_spaces: bool,
    pub has_header: bool,
    pub title: Option<String>,
    pub date_format: Option<String>,
    pub length: usize,
    pub width: usize,
    pub margin: usize,
    /// What follows a line's number, and how many digits it has.
    pub numbering: Option<(u8, usize)>,
    pub first_number: usize,
    pub separator: Option<Vec<u8>>,
    /// Cut lines even in a single column.
    pub truncates: bool,
    /// Neither cut nor align the columns.
    pub joins: bool,
}

const SPECS: &[Spec] = &[
    ("-0", Takes::Nothing),
    ("-1", Takes::Nothing),
    ("-2", Takes::Nothing),
    ("-3", Takes::Nothing),
    ("-4", Takes::Nothing),
    ("-5", Takes::Nothing),
    ("-6", Takes::Nothing),
    ("-7", Takes::Nothing),
    ("-8", Takes::Nothing),
    ("-9", Takes::Nothing),
    ("--columns", Takes::Value),
    ("-a --across", Takes::Nothing),
    ("-d --double-space", Takes::Nothing),
    ("-D --date-format", Takes::Value),
    ("-h --header", Takes::Value),
    ("-J --join-lines", Takes::Nothing),
    ("-l --length", Takes::Value),
    ("-m --merge", Takes::Nothing),
    ("-n --number-lines", Takes::OptionalValue),
    ("-N --first-line-number", Takes::Value),
    ("-o --indent", Takes::Value),
    ("-s --separator", Takes::OptionalValue),
    ("-S --sep-string", Takes::OptionalValue),
    ("-t --omit-header -T --omit-pagination", Takes::Nothing),
    ("-w --width", Takes::Value),
    ("-W --page-width", Takes::Value),
    ("-c --show-control-chars", Takes::Nothing),
    ("-e --expand-tabs", Takes::OptionalValue),
    ("-f -F --form-feed", Takes::Nothing),
    ("-i --output-tabs", Takes::OptionalValue),
    ("-r --no-file-warnings", Takes::Nothing),
    ("-v --show-nonprinting", Takes::Nothing),
    ("--pages", Takes::Value),
    ("--help", Takes::Nothing),
    ("--version", Takes::Nothing),
];

const HELP: &str = "\
Usage: pr [OPTION]... [FILE]...
Lay out each FILE in pages and columns.

  -COUNT, --columns=COUNT       use this many columns
  -a, --across                  fill rows first
  -d, --double-space            leave a blank line after each row
  -D, --date-format=FORMAT      write the header's date this way
  -h, --header=TITLE            show TITLE in place of the file's name
  -J, --join-lines              neither cut nor align the columns
  -l, --length=LINES            the length of a page, 66 by default
  -m, --merge                   give each FILE a column
  -n[CHAR[DIGITS]]              number the lines
  -N, --first-line-number=N     start the numbers at N
  -o, --indent=COLS             leave a margin
  -s[CHAR], --separator[=CHAR]  put CHAR between columns; without -w, as with -J
  -S[TEXT], --sep-string[=TEXT] put TEXT between columns
  -t, -T, --omit-header         leave out headers and footers
  -w, --width=COLS              the width of a page with columns, 72 by default
  -W, --page-width=COLS         the width of any page

With no FILE, or with -, the input is standard input.
";

pub fn parse(arguments: Arguments) -> Result<(Settings, Vec<PathBuf>)> {
    let mut settings = Settings {
        has_header: true,
        length: 66,
        width: 72,
        first_number: 1,
        ..Settings::default()
    };
    let mut parser = Options::new(arguments, SPECS);
    let (mut digits, mut has_width, mut plain_separator) = (String::new(), false, None);
    while let Some(given) = parser.next().transpose()? {
        let bytes = given.value.unwrap_or_default();
        let value = text(&bytes).into_owned();
        match given.name {
            "--columns" => settings.columns = Some(count(&value, 1, "number of columns")?),
            "-a" => settings.goes_across = true,
            "-d" => settings.double_spaces = true,
            "-D" => settings.date_format = Some(value),
            "-h" => settings.title = Some(value),
            "-J" => settings.joins = true,
            "-l" => settings.length = count(&value, 1, "number of lines")?,
            "-m" => settings.merges = true,
            "-n" => settings.numbering = Some(numbering(&bytes)?),
            "-N" => settings.first_number = count(&value, 0, "starting line number")?,
            "-o" => settings.margin = count(&value, 0, "line offset")?,
            "-s" => plain_separator = Some(bytes),
            "-S" => settings.separator = Some(bytes),
            "-t" => settings.has_header = false,
            "-w" if settings.truncates => has_width = true,
            "-w" | "-W" => {
                settings.width = count(&value, 1, "number of characters")?;
                has_width = given.name == "-w";
                settings.truncates = !has_width;
            }
            "--help" => answer(HELP)?,
            "--version" => answer(&version("pr"))?,
            name if name.ends_with(|last: char| last.is_ascii_digit()) => {
                digits += &name[1..];
            }
            name => return Err(Failure::unsupported(name)),
        }
        if !digits.is_empty() && !parser.in_cluster() {
            settings.columns = Some(count(&digits, 1, "number of columns")?);
            digits.clear();
        }
    }
    if parser.operands.iter().any(|name| name.starts_with(b"+")) {
        return Err(Failure::unsupported("a range of pages"));
    }
    if settings.merges && (settings.columns.is_some() || settings.goes_across) {
        return Err(Failure::new(match settings.columns {
            Some(_) => "cannot specify number of columns when printing in parallel",
            None => "cannot specify both printing across and printing in parallel",
        }));
    }
    let has_columns = settings.merges || settings.columns.is_some();
    if has_width {
        settings.truncates |= has_columns;
        settings.joins |= !has_columns;
    }
    if let (true, None, Some(separator)) = (has_columns, &settings.separator, plain_separator) {
        settings.joins |= !settings.truncates;
        settings.separator = (settings.truncates || !separator.is_empty()).then_some(separator);
    }
    settings.merges &= !parser.operands.is_empty();
    let paths = parser.operands.iter().map(|name| path(name).into());
    Ok((settings, or_standard_input(paths.collect())))
}

fn count(word: &str, least: usize, what: &str) -> Result<usize> {
    let count = word.parse().ok();
    (count.filter(|count| (least..=MAX_COUNT).contains(count)))
        .ok_or_else(|| Failure::new(format!("invalid {what}: {}", quote_value(word))))
}

fn numbering(value: &[u8]) -> Result<(u8, usize)> {
    let (mark, digits) = match value {
        [mark, digits @ ..] if !mark.is_ascii_digit() => (*mark, digits),
        _ => (b'\t', value),
    };
    match digits {
        [] => Ok((mark, 5)),
        _ => Ok((mark, count(&text(digits), 1, "number of digits")?)),
    }
}
