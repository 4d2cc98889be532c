//! What tapebox's own tools share: start-up, GNU's option syntax, messages, and input and output
//! in few and large calls, since each call is a row on the tape.
//!
//! ```no_run
//! use std::io::Write;
//! use tapebox_toolkit::{Arguments, Failure, Input, Stdout, Tool};
//!
//! fn first_line(arguments: Arguments) -> Result<u8, Failure> {
//!     let mut input = Input::open(&arguments[0]).map_err(|e| Failure::io(&arguments[0], &e))?;
//!     Stdout.write_all(input.line(b'\n')?.unwrap_or_default())?;
//!     Ok(0)
//! }
//!
//! tapebox_toolkit::main(&[Tool { name: "first", run: first_line, failure_status: 1 }]);
//! ```

mod directory;
mod glob;
mod input;
mod options;
mod output;
mod quote;

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

pub use directory::{DirectoryEntry, FileKind, list_directory, mode_letters};
pub use glob::{Glob, GlobOptions};
pub use input::{Input, append_from, unread_stdin};
pub use options::{Given, Options, Spec, Takes};
pub use output::Stdout;
pub use quote::quote;
pub use tapebox_sys::describe;

/// A tool's arguments, without its own name. They need not be UTF-8.
pub type Arguments = Vec<Vec<u8>>;

pub struct Tool {
    pub name: &'static str,
    /// Returns the exit status.
    pub run: fn(Arguments) -> Result<u8, Failure>,
    /// The exit status after a [`Failure`] that names none.
    pub failure_status: u8,
}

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

static TOOL_NAME: OnceLock<&str> = OnceLock::new();

pub fn tool_name() -> &'static str {
    TOOL_NAME.get().copied().unwrap_or_default()
}

/// Runs the tool that the program's name picks, or else its first argument, or else the first.
pub fn main(tools: &[Tool]) -> ! {
    tapebox_sys::enter_working_directory();
    let mut arguments = std::env::args_os()
        .map(OsString::into_encoded_bytes)
        .peekable();
    let named = |name: &Vec<u8>| {
        let base = name.rsplit(|&byte| byte == b'/').next()?;
        tools.iter().find(|tool| tool.name.as_bytes() == base)
    };
    let mut tool = arguments.next().as_ref().and_then(named);
    if tool.is_none() && tools.len() > 1 {
        tool = arguments
            .next_if(|name| named(name).is_some())
            .as_ref()
            .and_then(named);
    }
    run(tool.unwrap_or(&tools[0]), arguments.collect())
}

/// Runs a tool and exits, for a program that has picked the tool and entered its directory itself.
pub fn run(tool: &Tool, arguments: Arguments) -> ! {
    TOOL_NAME.get_or_init(|| tool.name);
    let outcome = (tool.run)(arguments).and_then(|status| {
        Stdout
            .flush()
            .map_err(|error| Failure::io("write error", &error))?;
        Ok(status)
    });
    let status = outcome.unwrap_or_else(|failure| {
        warn(&failure.message);
        failure.status.unwrap_or(tool.failure_status)
    });
    std::process::exit(status.into())
}

/// Writes `NAME: message` to standard error, after what standard output holds so far.
pub fn warn(message: impl Display) {
    // A tool that cannot write has nowhere to say so.
    let _ = Stdout.flush();
    let _ = io::stderr().write_all(format!("{}: {message}\n", tool_name()).as_bytes());
}

/// Bytes for a message.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

pub fn path(bytes: &[u8]) -> &Path {
    // SAFETY: on WASI an `OsStr` is any sequence of bytes.
    Path::new(unsafe { OsStr::from_encoded_bytes_unchecked(bytes) })
}
