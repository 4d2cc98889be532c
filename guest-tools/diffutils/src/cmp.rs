//! `cmp`: compares two files byte by byte.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};
use std::os::fd::AsRawFd;

use tapebox_posix_regex::locale_is_utf8;
use tapebox_sys::Status;
use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{
    Arguments, Failure, Input, Options, Spec, Stdout, path, print_answer, print_version,
    take_prefix, text, warn,
};

use crate::{say, usage, with_named_hint};

const HELP: &str = "\
Usage: cmp [OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]
Report the first byte at which two files differ. A FILE that is - or missing is standard input.

  -b, --print-bytes               show the bytes themselves
  -i, --ignore-initial=N[:M]      start after N bytes (and after M in FILE2)
  -l, --verbose                   list every difference, with values in octal
  -n, --bytes=N                   stop after N bytes
  -s, --quiet, --silent           print nothing

A count may end in K, M, G... (powers of 1024) or kB, MB, GB... (powers of 1000).
Exit status: 0 the same, 1 different, 2 trouble.
";

const SPECS: &[Spec] = &[
    ("-b -c --print-bytes --print-chars", Nothing),
    ("-i --ignore-initial", Value),
    ("-l --verbose", Nothing),
    ("-n --bytes", Value),
    ("-s --quiet --silent", Nothing),
    ("-v --version", Nothing),
    ("--help", Nothing),
];

#[derive(Default)]
struct Settings {
    show_bytes: bool,
    list_all: bool,
    silent: bool,
    skips: [u64; 2],
    limit: u64,
}

struct Side<'a> {
    name: &'a [u8],
    input: Input,
    status: Status,
}

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let last = arguments
        .last()
        .map_or("cmp".into(), |last| text(last).into_owned());
    let mut settings = Settings {
        limit: i64::MAX as u64,
        ..Settings::default()
    };
    let mut options = Options::new(arguments, SPECS);
    for given in options.by_ref() {
        let given = given.map_err(with_named_hint)?;
        let value = given.value.unwrap_or_default();
        match given.name {
            "-b" => settings.show_bytes = true,
            "-i" => {
                let mut parts = value.splitn(2, |&byte| byte == b':');
                let first = parts.next().unwrap_or_default();
                settings.skip(0, first)?;
                settings.skip(1, parts.next().unwrap_or(first))?;
            }
            "-l" => settings.list_all = true,
            "-n" => settings.limit = settings.limit.min(count(&value, "--bytes")?),
            "-s" => settings.silent = true,
            "-v" => return print_version("GNU diffutils 3.8"),
            _ => return print_answer(HELP),
        }
    }
    if settings.list_all && settings.silent {
        return Err(usage("options -l and -s are incompatible"));
    }
    let operands = options.operands;
    let first = operands
        .first()
        .ok_or_else(|| usage(format_args!("missing operand after '{last}'")))?;
    let second = operands.get(1).map_or(&b"-"[..], Vec::as_slice);
    for (side, skip) in operands.iter().skip(2).take(2).enumerate() {
        settings.skip(side, skip)?;
    }
    if let Some(extra) = operands.get(4) {
        return Err(usage(format_args!("extra operand '{}'", text(extra))));
    }
    let mut sides = Vec::new();
    for (name, skip) in [first, second].into_iter().zip(settings.skips) {
        match Side::open(name, skip) {
            Ok(side) => sides.push(side),
            Err(_) if settings.silent => return Ok(2),
            Err(error) => return Err(Failure::io(name, &error)),
        }
    }
    let (second, first) = (sides.remove(1), sides.remove(0));
    let names = [first.name, second.name];
    if is_same_input(names, [&first.status, &second.status])
        && settings.skips[0] == settings.skips[1]
    {
        return Ok(0);
    }
    settings.compare([first, second])
}

/// Whether both would read the same bytes. Standard input may be part of the way through its file.
pub fn is_same_input(names: [&[u8]; 2], [first, second]: [&Status; 2]) -> bool {
    let starts_agree = (names[0] == b"-") == (names[1] == b"-") || !first.is_file();
    first.is_same_file(second) && starts_agree
}

impl<'a> Side<'a> {
    fn open(name: &'a [u8], mut skip: u64) -> io::Result<Self> {
        let (mut input, status) = if name == b"-" {
            (Input::stdin(), tapebox_sys::status_of(0)?)
        } else {
            let mut file = File::open(path(name))?;
            let status = tapebox_sys::status_of(file.as_raw_fd())?;
            if skip > 0 && status.is_file() {
                file.seek(SeekFrom::Start(std::mem::take(&mut skip).min(status.size)))?;
            }
            (Input::from(file), status)
        };
        if skip > 0 {
            io::copy(&mut input.by_ref().take(skip), &mut io::sink())?;
        }
        Ok(Self {
            name,
            input,
            status,
        })
    }

    fn fill(&mut self) -> Result<&[u8], Failure> {
        if self.status.is_dir() {
            return Err(Failure::io(
                self.name,
                &io::Error::from_raw_os_error(libc::EISDIR),
            ));
        }
        self.input
            .fill_buf()
            .map_err(|error| Failure::io(self.name, &error))
    }
}

impl Settings {
    fn skip(&mut self, side: usize, value: &[u8]) -> Result<(), Failure> {
        self.skips[side] = self.skips[side].max(count(value, "--ignore-initial")?);
        Ok(())
    }

    fn compare(&self, mut sides: [Side; 2]) -> Result<u8, Failure> {
        let sizes = sides
            .iter()
            .zip(self.skips)
            .filter(|(side, _)| side.status.is_file());
        let most = sizes.fold(self.limit, |most, (side, skip)| {
            most.min(side.status.size.saturating_sub(skip))
        });
        let width = most.to_string().len();
        let (mut position, mut newlines, mut at_line_start, mut status) = (0, 0, true, 0);
        while position < self.limit {
            let [first, second] = &mut sides;
            let (left, right) = (first.fill()?, second.fill()?);
            if left.is_empty() != right.is_empty() {
                let shorter = usize::from(right.is_empty());
                let name = text(sides[shorter].name);
                let place = format!("EOF on {name} after byte {position}");
                match position {
                    _ if self.silent => {}
                    0 => warn(format_args!("EOF on {name} which is empty")),
                    _ if self.list_all => warn(place),
                    _ if at_line_start => warn(format_args!("{place}, line {newlines}")),
                    _ => warn(format_args!("{place}, in line {}", newlines + 1)),
                }
                return Ok(1);
            }
            let length = (left.len().min(right.len()) as u64).min(self.limit - position) as usize;
            let (left, right) = (&left[..length], &right[..length]);
            if length == 0 {
                break;
            }
            let mut from = 0;
            while let Some(at) = first_difference(&left[from..], &right[from..]).map(|at| from + at)
            {
                let (number, a, b) = (position + at as u64 + 1, left[at], right[at]);
                if self.silent {
                    return Ok(1);
                } else if !self.list_all {
                    let line = newlines + count_newlines(&left[..at]) + 1;
                    say(&[sides[0].name, b" ", sides[1].name])?;
                    // POSIX prescribes the word for its own locale.
                    let unit = if self.show_bytes || locale_is_utf8() {
                        "byte"
                    } else {
                        "char"
                    };
                    write!(Stdout, " differ: {unit} {number}, line {line}")?;
                    if self.show_bytes {
                        write!(Stdout, " is {a:3o} {} {b:3o} {}", visible(a), visible(b))?;
                    }
                    writeln!(Stdout)?;
                    return Ok(1);
                } else if self.show_bytes {
                    writeln!(
                        Stdout,
                        "{number:width$} {a:3o} {:4} {b:3o} {}",
                        visible(a),
                        visible(b)
                    )?;
                } else {
                    writeln!(Stdout, "{number:width$} {a:3o} {b:3o}")?;
                }
                (from, status) = (at + 1, 1);
            }
            position += length as u64;
            if !self.silent {
                newlines += count_newlines(left);
                at_line_start = left.ends_with(b"\n");
            }
            sides.iter_mut().for_each(|side| side.input.consume(length));
        }
        Ok(status)
    }
}

/// Where two slices first differ, within the shorter. It goes by words: libc's `memcmp` does not.
pub fn first_difference(left: &[u8], right: &[u8]) -> Option<usize> {
    let words = left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0);
    let start = 8 * words
        .take_while(|(a, b)| u64::from_ne_bytes(**a) == u64::from_ne_bytes(**b))
        .count();
    (start..left.len().min(right.len())).find(|&at| left[at] != right[at])
}

fn count_newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// A byte as `cat -v` shows it.
fn visible(byte: u8) -> String {
    match byte {
        128.. => format!("M-{}", visible(byte - 128)),
        ..32 | 127 => format!("^{}", char::from(byte ^ 64)),
        _ => char::from(byte).into(),
    }
}

/// A number in C's notation, with a multiplier.
fn count(value: &[u8], option: &str) -> Result<u64, Failure> {
    let parse = || {
        let mut rest = value.strip_prefix(b"+").unwrap_or(value);
        let radix = match rest {
            [b'0', b'x' | b'X', ..] => {
                rest = &rest[2..];
                16
            }
            [b'0', ..] => 8,
            _ => 10,
        };
        let length = rest
            .iter()
            .take_while(|&&byte| char::from(byte).is_digit(radix))
            .count();
        let (digits, suffix) = rest.split_at(length);
        let number = u64::from_str_radix(&text(digits), radix).ok();
        let Some((letter, mut unit)) = suffix.split_first() else {
            return number;
        };
        let power = b"kKMGTPEZY"
            .iter()
            .position(|known| known == letter)?
            .max(1) as u32;
        let base: u64 = if take_prefix(&mut unit, b"B") {
            1000
        } else {
            1024
        };
        let number = if digits.is_empty() { 1 } else { number? };
        number
            .checked_mul(base.checked_pow(power)?)
            .filter(|_| unit.is_empty() || unit == b"iB")
    };
    parse().ok_or_else(|| usage(format_args!("invalid {option} value '{}'", text(value))))
}
