//! `diff`, `cmp` and `patch`, after GNU diffutils 3.8 and GNU patch 2.7.6.

mod cmp;
mod diff;
mod patch;
mod quote;
mod time;

use std::io::Write;

use tapebox_toolkit::{Failure, Stdout, Tool, tool_name};

fn main() {
    let tool = |name, run| Tool {
        name,
        run,
        failure_status: 2,
    };
    tapebox_toolkit::main(&[
        tool("diff", diff::run),
        tool("cmp", cmp::run),
        tool("patch", patch::run),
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

fn print_version(original: &str) -> Result<u8, Failure> {
    writeln!(
        Stdout,
        "{} (tapebox), compatible with {original}",
        tool_name()
    )?;
    Ok(0)
}

fn print_help(help: &str) -> Result<u8, Failure> {
    Stdout.write_all(help.as_bytes())?;
    Ok(0)
}

/// Writes the parts to standard output.
fn say(parts: &[&[u8]]) -> std::io::Result<()> {
    parts.iter().try_for_each(|part| Stdout.write_all(part))
}

/// White space as C has it, which includes the vertical tab.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn trim_start(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| is_space(byte)).count()..]
}

fn trim_end(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes
        .iter()
        .rposition(|&byte| !is_space(byte))
        .map_or(0, |at| at + 1)]
}

fn without_newline(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").unwrap_or(line)
}

/// The lines of `bytes`, each with its newline if it has one.
fn split_lines(bytes: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::with_capacity(memchr::memchr_iter(b'\n', bytes).count() + 1);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', bytes) {
        lines.push(&bytes[start..=end]);
        start = end + 1;
    }
    if start < bytes.len() {
        lines.push(&bytes[start..]);
    }
    lines
}

/// Takes the decimal digits off the front of `rest`. A number too large to hold saturates.
fn take_number(rest: &mut &[u8]) -> Option<u64> {
    let (digits, after) =
        rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *rest = after;
    let add = |sum: u64, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
    (!digits.is_empty()).then(|| digits.iter().fold(0, add))
}

/// Takes `prefix` off the front of `rest`, if it is there.
fn take(rest: &mut &[u8], prefix: &[u8]) -> bool {
    rest.strip_prefix(prefix)
        .map(|after| *rest = after)
        .is_some()
}
