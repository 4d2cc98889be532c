//! As much of `ps` as scripts use to ask whether a process is alive. The host tells no more.

use std::io::Write;

use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, Stdout, text};

use crate::{Outcome, cli};

const HELP: &str = "\
Usage: ps -p PID[,PID]... [-o pid | -o pid=] [--no-headers]
Lists those of the processes that exist, and fails if none does. The id is the only column.
";

const SPECS: &[Spec] = &[
    ("-p --pid", Value),
    ("-o --format", Value),
    ("--no-headers --no-heading", Nothing),
    ("--help", Nothing),
    ("--version -V", Nothing),
];

pub fn run(arguments: Arguments) -> Outcome {
    let unsupported = || Failure::unsupported("anything but 'ps -p PID [-o pid=]'").with_status(2);
    let (flags, mut lists) =
        cli::parse(Options::new(arguments, SPECS), HELP).map_err(|_| unsupported())?;
    let mut has_heading = true;
    for (name, value) in flags {
        match (name, &value[..]) {
            ("-p", _) => lists.push(value),
            ("-o", b"pid") => {}
            ("-o", b"pid=") | ("--no-headers", _) => has_heading = false,
            _ => return Err(unsupported()),
        }
    }
    let mut ids = Vec::new();
    for list in &lists {
        for id in text(list).split([',', ' ', '\n']) {
            ids.push((id.parse().ok().filter(|&id: &u32| id > 0)).ok_or_else(unsupported)?);
        }
    }
    if ids.is_empty() {
        return Err(unsupported());
    }
    ids.sort_unstable();
    ids.dedup();
    ids.retain(|&id| tapebox_process::kill(id, 0, false).is_ok());
    if has_heading {
        writeln!(Stdout, "{:>5}", "PID")?;
    }
    for id in &ids {
        writeln!(Stdout, "{id:>5}")?;
    }
    Ok(ids.is_empty().into())
}
