//! Processes, pipes, signals, sessions and keys, as `wit/sys.wit` declares them.
//!
//! Nothing here flushes buffered output: do that before starting a process.
//!
//! ```no_run
//! let child = tapebox_process::Command::new(["sort", "names.txt"]).spawn()?;
//! let status = tapebox_process::wait_for(child)?.status;
//! # Ok::<(), std::io::Error>(())
//! ```

mod command;
mod fork;

mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "tool", type_section_suffix: "process" });
}

use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::time::Duration;

use bindings::tapebox::sys::process as sys;
pub use bindings::tapebox::sys::process::{
    Disposition, Ending, Event, Identity, Passed, Pid, Program, identify, set_umask, take_refusal,
};
pub use bindings::tapebox::sys::{keys, session};
pub use command::Command;
pub use fork::fork;

/// The error that a WASI error number stands for.
pub fn os_error(errno: u16) -> io::Error {
    io::Error::from_raw_os_error(errno.into())
}

/// Returns the end to read from, then the end to write to.
pub fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = sys::pipe().map_err(os_error)?;
    Ok((own(reader), own(writer)))
}

pub fn duplicate(file: RawFd) -> io::Result<File> {
    sys::duplicate(file as u32).map(own).map_err(os_error)
}

fn own(new_descriptor: u32) -> File {
    // SAFETY: the host has just opened the descriptor, so nothing else owns it.
    unsafe { File::from_raw_fd(new_descriptor as RawFd) }
}

/// Reads through the first `delimiter`, leaving the rest for the next reader. The result lacks the
/// delimiter only after `limit` bytes or at the end of the file.
pub fn read_until(file: RawFd, delimiter: u8, limit: usize) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    while line.len() < limit && line.last() != Some(&delimiter) {
        let wanted = (limit - line.len()) as u32;
        let part = sys::read_until(file as u32, delimiter, wanted).map_err(os_error)?;
        if part.is_empty() {
            break;
        }
        line.extend(part);
    }
    Ok(line)
}

pub fn spawn(program: &Program) -> io::Result<Pid> {
    sys::spawn(program).map_err(os_error)
}

/// Replaces this process's program, and returns only if it cannot.
pub fn exec(program: &Program) -> io::Error {
    os_error(sys::exec(program))
}

/// Waits for one child or any, until a caught signal arrives or `timeout` passes.
pub fn wait(child: Option<Pid>, timeout: Option<Duration>) -> io::Result<Event> {
    let nanoseconds = timeout.map(|time| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX));
    sys::wait(child.unwrap_or(0), nanoseconds).map_err(os_error)
}

/// Waits for a child to end, in a process that catches no signals.
pub fn wait_for(child: Pid) -> io::Result<Ending> {
    loop {
        if let Event::Ended(ending) = wait(Some(child), None)? {
            return Ok(ending);
        }
    }
}

pub fn kill(process: Pid, signal: u8, descendants: bool) -> io::Result<()> {
    sys::kill(process, signal, descendants).map_err(os_error)
}

pub fn set_disposition(signal: u8, disposition: Disposition) -> io::Result<()> {
    sys::set_disposition(signal, disposition).map_err(os_error)
}

/// The oldest caught signal that has not been taken.
pub fn take_signal() -> Option<u8> {
    Some(sys::take_signal()).filter(|&signal| signal != 0)
}

/// The names of signals 1 to 31, without `SIG`.
pub const SIGNALS: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
    "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

/// The signal with this number or name, in either case and with or without `SIG`.
pub fn signal_named(text: &str) -> Option<u8> {
    if let Ok(number) = text.parse::<u8>() {
        return (usize::from(number) <= SIGNALS.len()).then_some(number);
    }
    let upper = text.to_ascii_uppercase();
    let name = upper.strip_prefix("SIG").unwrap_or(&upper);
    (1..)
        .zip(SIGNALS)
        .find_map(|(number, known)| (known == name).then_some(number))
}
