//! `iconv`, after glibc's, for Unicode and the Western European encodings.

mod encoding;
mod transliterate;

use std::io::{BufRead, Write};

use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Input, Options, Spec, Stdout, path, text, warn};

use crate::{Outcome, cli};
use encoding::{Decoded, Encoding, NAMES};

const HELP: &str = "\
Usage: iconv [-c] [-f FROM] [-t TO] [-o OUTPUT] [FILE]...
Converts text between encodings, which are UTF-8 unless named.

  -f, --from-code=NAME  the encoding of the input
  -t, --to-code=NAME    that of the output; NAME//TRANSLIT approximates what it lacks,
                        and NAME//IGNORE drops it
  -c                    drop what cannot be converted
  -o, --output=FILE     write to FILE
  -l, --list            list the encodings
";

const SPECS: &[Spec] = &[
    ("-f --from-code", Value),
    ("-t --to-code", Value),
    ("-o --output", Value),
    ("-c", Nothing),
    ("-s --silent", Nothing),
    ("-l --list", Nothing),
    ("--help", Nothing),
    ("--version -V", Nothing),
];

const BYTE_ORDER_MARK: char = '\u{feff}';

struct Converter {
    from: Encoding,
    to: Encoding,
    approximates: bool,
    drops: bool,
    /// Whether dropping something is a failure all the same, as under `//IGNORE`.
    reports_drops: bool,
    /// Converted, and not yet written.
    output: Vec<u8>,
    streams: bool,
}

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, operands) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let value = |option| {
        flags
            .iter()
            .rfind(|&&(name, _)| name == option)
            .map(|(_, value)| value)
    };
    if value("-l").is_some() {
        let mut names = NAMES.iter().flat_map(|(names, _)| names.split(' '));
        return Ok(names
            .try_for_each(|name| writeln!(Stdout, "{name}//"))
            .map(|()| 0)?);
    }
    let [from, to] = ["-f", "-t"].map(|option| {
        value(option)
            .map(|name| text(name).to_uppercase())
            .unwrap_or_default()
    });
    let target = value("-o").filter(|name| *name != b"-");
    let mut converter = Converter {
        from: Encoding::named(&from)?,
        to: Encoding::named(&to)?,
        approximates: to.contains("TRANSLIT"),
        drops: to.contains("IGNORE") || value("-c").is_some(),
        reports_drops: value("-c").is_none(),
        output: Vec::new(),
        streams: target.is_none(),
    };
    let outcome =
        cli::inputs(operands)
            .iter()
            .try_fold(0, |status, name| match Input::open(name) {
                Ok(input) => converter.convert(input).map(|()| status),
                Err(error) => {
                    warn(
                        Failure::io(format!("cannot open input file `{}'", text(name)), &error)
                            .message,
                    );
                    Ok(1)
                }
            });
    match target {
        Some(_) if converter.output.is_empty() && !matches!(outcome, Ok(0)) => {}
        // Written last, since it may be the input too.
        Some(name) => std::fs::write(path(name), &converter.output)
            .map_err(|error| Failure::io("cannot open output file", &error))?,
        None => Stdout.write_all(&converter.output)?,
    }
    outcome
}

impl Converter {
    fn convert(&mut self, mut input: Input) -> Outcome<()> {
        let illegal = |position: u64| {
            Failure::new(format_args!(
                "illegal input sequence at position {position}"
            ))
        };
        let (mut from, mut position, mut dropped) = (self.from, 0, false);
        while input.read_more()? {
            let block = input.buffered();
            let mut at = 0;
            while let Some(Decoded { character, length }) = from.decode(&block[at..]) {
                let is_mark =
                    std::mem::take(&mut from.marked) && from.take_mark(&block[at..][..length]);
                if !(is_mark || character.is_some_and(|character| self.put(character))) {
                    if !self.drops {
                        return Err(illegal(position + at as u64));
                    }
                    dropped = true;
                }
                at += length;
            }
            input.consume(at);
            position += at as u64;
            if self.streams {
                Stdout.write_all(&self.output)?;
                self.output.clear();
            }
        }
        if !input.buffered().is_empty() {
            return Err(Failure::new(
                "incomplete character or shift sequence at end of buffer",
            ));
        }
        if dropped && self.reports_drops {
            Err(illegal(position))
        } else {
            Ok(())
        }
    }

    /// Returns false if the character cannot be written.
    fn put(&mut self, character: char) -> bool {
        if std::mem::take(&mut self.to.marked) {
            self.to.encode(BYTE_ORDER_MARK, &mut self.output);
        }
        self.to.encode(character, &mut self.output)
            || (self.approximates
                && transliterate::to_ascii(character)
                    .chars()
                    .all(|plain| self.to.encode(plain, &mut self.output)))
    }
}
