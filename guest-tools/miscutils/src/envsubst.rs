//! `envsubst`, after GNU gettext.

use std::io::Write;
use std::ops::Range;

use tapebox_toolkit::Takes::Nothing;
use tapebox_toolkit::{Arguments, Failure, Input, Options, Spec, Stdout, text};

use crate::{Outcome, cli};

const HELP: &str = "\
Usage: envsubst [-v] [TEMPLATE]
Copies standard input, with the environment's values in place of $NAME and ${NAME}.
With TEMPLATE, only the variables that it mentions are replaced.

  -v, --variables  list the variables of TEMPLATE
";

const SPECS: &[Spec] = &[
    ("-v --variables", Nothing),
    ("--help -h", Nothing),
    ("--version -V", Nothing),
];

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, operands) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let chosen: Option<Vec<&[u8]>> = match &operands[..] {
        [] => None,
        [template] => Some(references(template).map(|(_, name)| name).collect()),
        _ => return Err(Failure::new("too many arguments")),
    };
    if !flags.is_empty() {
        for name in chosen.ok_or_else(|| Failure::new("missing arguments"))? {
            writeln!(Stdout, "{}", text(name))?;
        }
        return Ok(0);
    }
    let mut input = Input::stdin();
    while let Some(line) = input.line(b'\n')? {
        let mut copied = 0;
        for (place, name) in references(line)
            .filter(|(_, name)| chosen.as_ref().is_none_or(|names| names.contains(name)))
        {
            Stdout.write_all(&line[copied..place.start])?;
            Stdout.write_all(
                std::env::var_os(&*text(name))
                    .unwrap_or_default()
                    .as_encoded_bytes(),
            )?;
            copied = place.end;
        }
        Stdout.write_all(&line[copied..])?;
    }
    Ok(0)
}

/// Where each variable is mentioned, and its name.
fn references(line: &[u8]) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    memchr::memchr_iter(b'$', line).filter_map(|start| {
        let brace = usize::from(line.get(start + 1) == Some(&b'{'));
        let rest = &line[start + 1 + brace..];
        let length = rest
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .count();
        let valid = length > 0
            && !rest[0].is_ascii_digit()
            && (brace == 0 || rest.get(length) == Some(&b'}'));
        valid.then(|| (start..start + 1 + length + 2 * brace, &rest[..length]))
    })
}
