//! `find` and `xargs`, after GNU findutils 4.9.

mod find;
mod xargs;

use tapebox_toolkit::{Failure, Tool, print_answer, tool_name};

/// How many bytes of arguments a command gets by default, counting a NUL after each.
const COMMAND_BYTES: usize = 128 << 10;

fn main() {
    tapebox_toolkit::main(&[
        Tool::new("find", find::run, 1),
        Tool::new("xargs", xargs::run, 1),
    ]);
}

fn print_version() -> Result<u8, Failure> {
    print_answer(&format!(
        "{} (tapebox, compatible with GNU findutils) 4.9.0\n",
        tool_name()
    ))
}

fn replace_all(text: &[u8], pattern: &[u8], replacement: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    let mut done = 0;
    for at in memchr::memmem::find_iter(text, pattern) {
        result.extend_from_slice(&text[done..at]);
        result.extend_from_slice(replacement);
        done = at + pattern.len();
    }
    result.extend_from_slice(&text[done..]);
    result
}
