//! `diff`. [`walk`] pairs up files, [`changes`] finds what differs in a pair, and a
//! [`printer::Printer`] writes that in one of the formats.

mod arguments;
mod changes;
mod classes;
mod columns;
mod contents;
mod context;
mod plain;
mod printer;
mod search;
mod settings;
mod template;
mod walk;

use tapebox_toolkit::{Arguments, Failure, print_answer, print_version, text};

use crate::usage;
use arguments::Request;

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let last = arguments
        .last()
        .cloned()
        .unwrap_or_else(|| b"diff".to_vec());
    let (settings, operands) = match arguments::parse(arguments)? {
        Request::Help => return print_answer(include_str!("help.txt")),
        Request::Version => return print_version("GNU diffutils 3.8"),
        Request::Compare(settings, operands) => (settings, operands),
    };
    let pairs = match (&settings.from_file, &settings.to_file, &operands[..]) {
        (Some(_), Some(_), _) => {
            return Err(Failure::new("--from-file and --to-file both specified"));
        }
        (Some(from), _, _) => operands.iter().map(|to| [from, to]).collect(),
        (_, Some(to), _) => operands.iter().map(|from| [from, to]).collect(),
        (_, _, [from, to]) => vec![[from, to]],
        (_, _, [_, _, extra, ..]) => {
            return Err(usage(format_args!("extra operand '{}'", text(extra))));
        }
        _ => {
            let last = operands.last().unwrap_or(&last);
            return Err(usage(format_args!(
                "missing operand after '{}'",
                text(last)
            )));
        }
    };
    let mut status = 0;
    for [from, to] in pairs {
        status = status.max(walk::compare_operands(&settings, [from, to])?);
    }
    Ok(status)
}
