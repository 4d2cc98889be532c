//! Messages on standard error, and the failures that end a tool.

use std::fmt::Display;
use std::io::{self, Write};

use crate::{Stdout, describe, text, tool_name};

/// Ends a tool with `NAME: message` on standard error.
#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub status: Option<u8>,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            status: None,
        }
    }

    /// `subject: No such file or directory`, and the like.
    pub fn io(subject: impl AsRef<[u8]>, error: &io::Error) -> Self {
        Self::new(format_args!(
            "{}: {}",
            text(subject.as_ref()),
            describe(error)
        ))
    }

    /// A mistake in the command line, with GNU's pointer to `--help`.
    pub fn usage(message: impl Display) -> Self {
        let name = tool_name();
        Self::new(format_args!(
            "{message}\nTry '{name} --help' for more information."
        ))
    }

    /// Something that the original tool does and this one does not.
    pub fn unsupported(what: impl Display) -> Self {
        Self::new(format_args!("{what} is not supported in tapebox"))
    }

    #[must_use]
    pub fn with_status(mut self, status: u8) -> Self {
        self.status = Some(status);
        self
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(describe(&error))
    }
}

/// Writes `NAME: message` as a line of standard error.
pub fn warn(message: impl Display) {
    print_error(&format!("{}: {message}\n", tool_name()));
}

/// Writes to standard error, after what standard output holds so far.
pub fn print_error(text: &str) {
    // A tool that cannot write has nowhere to say so.
    let _ = Stdout.flush();
    let _ = io::stderr().write_all(text.as_bytes());
}
