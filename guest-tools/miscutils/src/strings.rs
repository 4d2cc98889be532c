//! `strings`, after GNU binutils. It always reads the whole file.

use std::io::{self, BufRead, Write};

use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Input, Options, Spec, Stdout, text, warn};

use crate::{Outcome, cli};

const HELP: &str = "\
Usage: strings [OPTION]... [FILE]...
Prints the runs of printable characters in each FILE.

  -n, --bytes=N, -N             runs of at least N characters (by default 4)
  -t, --radix=o|d|x             with their offsets
  -f, --print-file-name         with the file's name
  -e, --encoding=s|S|l|b        7 bits, 8 bits, or 16 bits little- or big-endian
  -w, --include-all-whitespace  line breaks are printable too
  -s, --output-separator=TEXT   what follows a run (by default, a newline)
";

const SPECS: &[Spec] = &[
    ("-a --all", Nothing),
    ("-n --bytes", Value),
    ("-t --radix", Value),
    ("-o", Nothing),
    ("-f --print-file-name", Nothing),
    ("-e --encoding", Value),
    ("-w --include-all-whitespace", Nothing),
    ("-s --output-separator", Value),
    ("--help -h", Nothing),
    ("--version -v -V", Nothing),
];

struct Settings {
    least: usize,
    radix: Option<u8>,
    shows_name: bool,
    encoding: u8,
    all_whitespace: bool,
    separator: Vec<u8>,
}

pub fn run(mut arguments: Arguments) -> Outcome {
    for word in arguments.iter_mut().take_while(|word| *word != b"--") {
        if matches!(word[..], [b'-', b'0'..=b'9', ..]) {
            word.insert(1, b'n');
        }
    }
    let (flags, operands) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let mut settings = Settings {
        least: 4,
        radix: None,
        shows_name: false,
        encoding: b's',
        all_whitespace: false,
        separator: vec![b'\n'],
    };
    for (name, value) in flags {
        match (name, &value[..]) {
            ("-a", _) => {}
            ("-n", b"0") => return Err(Failure::new("invalid minimum string length 0")),
            ("-n", _) => settings.least = cli::number(&value, "integer")?,
            ("-t", &[radix @ (b'o' | b'd' | b'x')]) => settings.radix = Some(radix),
            ("-o", _) => settings.radix = Some(b'o'),
            ("-f", _) => settings.shows_name = true,
            ("-e", &[encoding @ (b's' | b'S' | b'l' | b'b')]) => settings.encoding = encoding,
            ("-w", _) => settings.all_whitespace = true,
            ("-s", _) => settings.separator = value,
            _ => {
                return Err(Failure::unsupported(format_args!(
                    "{name} {}",
                    text(&value)
                )));
            }
        }
    }
    let mut status = 0;
    for name in cli::inputs(operands) {
        if let Err(error) = settings.scan(&name) {
            warn(match error.kind() {
                io::ErrorKind::NotFound => format!("'{}': No such file", text(&name)),
                _ => Failure::io(&name, &error).message,
            });
            status = 1;
        }
    }
    Ok(status)
}

impl Settings {
    fn scan(&self, name: &[u8]) -> io::Result<()> {
        let mut input = Input::open(name)?;
        let step = if matches!(self.encoding, b'l' | b'b') {
            2
        } else {
            1
        };
        // What has been found and not yet printed, and how long the whole run is.
        let (mut pending, mut length) = (Vec::new(), 0_u64);
        let mut offset = 0;
        while input.read_more()? {
            let block = input.buffered();
            let mut at = 0;
            while let Some(unit) = block.get(at..at + step) {
                let Some(character) = self.printable(unit) else {
                    self.end_run(&mut pending, &mut length)?;
                    at += 1;
                    continue;
                };
                at += step;
                pending.push(character);
                length += 1;
                if length == self.least as u64 {
                    self.start_run(name, offset + at as u64 - length * step as u64)?;
                }
            }
            if length >= self.least as u64 {
                Stdout.write_all(&std::mem::take(&mut pending))?;
            }
            offset += at as u64;
            input.consume(at);
        }
        self.end_run(&mut pending, &mut length)
    }

    #[inline]
    fn printable(&self, unit: &[u8]) -> Option<u8> {
        let ((b'l', &[byte, 0]) | (b'b', &[0, byte]) | (_, &[byte])) = (self.encoding, unit) else {
            return None;
        };
        let is_printable = match byte {
            b'\t' | b' '..=b'~' => true,
            b'\n'..=b'\r' => self.all_whitespace,
            _ => byte > 0x7f && self.encoding == b'S',
        };
        is_printable.then_some(byte)
    }

    fn start_run(&self, name: &[u8], offset: u64) -> io::Result<()> {
        if self.shows_name {
            write!(
                Stdout,
                "{}: ",
                text(if name == b"-" {
                    b"{standard input}"
                } else {
                    name
                })
            )?;
        }
        match self.radix {
            Some(b'o') => write!(Stdout, "{offset:7o} "),
            Some(b'x') => write!(Stdout, "{offset:7x} "),
            Some(_) => write!(Stdout, "{offset:7} "),
            None => Ok(()),
        }
    }

    #[inline]
    fn end_run(&self, pending: &mut Vec<u8>, length: &mut u64) -> io::Result<()> {
        if std::mem::take(length) >= self.least as u64 {
            Stdout.write_all(pending)?;
            Stdout.write_all(&self.separator)?;
        }
        pending.clear();
        Ok(())
    }
}
