//! What the commands' command lines have in common.

use std::io::Write;

use tapebox_toolkit::{Arguments, Failure, Options, Stdout, text, tool_name};

use crate::Outcome;

/// Options by their first spelling, each with its value or an empty one.
pub type Flags = Vec<(&'static str, Vec<u8>)>;

/// Returns the options and the operands. `--help` and `--version` end the process.
pub fn parse(mut options: Options, help: &str) -> Outcome<(Flags, Arguments)> {
    let mut flags = Flags::new();
    for option in &mut options {
        let option = option?;
        answer(option.name.as_bytes(), help)?;
        flags.push((option.name, option.value.unwrap_or_default()));
    }
    Ok((flags, options.operands))
}

/// Ends the process with the answer if `word` is `--help` or `--version`.
pub fn answer(word: &[u8], help: &str) -> Outcome<()> {
    match word {
        b"--help" => Stdout.write_all(help.as_bytes())?,
        b"--version" => writeln!(
            Stdout,
            "{} (tapebox) {}",
            tool_name(),
            env!("CARGO_PKG_VERSION")
        )?,
        _ => return Ok(()),
    }
    Stdout.flush()?;
    std::process::exit(0)
}

/// Standard input if no file is named.
pub fn inputs(operands: Arguments) -> Arguments {
    if operands.is_empty() {
        vec![b"-".to_vec()]
    } else {
        operands
    }
}

pub fn number<T: std::str::FromStr>(value: &[u8], what: &str) -> Outcome<T> {
    (text(value).parse())
        .map_err(|_| Failure::new(format_args!("invalid {what} argument: '{}'", text(value))))
}

/// A number as C writes it: decimal, octal after `0`, or hexadecimal after `0x`.
pub fn c_number(written: &str) -> Option<u64> {
    match written
        .strip_prefix("0x")
        .or_else(|| written.strip_prefix("0X"))
    {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => u64::from_str_radix(written, if written.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

/// A count of bytes, such as `0x200`, `4K`, `4KiB` or `4KB`.
pub fn size(written: &[u8]) -> Option<u64> {
    let written = text(written);
    let (digits, suffix) = written.split_at(
        written
            .find(['k', 'K', 'm', 'M', 'g', 'G'])
            .unwrap_or(written.len()),
    );
    let Some((letter, rest)) = suffix.split_at_checked(1) else {
        return c_number(digits);
    };
    let base: u64 = match rest {
        "" | "iB" => 1024,
        "B" => 1000,
        _ => return None,
    };
    c_number(digits)?.checked_mul(base.pow("KMG".find(&letter.to_uppercase())? as u32 + 1))
}
