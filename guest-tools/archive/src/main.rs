//! `tar` and the compressors, after GNU tar 1.34 and gzip 1.12.

mod gzip;
mod system;
mod tar;

use std::io::Write;

use tapebox_toolkit::{Failure, Stdout, Tool, tool_name};

fn main() {
    let tool = |name, run, failure_status| Tool {
        name,
        run,
        failure_status,
    };
    tapebox_toolkit::main(&[
        tool("tar", tar::run, 2),
        tool("gzip", gzip::run, 1),
        tool("gunzip", gzip::run, 1),
        tool("zcat", gzip::run, 1),
    ])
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
