//! `which`, after Debian's.

use std::io::Write;

use tapebox_toolkit::Takes::Nothing;
use tapebox_toolkit::{Arguments, Options, Spec, Stdout, path};

use crate::{Outcome, cli};

const HELP: &str = "\
Usage: which [-as] NAME...
Prints the file that PATH gives for each NAME. The status is 1 if any has none.

  -a  print every match, not only the first
  -s  print nothing
";

const SPECS: &[Spec] = &[
    ("-a", Nothing),
    ("-s", Nothing),
    ("--help", Nothing),
    ("--version", Nothing),
];

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, names) = cli::parse(Options::new(arguments, SPECS).stop_at_operand(), HELP)?;
    let has = |flag| flags.iter().any(|&(name, _)| name == flag);
    let search_path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let mut missing = names.is_empty();
    for name in names {
        let candidates: Arguments = if name.contains(&b'/') {
            vec![name]
        } else {
            (search_path.as_encoded_bytes().split(|&byte| byte == b':'))
                .map(|directory| {
                    [
                        if directory.is_empty() {
                            b"."
                        } else {
                            directory
                        },
                        b"/",
                        &name,
                    ]
                    .concat()
                })
                .collect()
        };
        let limit = if has("-a") { usize::MAX } else { 1 };
        let found: Vec<_> = candidates
            .iter()
            .filter(|file| is_program(file))
            .take(limit)
            .collect();
        missing |= found.is_empty();
        for file in found.into_iter().filter(|_| !has("-s")) {
            Stdout.write_all(file)?;
            Stdout.write_all(b"\n")?;
        }
    }
    Ok(missing.into())
}

fn is_program(file: &[u8]) -> bool {
    tapebox_sys::status(path(file)).is_ok_and(|status| status.is_file() && status.mode & 0o111 != 0)
}
