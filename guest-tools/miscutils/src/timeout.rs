//! `timeout`, after GNU coreutils.

use std::time::{Duration, Instant};

use tapebox_process::{Command, Disposition, Event, signal_named};
use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, quote, text, warn};

use crate::{Outcome, cli, launch};

const HELP: &str = "\
Usage: timeout [OPTION]... DURATION COMMAND [ARGUMENT]...
Runs COMMAND, and signals it if it lasts longer than DURATION: seconds, or a number followed by
s, m, h or d. A DURATION of 0 sets no limit.

  -s, --signal=SIGNAL        send SIGNAL, not TERM
  -k, --kill-after=DURATION  send KILL if COMMAND outlives the first signal by DURATION
  -p, --preserve-status      exit as COMMAND did, even after a timeout
  -f, --foreground           signal COMMAND alone, not its descendants
  -v, --verbose              report each signal

Exit status: 124 after a timeout, 137 if it took KILL, 125 if timeout itself failed, 126 if
COMMAND cannot run, 127 if it was not found, and otherwise that of COMMAND.
";

const SPECS: &[Spec] = &[
    ("-s --signal", Value),
    ("-k --kill-after", Value),
    ("-p --preserve-status", Nothing),
    ("-f --foreground", Nothing),
    ("-v --verbose", Nothing),
    ("--help", Nothing),
    ("--version", Nothing),
];

const KILL: u8 = 9;
const TERM: u8 = 15;
/// HUP, INT, QUIT and TERM go on to the command.
const FORWARDED: [u8; 4] = [1, 2, 3, TERM];

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, operands) = cli::parse(Options::new(arguments, SPECS).stop_at_operand(), HELP)?;
    let (mut signal, mut kill_after) = (TERM, None);
    let (mut preserve_status, mut foreground, mut verbose) = (false, false, false);
    for (name, value) in flags {
        match name {
            "-s" => {
                signal = signal_named(&text(&value)).ok_or_else(|| {
                    Failure::usage(format_args!("{}: invalid signal", quote(&value)))
                })?;
            }
            "-k" => kill_after = duration(&value)?,
            "-p" => preserve_status = true,
            "-f" => foreground = true,
            _ => verbose = true,
        }
    }
    let [limit, name, ..] = operands.as_slice() else {
        return Err(Failure::usage("missing operand"));
    };
    let from_now = |duration: Option<Duration>| Instant::now().checked_add(duration?);
    let limit = duration(limit)?;
    for forwarded in FORWARDED {
        tapebox_process::set_disposition(forwarded, Disposition::Catch)?;
    }
    let child = Command::new(operands[1..].to_vec())
        .spawn()
        .map_err(|error| launch::cannot_run(name, &error))?;
    // Only now, since the host may have had to compile the command.
    let mut deadline = from_now(limit);
    let mut timed_out = false;
    let ending = loop {
        let remaining = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let sent = match tapebox_process::wait(Some(child), remaining)? {
            Event::Ended(ending) => break ending,
            Event::Signalled(received) => received,
            Event::TimedOut => {
                (timed_out, deadline) = (true, None);
                signal
            }
        };
        if verbose {
            warn(format_args!(
                "sending signal {} to command {}",
                launch::signal_name(sent),
                quote(name)
            ));
        }
        // It fails only if the command has just ended, which the next wait tells.
        let _ = tapebox_process::kill(child, sent, !foreground);
        if kill_after.is_some() {
            (signal, deadline) = (KILL, from_now(kill_after.take()));
        }
    };
    if !timed_out && ending.signal != 0 {
        // The caller can then tell a signal from an exit status, as if it had run the command.
        if ending.signal != KILL {
            tapebox_process::set_disposition(ending.signal, Disposition::Default)?;
        }
        tapebox_process::kill(tapebox_process::identify().id, ending.signal, false)?;
    }
    Ok(if timed_out && !preserve_status && ending.signal != KILL {
        124
    } else {
        ending.status
    })
}

/// None stands for no limit.
fn duration(written: &[u8]) -> Outcome<Option<Duration>> {
    let (digits, unit) = match written {
        [digits @ .., b's'] => (digits, 1.0),
        [digits @ .., b'm'] => (digits, 60.0),
        [digits @ .., b'h'] => (digits, 3600.0),
        [digits @ .., b'd'] => (digits, 86_400.0),
        _ => (written, 1.0),
    };
    match text(digits).trim_start().parse::<f64>() {
        Ok(0.0) => Ok(None),
        Ok(count) if count > 0.0 => Ok(Duration::try_from_secs_f64(count * unit).ok()),
        _ => Err(Failure::usage(format_args!(
            "invalid time interval {}",
            quote(written)
        ))),
    }
}
