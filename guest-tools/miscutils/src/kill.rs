//! `kill` as a program, after procps, for `xargs` and the like. The shell has its own.

use std::io::Write;

use tapebox_process::{SIGNALS, signal_named};
use tapebox_toolkit::{Arguments, Failure, Stdout, describe, text, warn};

use crate::{Outcome, cli, launch};

const HELP: &str = "\
Usage: kill [-SIGNAL | -s SIGNAL] PID...
       kill -l [SIGNAL]
Sends SIGNAL (by default TERM) to processes, or lists or translates the signals' names.
A negative PID stands for that process and its descendants.
";

pub fn run(arguments: Arguments) -> Outcome {
    cli::answer(arguments.first().map_or(b"", Vec::as_slice), HELP)?;
    let words: Vec<_> = arguments.iter().map(|word| text(word)).collect();
    let words: Vec<&str> = words.iter().map(|word| &**word).collect();
    let (name, targets) = match words[..] {
        ["-l" | "--list"] => {
            let (first, second) = SIGNALS.split_at(16);
            writeln!(Stdout, "{}\n{}", first.join(" "), second.join(" "))?;
            return Ok(0);
        }
        ["-l" | "--list", name] => {
            let signal = signal(name)?;
            let is_number = name.parse::<u8>().is_ok();
            writeln!(
                Stdout,
                "{}",
                if is_number {
                    launch::signal_name(signal)
                } else {
                    signal.to_string()
                }
            )?;
            return Ok(0);
        }
        ["-s" | "--signal", name, ref rest @ ..] => (name, rest),
        [first, ref rest @ ..] if first.starts_with('-') && first != "--" => {
            (first.strip_prefix("--signal=").unwrap_or(&first[1..]), rest)
        }
        ref all => ("TERM", all),
    };
    let signal = signal(name)?;
    let targets = targets.strip_prefix(&["--"]).unwrap_or(targets);
    if targets.is_empty() {
        return Err(Failure::usage("missing operand"));
    }
    let mut status = 0;
    for target in targets {
        let id: i32 = target
            .parse()
            .map_err(|_| Failure::new(format_args!("failed to parse argument: '{target}'")))?;
        if matches!(id, -1 | 0) {
            return Err(Failure::unsupported(format_args!("the process id {id}")));
        }
        if let Err(error) = tapebox_process::kill(id.unsigned_abs(), signal, id < 0) {
            warn(format_args!("({id}): {}", describe(&error)));
            status = 1;
        }
    }
    Ok(status)
}

fn signal(name: &str) -> Outcome<u8> {
    signal_named(name).ok_or_else(|| Failure::new(format_args!("unknown signal name {name}")))
}
