//! What our own commands share beyond the toolkit: questions, and paths in messages.

use std::fmt::Display;
use std::path::Path;

pub use tapebox_fileutils::common::console::{
    Context, Result, fail, flush, raise_status, report, warn, write,
};
pub use tapebox_fileutils::common::options::{Opt, Syntax, choose, limit_operands};
use tapebox_toolkit::{print_error, quote_label, quote_name, tool_name};
pub use tapebox_uutils::is_c_locale;

/// Writes a line to standard output.
pub fn say(line: impl Display) -> Result {
    write(format!("{line}\n").as_bytes())
}

/// Asks on standard error, and reads a yes or no from standard input.
pub fn confirm(question: impl Display) -> bool {
    print_error(&format!("{}: {question}? ", tool_name()));
    let answer = tapebox_process::read_until(0, b'\n', usize::MAX);
    answer.is_ok_and(|answer| matches!(answer.first(), Some(b'y' | b'Y')))
}

/// A path within a sentence: in quotes that a shell would accept.
pub fn quoted(path: &Path) -> String {
    quote_name(&path.to_string_lossy())
}

/// A path before a colon: in quotes only if it needs them.
pub fn label(path: &Path) -> String {
    quote_label(&path.to_string_lossy())
}
