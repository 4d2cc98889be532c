//! The command line of `zip`.

use tapebox_toolkit::{Arguments, Failure, Glob, Input, split_name, text};

use super::{BAD_OPTION, CANNOT_READ, Zip, relative};
use crate::zip::pattern;

const LONG_OPTIONS: [(&str, u8); 11] = [
    ("recurse-paths", b'r'),
    ("junk-paths", b'j'),
    ("no-dir-entries", b'D'),
    ("exclude", b'x'),
    ("include", b'i'),
    ("update", b'u'),
    ("delete", b'd'),
    ("move", b'm'),
    ("symlinks", b'y'),
    ("quiet", b'q'),
    ("no-extra", b'X'),
];

/// Options of two letters, which would pass for clusters. `-dd` and `-du` must not delete.
const PAIRS: [&[u8]; 4] = [b"dd", b"du", b"jj", b"mm"];

pub enum Request {
    Help,
    Version,
    Work {
        zip: Zip,
        archive: Vec<u8>,
        operands: Arguments,
    },
}

pub fn parse(arguments: Arguments) -> Result<Request, Failure> {
    let (mut zip, mut operands) = (Zip::default(), Vec::new());
    // The option whose list of patterns is being read.
    let mut list = None;
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        let unsupported = || Failure::unsupported(text(&argument)).with_status(BAD_OPTION);
        let cluster = match (&argument[..], list) {
            (b"--help" | b"-h", _) => return Ok(Request::Help),
            (b"--version", _) => return Ok(Request::Version),
            (b"--", _) => {
                operands.extend(arguments);
                break;
            }
            ([b'-', b'-', long @ ..], _) => short_form(long).ok_or_else(unsupported)?,
            ([b'-', letters @ ..], _) if !letters.is_empty() => letters.to_vec(),
            (b"@", Some(_)) => {
                list = None;
                continue;
            }
            (_, Some(letter)) => {
                zip.add_pattern(letter, &argument)?;
                continue;
            }
            (_, None) => {
                operands.push(argument);
                continue;
            }
        };
        list = match zip.take_flags(&cluster).ok_or_else(unsupported)? {
            [] => None,
            &[letter] => {
                let first = arguments.next().ok_or_else(|| {
                    Failure::usage(format_args!("-{} needs a pattern", char::from(letter)))
                        .with_status(BAD_OPTION)
                })?;
                zip.add_pattern(letter, &first)?;
                Some(letter)
            }
            [letter, attached @ ..] => {
                zip.add_pattern(*letter, attached.strip_prefix(b"=").unwrap_or(attached))?;
                None
            }
        };
    }
    if operands.is_empty() {
        return Err(Failure::usage("no archive is named").with_status(BAD_OPTION));
    }
    let mut archive = operands.remove(0);
    zip.to_stdout = archive == b"-";
    if !zip.to_stdout && !split_name(&archive).1.contains(&b'.') {
        archive.extend(b".zip");
    }
    if zip.has(b'@') {
        operands.extend(read_list(b"-")?);
    }
    if operands.iter().any(|operand| operand == b"-") {
        return Err(Failure::unsupported("adding standard input").with_status(BAD_OPTION));
    }
    Ok(Request::Work {
        zip,
        archive,
        operands,
    })
}

/// The letter of a long option, with any value attached.
fn short_form(long: &[u8]) -> Option<Vec<u8>> {
    let (name, value) = long.split_at(long.iter().take_while(|&&byte| byte != b'=').count());
    let (_, letter) = (LONG_OPTIONS.iter()).find(|(known, _)| known.as_bytes() == name)?;
    Some([&[*letter], value].concat())
}

/// The lines of a file, without the empty ones.
fn read_list(name: &[u8]) -> Result<Arguments, Failure> {
    let unreadable = |error| Failure::io(name, &error).with_status(CANNOT_READ);
    let mut input = Input::open(name).map_err(unreadable)?;
    let mut names = Vec::new();
    while let Some(line) = input.line(b'\n').map_err(unreadable)? {
        let parts = line.split(|byte| b"\r\n".contains(byte));
        names.extend(parts.filter(|part| !part.is_empty()).map(Vec::from));
    }
    Ok(names)
}

impl Zip {
    /// Takes a cluster of options up to any `x` or `i`, and returns the rest.
    fn take_flags<'a>(&mut self, cluster: &'a [u8]) -> Option<&'a [u8]> {
        let count = cluster
            .iter()
            .take_while(|letter| !b"xi".contains(letter))
            .count();
        let (flags, rest) = cluster.split_at(count);
        let known = flags
            .iter()
            .all(|letter| b"0123456789@DXdjmqruy".contains(letter))
            && !flags.windows(2).any(|pair| PAIRS.contains(&pair));
        known.then(|| self.letters.extend(flags))?;
        Some(rest)
    }

    /// `@FILE` stands for the patterns in that file.
    fn add_pattern(&mut self, letter: u8, text: &[u8]) -> Result<(), Failure> {
        let patterns = if letter == b'x' {
            &mut self.exclusions
        } else {
            &mut self.inclusions
        };
        match text {
            [b'@', file @ ..] => {
                patterns.extend(read_list(file)?.iter().map(|line| name_pattern(line)))
            }
            _ => patterns.push(name_pattern(text)),
        }
        Ok(())
    }
}

pub fn name_pattern(text: &[u8]) -> Glob {
    let text = relative(text);
    match text.strip_suffix(b"**") {
        // At the end it takes at least one character, so `dir/**` spares `dir/` itself.
        Some(start) if !start.ends_with(b"\\") => pattern(&[start, b"?*"].concat(), false),
        _ => pattern(text, false),
    }
}
