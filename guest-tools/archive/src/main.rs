//! `tar`, `zip` and the compressors.

mod compressors;
mod gzip;
mod system;
mod tar;
mod zgrep;
mod zip;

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
        tool("zgrep", zgrep::run, 2),
        tool("zegrep", zgrep::run, 2),
        tool("zfgrep", zgrep::run, 2),
        tool("bzip2", compressors::run, 1),
        tool("bunzip2", compressors::run, 1),
        tool("bzcat", compressors::run, 1),
        tool("xz", compressors::run, 1),
        tool("unxz", compressors::run, 1),
        tool("xzcat", compressors::run, 1),
        tool("zstd", compressors::run, 1),
        tool("unzstd", compressors::run, 1),
        tool("zstdcat", compressors::run, 1),
        tool("zip", zip::pack::run, 18),
        tool("unzip", zip::unpack::run, 2),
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
