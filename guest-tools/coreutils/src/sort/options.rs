//! The command line of `sort`.

use std::path::PathBuf;

use tapebox_fileutils::common::size::parse_size;
use tapebox_toolkit::{Failure, quote};

use crate::cli::{Opt, Result, Syntax, choose};

#[derive(Default)]
pub struct Options {
    /// The options that keys inherit, as the letters that a key would spell them with.
    pub letters: String,
    pub check: Option<Check>,
    pub files0_from: Option<PathBuf>,
    pub keys: Vec<String>,
    pub merge: bool,
    pub output: Option<PathBuf>,
    pub stable: bool,
    pub field_separator: Option<u8>,
    pub unique: bool,
    pub zero_terminated: bool,
    pub buffer_size: Option<usize>,
    pub temporary_directory: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    DiagnoseFirst,
    Quiet,
}

const CHECKS: &[(&str, Check)] = &[
    ("quiet", Check::Quiet),
    ("silent", Check::Quiet),
    ("diagnose-first", Check::DiagnoseFirst),
];

const COMPARISONS: &[(&str, char)] = &[
    ("general-numeric", 'g'),
    ("human-numeric", 'h'),
    ("month", 'M'),
    ("numeric", 'n'),
    ("random", 'R'),
    ("version", 'V'),
];

pub const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nWrite the lines of all FILEs, in order, to standard output.",
    options: &[
        Opt::flag(
            "-b --ignore-leading-blanks",
            "skip blanks at the start of a key",
            |s| s.letters.push('b'),
        ),
        Opt::flag(
            "-d --dictionary-order",
            "compare only letters, digits and blanks",
            |s| s.letters.push('d'),
        ),
        Opt::flag("-f --ignore-case", "treat lower case as upper case", |s| {
            s.letters.push('f')
        }),
        Opt::flag(
            "-g --general-numeric-sort",
            "compare floating-point numbers, such as 1e3",
            |s| s.letters.push('g'),
        ),
        Opt::flag(
            "-h --human-numeric-sort",
            "compare sizes, such as 2K and 1G",
            |s| s.letters.push('h'),
        ),
        Opt::flag(
            "-i --ignore-nonprinting",
            "compare only printable ASCII",
            |s| s.letters.push('i'),
        ),
        Opt::flag("-M --month-sort", "compare English month names", |s| {
            s.letters.push('M')
        }),
        Opt::flag("-n --numeric-sort", "compare decimal numbers", |s| {
            s.letters.push('n')
        }),
        Opt::flag(
            "-R --random-sort",
            "shuffle, keeping equal keys together",
            |s| s.letters.push('R'),
        ),
        Opt::flag("-r --reverse", "put the greatest first", |s| {
            s.letters.push('r')
        }),
        Opt::flag(
            "-V --version-sort",
            "compare version numbers within text",
            |s| s.letters.push('V'),
        ),
        Opt::value("--sort=WORD", "choose the comparison by name", |s, word| {
            s.letters.push(choose("--sort", word, COMPARISONS)?);
            Ok(())
        }),
        Opt::optional(
            "-c --check[=HOW]",
            "only report the first line out of order",
            |s, how| s.set_check(choose("--check", how.unwrap_or("diagnose-first"), CHECKS)?),
        ),
        Opt::optional(
            "-C",
            "check, and answer by the exit status alone",
            |s, _| s.set_check(Check::Quiet),
        ),
        Opt::value(
            "--files0-from=FILE",
            "read the names from FILE, each ended by NUL",
            |s, list| {
                s.files0_from = Some(list.into());
                Ok(())
            },
        ),
        Opt::value(
            "-k --key=KEY",
            "compare by this part of each line",
            |s, key| {
                s.keys.push(key.into());
                Ok(())
            },
        ),
        Opt::flag(
            "-m --merge",
            "interleave inputs that are sorted already",
            |s| s.merge = true,
        ),
        Opt::value(
            "-o --output=FILE",
            "write to FILE, which may be an input",
            |s, path| {
                set_once(
                    &mut s.output,
                    path.into(),
                    "multiple output files specified",
                )
            },
        ),
        Opt::flag(
            "-s --stable",
            "leave lines with equal keys in their order",
            |s| s.stable = true,
        ),
        Opt::value(
            "-S --buffer-size=SIZE",
            "sort at most this much at a time",
            Options::set_buffer_size,
        ),
        Opt::bytes(
            "-t --field-separator=BYTE",
            "end fields at BYTE instead of at blanks",
            Options::set_separator,
        ),
        Opt::value(
            "-T --temporary-directory=DIR",
            "keep sorted parts in DIR, not $TMPDIR or /tmp",
            |s, path| {
                s.temporary_directory = Some(path.into());
                Ok(())
            },
        ),
        Opt::flag(
            "-u --unique",
            "keep the first of the lines with equal keys",
            |s| s.unique = true,
        ),
        Opt::flag("-z --zero-terminated", "end lines with NUL", |s| {
            s.zero_terminated = true
        }),
        Opt::value("--batch-size=N", "no effect", |_, _| Ok(())),
        Opt::value("--compress-program=PROGRAM", "no effect", |_, _| Ok(())),
        Opt::value("--parallel=N", "no effect: there is one thread", |_, _| {
            Ok(())
        }),
        Opt::unsupported("--debug", "keys cannot be marked"),
        Opt::unsupported("--random-source=FILE", "each shuffle is new"),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nKEY is FIELD[.BYTE][LETTERS][,FIELD[.BYTE][LETTERS]], with LETTERS from bdfghiMnRrV.\nWith no FILE, or with -, the input is standard input.\n",
};

impl Options {
    fn set_check(&mut self, check: Check) -> Result {
        set_once(&mut self.check, check, "options '-cC' are incompatible")
    }

    /// A bare number counts KiB. A share of the machine's memory leaves the default.
    fn set_buffer_size(&mut self, text: &str) -> Result {
        let is_number = |text: &str| text.parse::<u64>().is_ok();
        if text.strip_suffix('%').is_some_and(is_number) {
            return Ok(());
        }
        let size = match text.strip_suffix('b').filter(|bytes| is_number(bytes)) {
            Some(bytes) => bytes.into(),
            None if is_number(text) => format!("{text}K"),
            None => text.into(),
        };
        let size = parse_size(&size, "kmgt").map_err(|error| error.in_option("-S", text))?;
        self.buffer_size = Some(usize::try_from(size).unwrap_or(usize::MAX));
        Ok(())
    }

    fn set_separator(&mut self, text: Vec<u8>) -> Result {
        let separator = match &text[..] {
            [] => return Err(Failure::new("empty tab")),
            [byte] => *byte,
            br"\0" => 0,
            _ => {
                return Err(Failure::new(format!(
                    "multi-character tab {}",
                    quote(&text)
                )));
            }
        };
        set_once(&mut self.field_separator, separator, "incompatible tabs")
    }
}

/// An option may be repeated only with the same value.
fn set_once<T: PartialEq>(slot: &mut Option<T>, value: T, conflict: &str) -> Result {
    if slot.as_ref().is_some_and(|earlier| *earlier != value) {
        return Err(Failure::new(conflict));
    }
    *slot = Some(value);
    Ok(())
}
