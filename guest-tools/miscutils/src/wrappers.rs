//! `nice`, `nohup` and `stdbuf`, after GNU coreutils.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsRawFd;

use tapebox_process::{Command, Disposition};
use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, Stdout, describe, quote, text, warn};

use crate::{Outcome, cli, launch};

const NICE_HELP: &str = "\
Usage: nice [-n ADJUSTMENT] [COMMAND [ARGUMENT]...]
Runs COMMAND. All processes have the niceness 0 here, which nice prints if there is no COMMAND.
";

const NOHUP_HELP: &str = "\
Usage: nohup COMMAND [ARGUMENT]...
Runs COMMAND with the signal HUP ignored. Output for a terminal goes to nohup.out.
";

const STDBUF_HELP: &str = "\
Usage: stdbuf [-i MODE] [-o MODE] [-e MODE] COMMAND [ARGUMENT]...
Runs COMMAND. MODE is L, 0 or a size, and changes nothing here: each tool does its own buffering.
";

const HANG_UP: u8 = 1;

pub fn nice(mut arguments: Arguments) -> Outcome {
    const SPECS: &[Spec] = &[
        ("-n --adjustment", Value),
        ("--help", Nothing),
        ("--version", Nothing),
    ];
    // The old spelling of `-n 5` is `-5`.
    if let Some(first) = arguments.first_mut()
        && matches!(
            first[..],
            [b'-', b'0'..=b'9', ..] | [b'-', b'-' | b'+', b'0'..=b'9', ..]
        )
    {
        first.insert(1, b'n');
    }
    let (flags, words) = cli::parse(Options::new(arguments, SPECS).stop_at_operand(), NICE_HELP)?;
    if let Some((_, invalid)) = flags
        .iter()
        .find(|(_, value)| text(value).parse::<i128>().is_err())
    {
        return Err(Failure::new(format_args!(
            "invalid adjustment {}",
            quote(invalid)
        )));
    }
    match words.first().map(|name| quote(name)) {
        Some(name) => {
            let error = Command::new(words).exec();
            Err(Failure::io(name, &error).with_status(launch::status_for(&error)))
        }
        None if flags.is_empty() => Ok(Stdout.write_all(b"0\n").map(|()| 0)?),
        None => Err(Failure::usage("a command must be given with an adjustment")),
    }
}

pub fn nohup(arguments: Arguments) -> Outcome {
    const SPECS: &[Spec] = &[("--help", Nothing), ("--version", Nothing)];
    let (_, words) = cli::parse(Options::new(arguments, SPECS).stop_at_operand(), NOHUP_HELP)?;
    let mut command = required(words)?;
    let open_log = || File::options().append(true).create(true).open("nohup.out");
    let log = io::stdout().is_terminal().then(open_log).transpose();
    let log = log.map_err(|error| Failure::io("failed to open 'nohup.out'", &error))?;
    if let Some(log) = &log {
        warn("appending output to 'nohup.out'");
        command = command.descriptor(1, log.as_raw_fd());
    }
    if io::stderr().is_terminal() {
        command = command.descriptor(2, log.as_ref().map_or(1, File::as_raw_fd));
    }
    tapebox_process::set_disposition(HANG_UP, Disposition::Ignore)?;
    let name = text(&command.name).into_owned();
    let error = command.exec();
    let failure = Failure::new(format_args!(
        "failed to run command '{name}': {}",
        describe(&error)
    ));
    Err(failure.with_status(launch::status_for(&error)))
}

pub fn stdbuf(arguments: Arguments) -> Outcome {
    const SPECS: &[Spec] = &[
        ("-i --input", Value),
        ("-o --output", Value),
        ("-e --error", Value),
        ("--help", Nothing),
        ("--version", Nothing),
    ];
    let (flags, words) = cli::parse(
        Options::new(arguments, SPECS).stop_at_operand(),
        STDBUF_HELP,
    )?;
    for (name, mode) in &flags {
        match (*name, &mode[..]) {
            ("-i", b"L") => return Err(Failure::usage("line buffering stdin is meaningless")),
            (_, b"L") => {}
            _ if cli::size(mode).is_some() => {}
            _ => return Err(Failure::new(format_args!("invalid mode {}", quote(mode)))),
        }
    }
    let command = required(words)?;
    if flags.is_empty() {
        return Err(Failure::usage("you must specify a buffering mode option"));
    }
    let name = command.name.clone();
    Err(launch::cannot_run(&name, &command.exec()))
}

fn required(words: Arguments) -> Outcome<Command> {
    if words.is_empty() {
        return Err(Failure::usage("missing operand"));
    }
    Ok(Command::new(words))
}
