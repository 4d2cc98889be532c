//! The command line.

use std::fmt::Display;
use std::io::Read;

use tapebox_posix_regex::{self as regex, Dialect, Extent, Regex, Syntax};
use tapebox_toolkit::Takes::{Nothing, OptionalValue, Value};
use tapebox_toolkit::{Arguments, Failure, Input, Options, Spec, text};

use crate::colors::Colors;
use crate::filter::Filter;

const USAGE: &str =
    "Usage: grep [OPTION]... PATTERNS [FILE]...\nTry 'grep --help' for more information.";

const OPTIONS: &[Spec] = &[
    ("-G --basic-regexp", Nothing),
    ("-E --extended-regexp", Nothing),
    ("-F --fixed-strings --fixed-regexp", Nothing),
    ("-P --perl-regexp", Nothing),
    ("-e --regexp", Value),
    ("-f --file", Value),
    ("-i -y --ignore-case", Nothing),
    ("--no-ignore-case", Nothing),
    ("-w --word-regexp", Nothing),
    ("-x --line-regexp", Nothing),
    ("-v --invert-match", Nothing),
    ("-z --null-data", Nothing),
    ("-c --count", Nothing),
    ("-l --files-with-matches", Nothing),
    ("-L --files-without-match", Nothing),
    ("-o --only-matching", Nothing),
    ("-q --quiet --silent", Nothing),
    ("-s --no-messages", Nothing),
    ("-m --max-count", Value),
    ("-n --line-number", Nothing),
    ("-b --byte-offset", Nothing),
    ("-H --with-filename", Nothing),
    ("-h --no-filename", Nothing),
    ("--label", Value),
    ("-T --initial-tab", Nothing),
    ("-Z --null", Nothing),
    ("-A --after-context", Value),
    ("-B --before-context", Value),
    ("-C --context", Value),
    ("--group-separator", Value),
    ("--no-group-separator", Nothing),
    ("--color --colour", OptionalValue),
    ("--line-buffered", Nothing),
    ("-r --recursive", Nothing),
    ("-R --dereference-recursive", Nothing),
    ("--include", Value),
    ("--exclude", Value),
    ("--exclude-from", Value),
    ("--exclude-dir", Value),
    ("-d --directories", Value),
    ("-D --devices", Value),
    ("--binary-files", Value),
    ("-a --text", Nothing),
    ("-I", Nothing),
    ("-U --binary", Nothing),
    ("-V --version", Nothing),
    ("--help", Nothing),
    ("-0", Nothing),
    ("-1", Nothing),
    ("-2", Nothing),
    ("-3", Nothing),
    ("-4", Nothing),
    ("-5", Nothing),
    ("-6", Nothing),
    ("-7", Nothing),
    ("-8", Nothing),
    ("-9", Nothing),
];

pub enum Request {
    Answer(&'static str),
    Search(Box<Settings>),
}

/// What is printed for a file. Of several that are asked for, the last here wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Report {
    #[default]
    Lines,
    Count,
    Name {
        if_selected: bool,
    },
    Nothing,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Binary {
    /// Says that it matches, in place of the lines.
    #[default]
    Mention,
    AsText,
    Skip,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Directories {
    #[default]
    Read,
    Recurse,
    Skip,
}

#[derive(Default)]
pub struct Settings {
    /// Each ends in a newline. None until an option gives some.
    patterns: Option<Vec<u8>>,
    /// The option that chose the syntax.
    syntax: Option<&'static str>,
    ignore_case: bool,
    whole_words: bool,
    whole_lines: bool,
    pub invert: bool,
    pub line_end: u8,
    pub report: Report,
    pub only_matching: bool,
    pub hide_errors: bool,
    pub max_count: u64,
    pub line_numbers: bool,
    pub byte_offsets: bool,
    pub file_names: Option<bool>,
    pub label: Vec<u8>,
    pub align: bool,
    pub null_after_name: bool,
    pub after: Option<u64>,
    pub before: Option<u64>,
    context: Option<u64>,
    pub group_separator: Option<Vec<u8>>,
    pub colors: Colors,
    pub line_buffered: bool,
    pub directories: Directories,
    pub follow_links: bool,
    /// None reads those that the command line names.
    pub read_devices: Option<bool>,
    pub binary: Binary,
    pub file_filter: Filter,
    pub directory_filter: Filter,
    pub files: Arguments,
}

pub fn parse(arguments: Arguments) -> Result<Request, Failure> {
    let mut settings = Box::new(Settings {
        line_end: b'\n',
        max_count: u64::MAX,
        label: b"(standard input)".to_vec(),
        group_separator: Some(b"--".to_vec()),
        ..Settings::default()
    });
    let mut options = Options::new(arguments, OPTIONS);
    let mut digits_so_far = 0u64;
    while let Some(option) = options.next() {
        let option =
            option.map_err(|failure| usage(failure.message.lines().next().unwrap_or_default()))?;
        let earlier_digits = std::mem::take(&mut digits_so_far);
        match option.name.as_bytes() {
            b"--help" => return Ok(Request::Answer(include_str!("help.txt"))),
            b"-V" => {
                return Ok(Request::Answer(
                    "grep (tapebox, compatible with GNU grep) 3.8\n",
                ));
            }
            [_, digit @ b'0'..=b'9'] => {
                let lines = earlier_digits
                    .saturating_mul(10)
                    .saturating_add((digit - b'0').into());
                settings.context = Some(lines);
                digits_so_far = if options.in_cluster() { lines } else { 0 };
            }
            _ => match option.value {
                Some(value) => settings.set(option.name, value)?,
                None => settings.switch(option.name)?,
            },
        }
    }
    settings.files = options.operands;
    if settings.patterns.is_none() {
        if settings.files.is_empty() {
            eprintln!("{USAGE}");
            std::process::exit(2);
        }
        let patterns = settings.files.remove(0);
        settings.set("-e", patterns)?;
    }
    settings.after = settings.after.or(settings.context);
    settings.before = settings.before.or(settings.context);
    Ok(Request::Search(settings))
}

fn usage(message: impl Display) -> Failure {
    Failure::new(format_args!("{message}\n{USAGE}"))
}

impl Settings {
    fn switch(&mut self, name: &'static str) -> Result<(), Failure> {
        match name {
            "-G" | "-E" | "-F" | "-P" if self.syntax.is_some_and(|other| other != name) => {
                return Err(Failure::new("conflicting matchers specified"));
            }
            "-G" | "-E" | "-F" | "-P" => self.syntax = Some(name),
            "-i" | "--no-ignore-case" => self.ignore_case = name == "-i",
            "-w" => self.whole_words = true,
            "-x" => self.whole_lines = true,
            "-v" => self.invert = true,
            "-z" => self.line_end = 0,
            "-c" => self.report = self.report.max(Report::Count),
            "-l" | "-L" if self.report != Report::Nothing => {
                self.report = Report::Name {
                    if_selected: name == "-l",
                }
            }
            "-q" => self.report = Report::Nothing,
            "-o" => self.only_matching = true,
            "-s" => self.hide_errors = true,
            "-n" => self.line_numbers = true,
            "-b" => self.byte_offsets = true,
            "-H" | "-h" => self.file_names = Some(name == "-H"),
            "-T" => self.align = true,
            "-Z" => self.null_after_name = true,
            "--no-group-separator" => self.group_separator = None,
            "--color" => self.colors = Colors::default(),
            "--line-buffered" => self.line_buffered = true,
            "-r" => self.directories = Directories::Recurse,
            "-R" => (self.directories, self.follow_links) = (Directories::Recurse, true),
            "-a" => self.binary = Binary::AsText,
            "-I" => self.binary = Binary::Skip,
            // -U matters only on Windows, and -l and -L not after -q.
            _ => {}
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: Vec<u8>) -> Result<(), Failure> {
        match (name, &*text(&value)) {
            ("-e", _) => self
                .patterns
                .get_or_insert_default()
                .extend(value.iter().chain(b"\n")),
            ("-f", _) => self
                .patterns
                .get_or_insert_default()
                .extend(read_lines(&value)?),
            ("-m", count) => {
                let count = number(count).ok_or_else(|| Failure::new("invalid max count"))?;
                self.max_count = u64::try_from(count).unwrap_or(u64::MAX);
            }
            ("-A", lines) => self.after = Some(context_length(lines)?),
            ("-B", lines) => self.before = Some(context_length(lines)?),
            ("-C", lines) => self.context = Some(context_length(lines)?),
            ("--label", _) => self.label = value,
            ("--group-separator", _) => self.group_separator = Some(value),
            ("--color", when) => match &*when.to_ascii_lowercase() {
                "always" | "yes" | "force" => self.colors = Colors::from_environment(),
                // A guest's output is never a terminal.
                "never" | "no" | "none" | "auto" | "tty" | "if-tty" => {
                    self.colors = Colors::default()
                }
                _ => {
                    return Err(usage(format_args!(
                        "invalid argument ‘{when}’ for ‘--color’"
                    )));
                }
            },
            ("--include", _) => self.file_filter.add(&value, true),
            ("--exclude", _) => self.file_filter.add(&value, false),
            ("--exclude-from", _) => lines(&read_lines(&value)?)
                .for_each(|glob| self.file_filter.add(glob.trim_ascii_end(), false)),
            ("--exclude-dir", _) => self
                .directory_filter
                .add(crate::walk::without_end_slashes(&value), false),
            ("-d", "read") => self.directories = Directories::Read,
            ("-d", "recurse") => self.directories = Directories::Recurse,
            ("-d", "skip") => self.directories = Directories::Skip,
            ("-d", action) => {
                let valid = "Valid arguments are:\n  - ‘read’\n  - ‘recurse’\n  - ‘skip’";
                return Err(usage(format_args!(
                    "invalid argument ‘{action}’ for ‘--directories’\n{valid}"
                ))
                .with_status(1));
            }
            ("-D", action @ ("read" | "skip")) => self.read_devices = Some(action == "read"),
            ("-D", _) => return Err(Failure::new("unknown devices method")),
            ("--binary-files", "binary") => self.binary = Binary::Mention,
            ("--binary-files", "text") => self.binary = Binary::AsText,
            ("--binary-files", "without-match") => self.binary = Binary::Skip,
            _ => return Err(Failure::new("unknown binary-files type")),
        }
        Ok(())
    }

    /// Whether no line could be selected, in which case GNU grep does not even open the files.
    pub fn is_pointless(&self) -> bool {
        let selects_nothing = match self.patterns.as_deref() {
            Some(b"") => !self.invert,
            Some(b"\n") => self.invert && !self.whole_lines && !self.whole_words,
            _ => false,
        };
        (selects_nothing || self.max_count == 0)
            && self.report != Report::Name { if_selected: false }
    }

    pub fn regex(&self) -> Result<Regex, Failure> {
        let mut patterns: Vec<&[u8]> =
            lines(self.patterns.as_deref().unwrap_or_default()).collect();
        patterns.dedup();
        let syntax = match self.syntax {
            Some("-E") => Syntax::Extended,
            Some("-F") => Syntax::Fixed,
            _ => Syntax::Basic,
        };
        let extent = match (self.whole_lines, self.whole_words) {
            (true, _) => Extent::Whole,
            (_, true) => Extent::Word,
            _ => Extent::Anywhere,
        };
        let options = regex::Options {
            dialect: Dialect::Grep,
            extent,
            ignore_case: self.ignore_case,
            ..regex::Options::new(syntax)
        };
        match (self.syntax, &patterns[..]) {
            (Some("-P"), [pattern]) => Regex::perl(pattern, &options, false),
            (Some("-P"), [_, ..]) => {
                return Err(Failure::new("the -P option only supports a single pattern"));
            }
            _ => Regex::any_of(&patterns, &options),
        }
        .map_err(Failure::new)
    }
}

fn number(digits: &str) -> Option<i64> {
    match digits.trim_start().parse::<i64>() {
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => Some(i64::MAX),
        parsed => parsed.ok(),
    }
}

fn context_length(digits: &str) -> Result<u64, Failure> {
    let length = number(digits).and_then(|length| length.try_into().ok());
    length.ok_or_else(|| Failure::new(format_args!("{digits}: invalid context length argument")))
}

/// A file's content, with a newline after its last line.
fn read_lines(name: &[u8]) -> Result<Vec<u8>, Failure> {
    let mut content = Vec::new();
    let read = Input::open(name).and_then(|mut input| input.read_to_end(&mut content));
    read.map_err(|error| Failure::io(name, &error))?;
    if content.last().is_some_and(|&last| last != b'\n') {
        content.push(b'\n');
    }
    Ok(content)
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content
        .split_inclusive(|&byte| byte == b'\n')
        .map(|line| &line[..line.len() - 1])
}
