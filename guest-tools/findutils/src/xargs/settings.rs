//! The command line of `xargs`.

use std::io::{self, Write};

use tapebox_toolkit::Takes::{Nothing, OptionalValue, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, Stdout, text, unescape_letter, warn};

use crate::COMMAND_BYTES;

const HELP: &str = "\
Usage: xargs [OPTION]... [COMMAND [ARGUMENT]...]
Runs COMMAND (by default echo) with more arguments, read from standard input.

  -0, --null              items end with NUL; quotes and backslashes are ordinary
  -d, --delimiter=CHAR    items end with CHAR; quotes and backslashes are ordinary
  -a, --arg-file=FILE     read FILE, and leave standard input to COMMAND
  -E END                  stop at the item END
  -n, --max-args=N        at most N items for each command
  -L N                    at most N lines for each command
  -I TEXT                 one command for each line, which replaces TEXT in the ARGUMENTs
  -s, --max-chars=N       at most N bytes for each command
  -x, --exit              fail if the N items of -n do not fit
  -P, --max-procs=N       run up to N commands at once
      --process-slot-var=NAME  number the concurrent commands in the variable NAME
  -r, --no-run-if-empty   run nothing if there are no items
  -t, --verbose           show each command on standard error
      --show-limits       show the limits on a command's size

Exit status: 123 if a command failed, 124 if one exited with 255, 125 if a signal ended one,
126 if COMMAND cannot run, 127 if it was not found.
";

const SPECS: &[Spec] = &[
    ("-0 --null", Nothing),
    ("-a --arg-file", Value),
    ("-d --delimiter", Value),
    ("-E", Value),
    ("-e --eof", OptionalValue),
    ("-I", Value),
    ("-i --replace", OptionalValue),
    ("-L", Value),
    ("-l --max-lines", OptionalValue),
    ("-n --max-args", Value),
    ("-o --open-tty", Nothing),
    ("-p --interactive", Nothing),
    ("-P --max-procs", Value),
    ("-r --no-run-if-empty", Nothing),
    ("-s --max-chars", Value),
    ("-t --verbose", Nothing),
    ("-x --exit", Nothing),
    ("--process-slot-var", Value),
    ("--show-limits", Nothing),
    ("--help", Nothing),
    ("--version", Nothing),
];

/// The most that `-s` may ask for.
const MAX_COMMAND_BYTES: usize = (2 << 20) - 2048;

/// What `-P 0` stands for. Every process counts towards the run's memory limit.
const MANY_PROCESSES: usize = 32;

#[derive(PartialEq)]
pub enum Grouping {
    AsManyAsFit,
    Items(usize),
    Lines(usize),
    Replace(Vec<u8>),
}

pub struct Settings {
    /// Never empty.
    pub command: Arguments,
    pub input: Vec<u8>,
    pub delimiter: Option<u8>,
    pub end_marker: Option<Vec<u8>>,
    pub grouping: Grouping,
    pub max_bytes: usize,
    pub max_processes: usize,
    pub slot_variable: Option<Vec<u8>>,
    pub exit_if_too_long: bool,
    pub run_if_empty: bool,
    pub verbose: bool,
}

impl Settings {
    /// None if the command line has been answered in full.
    pub fn parse(arguments: Arguments) -> Result<Option<Self>, Failure> {
        let mut settings = Self {
            command: vec![b"echo".to_vec()],
            input: b"-".to_vec(),
            delimiter: None,
            end_marker: None,
            grouping: Grouping::AsManyAsFit,
            max_bytes: COMMAND_BYTES,
            max_processes: 1,
            slot_variable: None,
            exit_if_too_long: false,
            run_if_empty: true,
            verbose: false,
        };
        let mut shows_limits = false;
        let mut options = Options::new(arguments, SPECS).stop_at_operand();
        for option in &mut options {
            let option = option?;
            match option.name {
                "--help" => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| None)?),
                "--version" => return crate::print_version().map(|_| None),
                "--show-limits" => shows_limits = true,
                name => settings.apply(name, option.value)?,
            }
        }
        if !options.operands.is_empty() {
            settings.command = options.operands;
        }
        if settings.delimiter.is_some() && settings.end_marker.is_some() {
            warn("warning: the -E option has no effect if -0 or -d is used.\n");
        }
        if shows_limits {
            let limits = format!(
                "Maximum length of command we could actually use: {MAX_COMMAND_BYTES}\n\
                 Size of command buffer we are actually using: {}\n",
                settings.max_bytes
            );
            io::stderr().write_all(limits.as_bytes())?;
        }
        Ok(Some(settings))
    }

    fn apply(&mut self, name: &str, value: Option<Vec<u8>>) -> Result<(), Failure> {
        let number = |least| {
            value
                .as_ref()
                .map_or(Ok(1), |value| number(name, &text(value), least))
        };
        match name {
            "-0" => self.delimiter = Some(0),
            "-a" => self.input = value.unwrap_or_default(),
            "-d" => self.delimiter = Some(delimiter(&value.unwrap_or_default())?),
            "-E" | "-e" => self.end_marker = value.filter(|marker| !marker.is_empty()),
            "-I" | "-i" => match value.unwrap_or_else(|| b"{}".to_vec()) {
                pattern if pattern.is_empty() => {
                    return Err(Failure::new("the text to replace is empty"));
                }
                pattern => self.group(Grouping::Replace(pattern), "--replace/-I/-i"),
            },
            "-L" => self.group(Grouping::Lines(number(1)?), "-L"),
            "-l" => self.group(Grouping::Lines(number(1)?), "--max-lines/-l"),
            "-n" => self.group(Grouping::Items(number(1)?), "--max-args/-n"),
            "-P" => {
                self.max_processes = Some(number(0)?)
                    .filter(|&count| count > 0)
                    .unwrap_or(MANY_PROCESSES)
            }
            "-r" => self.run_if_empty = false,
            "-s" => self.max_bytes = number(1)?.min(MAX_COMMAND_BYTES),
            "-t" => self.verbose = true,
            "-x" => self.exit_if_too_long = true,
            "--process-slot-var" => self.slot_variable = value,
            _ => {
                return Err(Failure::unsupported(format_args!(
                    "{name}, which needs /dev/tty,"
                )));
            }
        }
        Ok(())
    }

    fn group(&mut self, grouping: Grouping, spelling: &str) {
        let previous = match (&self.grouping, &grouping) {
            (Grouping::Replace(_), Grouping::Items(1)) => return,
            (old, new) if std::mem::discriminant(old) == std::mem::discriminant(new) => None,
            (Grouping::AsManyAsFit, _) => None,
            (Grouping::Items(_), _) => Some("--max-args"),
            (Grouping::Lines(_), _) => Some("--max-lines"),
            (Grouping::Replace(_), _) => Some("--replace"),
        };
        if let Some(previous) = previous {
            warn(format_args!(
                "warning: options {previous} and {spelling} are mutually exclusive, ignoring previous {previous} value"
            ));
        }
        self.grouping = grouping;
    }
}

fn number(option: &str, digits: &str, least: i128) -> Result<usize, Failure> {
    match digits.trim_start().parse::<i128>() {
        Ok(number) if number >= least => Ok(usize::try_from(number).unwrap_or(usize::MAX)),
        Ok(_) => Err(Failure::usage(format_args!(
            "value {digits} for {option} option should be >= {least}"
        ))),
        Err(_) => Err(Failure::usage(format_args!(
            "invalid number \"{digits}\" for {option} option"
        ))),
    }
}

fn delimiter(written: &[u8]) -> Result<u8, Failure> {
    let shown = text(written);
    let escaped = match written {
        &[byte] => Some(byte),
        &[b'\\', letter] if unescape_letter(letter).is_some() => unescape_letter(letter),
        [b'\\', b'x', digits @ ..] => u8::from_str_radix(&text(digits), 16).ok(),
        [b'\\', digits @ ..] => u8::from_str_radix(&text(digits), 8).ok(),
        _ => {
            return Err(Failure::new(format_args!(
                "Invalid input delimiter specification {shown}: the delimiter must be either a \
                 single character or an escape sequence starting with \\."
            )));
        }
    };
    escaped.ok_or_else(|| {
        Failure::new(format_args!(
            "Invalid escape sequence {shown} in input delimiter specification."
        ))
    })
}
