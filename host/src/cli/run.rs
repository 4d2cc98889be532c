//! `run` and `sh`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use tapebox::{Command, Error, Limit, Runtime, Sandbox};

use crate::config::Profile;
use crate::run_options::{Run, Shell};
use crate::stream::Stream;
use crate::{NOT_FOUND, NOT_RUNNABLE, console, messages, prompt, signals};

/// No setting of the library's limit on wasm is higher.
const LARGEST_PROGRAM: u64 = 512 << 20;
const TIMED_OUT: u8 = 124;

/// A program on the host that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct Unreadable {
    path: PathBuf,
    cause: io::Error,
}

impl Unreadable {
    pub fn status(&self) -> u8 {
        if self.cause.kind() == ErrorKind::NotFound {
            NOT_FOUND
        } else {
            NOT_RUNNABLE
        }
    }
}

pub fn read_program(path: &Path) -> Result<Vec<u8>, Unreadable> {
    read_within(path, None)
}

/// Reads enough for the library to see that a file is over the limit, but not all of a huge one.
pub fn read_within(path: &Path, limit: Option<u64>) -> Result<Vec<u8>, Unreadable> {
    let most = limit.unwrap_or(u64::MAX).min(LARGEST_PROGRAM) + 1;
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| Unreadable {
        path: path.to_owned(),
        cause,
    })
}

pub fn tool(sandbox: &Sandbox, Run { options, command }: Run) -> anyhow::Result<u8> {
    let profile = options.profile()?;
    let (tool, arguments) = command.split_first().expect("clap requires a tool");
    let name = tool.to_string_lossy();
    // No tool has a slash in its name, so reading the file gives the more useful message.
    let command = match name.ends_with(".wasm") || name.contains('/') {
        true => Command::wasm(name, read_within(tool.as_ref(), profile.max_wasm)?),
        false => Command::new(name),
    };
    execute(sandbox, with_stdin(command.args(arguments))?, &profile)
}

pub fn shell(
    runtime: &Runtime,
    sandbox: &Sandbox,
    Shell {
        options,
        script,
        words,
    }: Shell,
) -> anyhow::Result<u8> {
    let profile = options.profile()?;
    let command = match (script, words.first()) {
        (Some(script), _) => {
            // In `-c SCRIPT -- a b`, bash makes the `--` that clap has dropped $0.
            let before_words = std::env::args_os().rev().nth(words.len());
            Command::script(script).args(before_words.filter(|word| word == "--"))
        }
        (None, Some(file)) if Path::new(file).is_file() => {
            Command::script(OsString::from_vec(read_program(file.as_ref())?))
        }
        (None, None) if io::stdin().is_terminal() => {
            return prompt::interact(runtime, sandbox, profile);
        }
        (None, _) => Command::new("bash"),
    };
    execute(sandbox, with_stdin(command.args(words))?, &profile)
}

fn with_stdin(command: Command) -> io::Result<Command> {
    let stdin = Stream::new(io::stdin())?;
    // Tools such as rg search the directory if their input is /dev/null, but read an empty pipe.
    Ok(if stdin.is_null_device() {
        command
    } else {
        command.stdin(stdin)
    })
}

/// Runs a command on this process's output, and returns its exit status.
pub fn execute(sandbox: &Sandbox, command: Command, profile: &Profile) -> anyhow::Result<u8> {
    let command = (profile
        .apply(command)
        .cancellation(&signals::cancellation()))
    .stdout(Stream::new(io::stdout())?)
    .stderr(Stream::new(io::stderr())?)
    .terminals(
        io::stdin().is_terminal(),
        io::stdout().is_terminal(),
        io::stderr().is_terminal(),
    );
    let started = Instant::now();
    let outcome = sandbox.run(command);
    let signalled = signals::take_status();
    let (status, is_out_of_time) = match outcome {
        Ok(output) => {
            if let Some(reason) = output.reason {
                console::say(format_args!("run {} {reason}", output.run));
            }
            (output.exit_code, output.limit == Some(Limit::Time))
        }
        Err(error) if signalled.is_some() || is_late_delivery(&error) => {
            console::say(error);
            (TIMED_OUT, true)
        }
        Err(error) => return Err(error.into()),
    };
    messages::wait_until(match is_out_of_time || signalled.is_some() {
        true => Some(started),
        false => profile.timeout.and_then(|time| started.checked_add(time)),
    });
    Ok(signalled.unwrap_or(status))
}

fn is_late_delivery(error: &Error) -> bool {
    matches!(error, Error::Undelivered { cause, .. } if cause.kind() == ErrorKind::TimedOut)
}
