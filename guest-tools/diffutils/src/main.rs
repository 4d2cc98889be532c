//! `diff`, `cmp` and `patch`, after GNU diffutils 3.8 and GNU patch 2.7.6.

mod cmp;
mod diff;
mod lines;
mod patch;
mod quote;

use std::io::Write;

use tapebox_toolkit::{Failure, Stdout, Tool, tool_name};

fn main() {
    tapebox_toolkit::main(&[
        Tool::new("diff", diff::run, 2),
        Tool::new("cmp", cmp::run, 2),
        Tool::new("patch", patch::run, 2),
    ])
}

/// A mistake in the command line. These tools put their name before the pointer to `--help` too.
fn usage(message: impl std::fmt::Display) -> Failure {
    with_named_hint(Failure::usage(message))
}

fn with_named_hint(mut failure: Failure) -> Failure {
    failure.message = failure
        .message
        .replace("\nTry '", &format!("\n{}: Try '", tool_name()));
    failure
}

/// Writes the parts to standard output.
fn say(parts: &[&[u8]]) -> std::io::Result<()> {
    parts.iter().try_for_each(|part| Stdout.write_all(part))
}
