//! What tapebox's own tools share: start-up, GNU's option syntax, messages, quoting, and input and
//! output in few and large calls, since each call is a row on the tape.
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
//! tapebox_toolkit::main(&[Tool::new("first", first_line, 1)]);
//! ```

mod directory;
mod escapes;
mod failure;
mod files;
mod float;
mod glob;
mod input;
mod options;
mod output;
mod quote;
mod scan;
mod stack;
mod tool;

pub use directory::{DirectoryEntry, FileKind, list_directory, mode_letters};
pub use escapes::{escape_byte, take_escaped_byte, unescape_letter};
pub use failure::{Failure, print_error, warn};
pub use files::{path, split_name, status_at, symlink};
pub use float::Float;
pub use glob::{Glob, GlobOptions};
pub use input::{Input, append_from, unread_stdin};
pub use options::{Given, Options, Spec, Takes};
pub use output::Stdout;
pub use quote::{Quoting, is_printable, quote, quote_label, quote_name, quote_value};
pub use scan::{is_space, take_digits, take_number, take_prefix, take_while};
pub use stack::stack_left;
pub use tapebox_sys::describe;
pub use tool::{Arguments, Tool, main, print_answer, print_version, run, tool_name};

/// Bytes for a message.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
