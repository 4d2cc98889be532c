//! A command's output, error messages and exit status.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};

use tapebox_sys::describe;

use super::quote::quote_value;

/// How much to move in one read or write. Each is a row on the tape.
pub const BUFFER_SIZE: usize = 256 * 1024;

/// Why a command ends early.
pub enum Stop {
    /// There is nothing left to do or to say, as after `--help`.
    Done,
    /// The command cannot go on.
    Failure(String),
    /// The command line is malformed.
    Usage(String),
    /// An option was given a word that it does not know. Even `ls` exits with 1 for this.
    UnknownWord(String),
}

pub type Result<T = ()> = std::result::Result<T, Stop>;

impl Stop {
    pub fn unsupported(what: impl Display, reason: &str) -> Stop {
        Stop::Failure(format!("{what} is not supported: {reason}"))
    }
}

/// Words a failed system call as `what: reason`.
pub fn explain(what: impl Display, error: &io::Error) -> String {
    format!("{what}: {}", describe(error))
}

/// Turns a failed system call into a message that ends the command.
pub trait Context<T> {
    fn context(self, what: impl FnOnce() -> String) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, what: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| Stop::Failure(explain(what(), &error)))
    }
}

/// Standard input or output without the standard library's buffer, which splits writes at lines.
pub fn standard_stream(descriptor: RawFd) -> &'static File {
    // SAFETY: the file is never dropped, so the descriptor is only borrowed.
    let file = unsafe { File::from_raw_fd(descriptor) };
    Box::leak(Box::new(ManuallyDrop::new(file)))
}

/// Buffered standard output, and the exit status that the errors so far amount to.
pub struct Console {
    pub program: &'static str,
    output: BufWriter<&'static File>,
    write_error: Option<io::Error>,
    status: i32,
}

impl Console {
    /// Writes to standard output. A failure is reported once, when the command ends.
    pub fn print(&mut self, text: impl AsRef<[u8]>) {
        if self.write_error.is_none() {
            self.write_error = self.output.write_all(text.as_ref()).err();
        }
    }

    pub fn print_line(&mut self, line: impl Display) {
        self.print(format!("{line}\n"));
    }

    /// Writes to standard error, after what was printed before, and in one call.
    pub fn print_error(&mut self, text: &str) {
        self.flush();
        // There is nowhere left to report a failure of standard error.
        let _ = io::stderr().write_all(text.as_bytes());
    }

    pub fn warn(&mut self, message: impl Display) {
        self.print_error(&format!("{}: {message}\n", self.program));
    }

    /// Reports an error after which the command goes on.
    pub fn fail(&mut self, message: impl Display) {
        self.warn(message);
        self.raise_status(1);
    }

    /// Reports the failure, if any, of a step after which the command goes on.
    pub fn report(&mut self, result: Result) {
        if let Err(stop) = result {
            self.report_stop(stop, 1);
        }
    }

    pub fn raise_status(&mut self, status: i32) {
        self.status = self.status.max(status);
    }

    fn report_stop(&mut self, stop: Stop, failure_status: i32) {
        let hint = format!("Try '{} --help' for more information.", self.program);
        let (message, status) = match stop {
            Stop::Done => return,
            Stop::Failure(message) => (message, failure_status),
            Stop::Usage(message) => (format!("{message}\n{hint}"), failure_status),
            Stop::UnknownWord(message) => (format!("{message}\n{hint}"), 1),
        };
        self.warn(message);
        self.raise_status(status);
    }

    fn flush(&mut self) {
        if self.write_error.is_none() {
            self.write_error = self.output.flush().err();
        }
    }
}

/// Runs a command and returns its exit status, which is `failure_status` if it cannot finish.
pub fn execute(
    program: &'static str,
    failure_status: i32,
    command: fn(&mut Console, Vec<String>) -> Result,
    argv: Vec<OsString>,
) -> i32 {
    let mut console = Console {
        program,
        output: BufWriter::with_capacity(BUFFER_SIZE, standard_stream(1)),
        write_error: None,
        status: 0,
    };
    let arguments: Result<_> = argv.into_iter().skip(1).map(into_text).collect();
    if let Err(stop) = arguments.and_then(|arguments| command(&mut console, arguments)) {
        console.report_stop(stop, failure_status);
    }
    console.flush();
    if let Some(error) = &console.write_error {
        console.report_stop(Stop::Failure(explain("write error", error)), failure_status);
    }
    console.status
}

/// File names in the sandbox are UTF-8, so the commands work on text throughout.
fn into_text(argument: OsString) -> Result<String> {
    argument.into_string().map_err(|argument| {
        let shown = quote_value(&argument.to_string_lossy());
        Stop::Failure(format!("argument {shown} is not valid UTF-8"))
    })
}
