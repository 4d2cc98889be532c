//! `rev`, after util-linux.

use std::io::{self, Write};

use tapebox_toolkit::Takes::Nothing;
use tapebox_toolkit::{Arguments, Input, Options, Spec, Stdout, describe, text, warn};

use crate::{Outcome, cli};

const HELP: &str = "\
Usage: rev [-0] [FILE]...
Reverses the characters of each line.

  -0, --zero  lines end with NUL
";

const SPECS: &[Spec] = &[
    ("-0 --zero", Nothing),
    ("--help -h", Nothing),
    ("--version -V", Nothing),
];

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, operands) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let delimiter = if flags.is_empty() { b'\n' } else { 0 };
    let mut status = 0;
    for name in cli::inputs(operands) {
        let problem = match Input::open(&name).map(|input| reverse(input, delimiter)) {
            Ok(Ok(())) => continue,
            Ok(Err(error)) => format!("{}: {}", text(&name), describe(&error)),
            Err(error) => format!("cannot open {}: {}", text(&name), describe(&error)),
        };
        warn(problem);
        status = 1;
    }
    Ok(status)
}

fn reverse(mut input: Input, delimiter: u8) -> io::Result<()> {
    let mut reversed = Vec::new();
    while let Some(line) = input.line(delimiter)? {
        line.clone_into(&mut reversed);
        let content = line.strip_suffix(&[delimiter]).unwrap_or(line);
        if !content.is_ascii() {
            // Reversed twice, the bytes of a character end up in their own order.
            let mut start = 0;
            for chunk in content.utf8_chunks() {
                for (at, character) in chunk.valid().char_indices() {
                    reversed[start + at..][..character.len_utf8()].reverse();
                }
                start += chunk.valid().len() + chunk.invalid().len();
            }
        }
        reversed[..content.len()].reverse();
        Stdout.write_all(&reversed)?;
    }
    Ok(())
}
