//! `hexdump`, after util-linux.

mod format;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Input, Options, Spec, Stdout, path, text, warn};

use crate::{Outcome, cli};
use format::Format;

const HELP: &str = "\
Usage: hexdump [OPTION]... [FILE]...
Shows bytes as numbers, by default as pairs in hexadecimal.

  -C  hexadecimal and text     -c  characters     -b  octal bytes
  -x, -d, -o  pairs of bytes in hexadecimal, decimal or octal
  -e FORMAT   a format of your own, such as '16/1 \"%02x \" \"\\n\"'
  -f FILE     formats, one on each line
  -s N        skip N bytes     -n N  stop after N bytes
  -v          show repeated lines, not a *
";

const SPECS: &[Spec] = &[
    ("-b --one-byte-octal", Nothing),
    ("-c --one-byte-char", Nothing),
    ("-C --canonical", Nothing),
    ("-d --two-bytes-decimal", Nothing),
    ("-o --two-bytes-octal", Nothing),
    ("-x --two-bytes-hex", Nothing),
    ("-e --format", Value),
    ("-f --format-file", Value),
    ("-n --length", Value),
    ("-s --skip", Value),
    ("-v --no-squeezing", Nothing),
    ("--help -h", Nothing),
    ("--version -V", Nothing),
];

const CANONICAL: [&str; 3] = [
    r#""%08.8_Ax\n""#,
    r#""%08.8_ax  " 8/1 "%02x " "  " 8/1 "%02x ""#,
    r#""  |" 16/1 "%_p" "|\n""#,
];

fn with_offsets(cells: &str) -> [String; 2] {
    [
        r#""%07.7_Ax\n""#.into(),
        format!(r#""%07.7_ax " {cells} "\n""#),
    ]
}

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, operands) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let (mut sources, mut skip, mut limit, mut squeezes) =
        (Vec::<String>::new(), 0, u64::MAX, true);
    for (name, value) in flags {
        let size = |what| {
            cli::size(&value).ok_or_else(|| {
                Failure::new(format_args!("failed to parse {what}: '{}'", text(&value)))
            })
        };
        match name {
            "-b" => sources.extend(with_offsets(r#"16/1 "%03o ""#)),
            "-c" => sources.extend(with_offsets(r#"16/1 "%3_c ""#)),
            "-d" => sources.extend(with_offsets(r#"8/2 "  %05u ""#)),
            "-o" => sources.extend(with_offsets(r#"8/2 " %06o ""#)),
            "-x" => sources.extend(with_offsets(r#"8/2 "   %04x ""#)),
            "-C" => sources.extend(CANONICAL.map(String::from)),
            "-e" => sources.push(text(&value).into()),
            "-f" => {
                let content = std::fs::read_to_string(path(&value))
                    .map_err(|error| Failure::io(&value, &error))?;
                sources.extend(
                    content
                        .lines()
                        .filter(|line| !line.trim_start().starts_with('#'))
                        .map(String::from),
                );
            }
            "-n" => limit = size("length")?,
            "-s" => skip = size("offset")?,
            _ => squeezes = false,
        }
    }
    if sources.is_empty() {
        sources.extend(with_offsets(r#"8/2 "%04x ""#));
    }
    let formats = sources
        .iter()
        .map(|source| Format::parse(source))
        .collect::<Outcome<Vec<_>>>()?;
    let mut files = Files {
        names: cli::inputs(operands).into_iter(),
        current: None,
        skip,
        opened: false,
        failed: false,
    };
    dump(&mut files, formats, limit, squeezes)?;
    if files.failed && !files.opened {
        return Err(Failure::new("all input file arguments failed"));
    }
    Ok(files.failed.into())
}

fn dump(
    files: &mut Files,
    mut formats: Vec<Format>,
    mut limit: u64,
    squeezes: bool,
) -> io::Result<()> {
    let block_size = formats.iter().map(Format::size).max().unwrap_or(0);
    formats
        .iter_mut()
        .for_each(|format| format.extend_to(block_size));
    let (mut block, mut previous, mut line) = (vec![0; block_size], Vec::new(), Vec::new());
    let (skip, mut done, mut squeezing) = (files.skip, 0, false);
    loop {
        let length = crate::read_fully(&mut files.take(limit), &mut block)?;
        let offset = skip - files.skip + done;
        line.clear();
        if length == 0 {
            if offset > 0 {
                formats
                    .iter()
                    .rev()
                    .any(|format| format.write_ending(offset, &mut line));
            }
            return Stdout.write_all(&line);
        }
        let repeats = squeezes && block[..length] == previous;
        if !repeats {
            formats
                .iter()
                .for_each(|format| format.write(offset, &block[..length], &mut line));
            block.clone_into(&mut previous);
        } else if !squeezing {
            line.extend(b"*\n");
        }
        Stdout.write_all(&line)?;
        (squeezing, done, limit) = (repeats, done + length as u64, limit - length as u64);
    }
}

/// All the inputs as one. A file that fails is reported and passed over.
struct Files {
    names: std::vec::IntoIter<Vec<u8>>,
    current: Option<(Vec<u8>, Input)>,
    /// How much is still to be skipped.
    skip: u64,
    opened: bool,
    failed: bool,
}

impl Files {
    fn open(&mut self, name: &[u8]) -> io::Result<Input> {
        let mut input = Input::stdin();
        if name != b"-" {
            let mut file = File::open(path(name))?;
            if self.skip > 0 {
                self.skip -= file
                    .seek(SeekFrom::End(0))
                    .and_then(|size| file.seek(SeekFrom::Start(size.min(self.skip))))
                    .unwrap_or(0);
            }
            input = file.into();
        }
        self.opened = true;
        self.skip -= io::copy(&mut (&mut input).take(self.skip), &mut io::sink())?;
        Ok(input)
    }

    fn report(&mut self, name: &[u8], error: &io::Error) {
        warn(Failure::io(name, error).message);
        self.failed = true;
    }
}

impl Read for Files {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some((name, input)) = &mut self.current {
                match input.read(buffer) {
                    Ok(0) => {}
                    Ok(count) => return Ok(count),
                    Err(error) => {
                        let name = name.clone();
                        self.report(&name, &error);
                    }
                }
                self.current = None;
            }
            let Some(name) = self.names.next() else {
                return Ok(0);
            };
            match self.open(&name) {
                Ok(input) => self.current = Some((name, input)),
                Err(error) => self.report(&name, &error),
            }
        }
    }
}
