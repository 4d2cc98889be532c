//! What the host runs for `Command::read_file` and its siblings. These commands are not in `/bin`.
//!
//! | command | standard input | standard output |
//! | --- | --- | --- |
//! | `file:read PATH [line=N] [offset=N] [length=N]` | | the bytes |
//! | `file:write PATH` | the contents | |
//! | `file:edit PATH [all]` | the old text's length, a newline, the old text, the new text | how many were replaced |
//! | `file:list PATH` | | for each entry its mode, size and name, with spaces between and a NUL after |
//! | `file:remove PATH` | | |
//!
//! One that fails exits with 1, and its last line on standard error is an errno's name and a reason.

mod edit;
mod failure;
mod read;
mod write;

use std::fmt::Write as _;
use std::fs;
use std::io::{self, Write};
use std::process::ExitCode;

use crate::failure::{Failure, Result};

/// A whole number of the store's chunks.
const BLOCK_BYTES: usize = 256 << 10;

fn main() -> ExitCode {
    tapebox_sys::enter_working_directory();
    let arguments: Vec<_> = std::env::args().collect();
    let outcome = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["file:read", path, ref range @ ..] => read::read(path, range),
        ["file:write", path] => write::write(path),
        ["file:edit", path] => edit::edit(path, false),
        ["file:edit", path, "all"] => edit::edit(path, true),
        ["file:list", path] => list(path),
        ["file:remove", path] => remove(path),
        _ => Err(Failure::usage()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            // If this cannot be printed, nothing can.
            let _ = io::stderr().write_all(format!("{failure}\n").as_bytes());
            ExitCode::FAILURE
        }
    }
}

fn list(path: &str) -> Result {
    let mut listing = String::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let status = tapebox_sys::link_status(entry.path())?;
        let name = entry.file_name();
        let _ = write!(
            listing,
            "{} {} {}\0",
            status.mode,
            status.size,
            name.display()
        );
    }
    print(listing.as_bytes())
}

fn remove(path: &str) -> Result {
    match tapebox_sys::link_status(path)?.is_dir() {
        true => Ok(fs::remove_dir(path)?),
        false => Ok(fs::remove_file(path)?),
    }
}

/// One call, where `Stdout` would make a second for the unfinished line.
fn print(bytes: &[u8]) -> Result {
    use std::os::fd::FromRawFd;
    // SAFETY: standard output is open, and is never closed through this.
    let mut stdout = std::mem::ManuallyDrop::new(unsafe { fs::File::from_raw_fd(1) });
    Ok(stdout.write_all(bytes)?)
}
