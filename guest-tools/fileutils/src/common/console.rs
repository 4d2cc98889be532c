//! Output, messages and the exit status of commands that go on after a failure.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::sync::LazyLock;

use tapebox_toolkit::{Failure, Stdout, describe};
pub use tapebox_toolkit::{print_error, warn};

/// How much to move in one read or write. Each is a row on the tape.
pub const BUFFER_SIZE: usize = 256 * 1024;

pub type Result<T = ()> = std::result::Result<T, Failure>;

thread_local! {
    static STATUS: Cell<u8> = const { Cell::new(0) };
    static WRITE_FAILURE: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

/// The `Tool` with this name, function and status after a failure that ends it.
#[macro_export]
macro_rules! tool {
    ($name:literal, $run:path, $failure_status:literal) => {
        tapebox_toolkit::Tool::new(
            $name,
            |arguments| $run(arguments).and_then(|()| $crate::common::console::status()),
            $failure_status,
        )
    };
}

/// What the failures so far amount to.
pub fn status() -> Result<u8> {
    WRITE_FAILURE.take().map_or(Ok(STATUS.get()), Err)
}

pub fn raise_status(status: u8) {
    STATUS.set(STATUS.get().max(status));
}

pub fn unsupported(what: impl Display, reason: &str) -> Failure {
    Failure::new(format!("{}: {reason}", Failure::unsupported(what).message))
}

/// Words a failed system call as `what: reason`.
pub fn explain(what: impl Display, error: &io::Error) -> String {
    format!("{what}: {}", describe(error))
}

/// Turns a failed system call into a failure, worded by [`explain`].
pub trait Context<T> {
    fn context<D: Display>(self, what: impl FnOnce() -> D) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context<D: Display>(self, what: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| Failure::new(explain(what(), &error)))
    }
}

/// Standard input or output as a file, without a buffer.
pub fn standard_stream(descriptor: RawFd) -> &'static File {
    static STREAMS: LazyLock<[File; 2]> = LazyLock::new(|| {
        // SAFETY: a static is never dropped, so the descriptors are only borrowed.
        unsafe { [File::from_raw_fd(0), File::from_raw_fd(1)] }
    });
    &STREAMS[descriptor as usize]
}

/// Writes to standard output, for a command that has no reason to go on without it.
pub fn write(bytes: &[u8]) -> Result {
    Stdout.write_all(bytes).context(|| "write error")
}

/// Writes to standard output. A failure is reported once, when the command ends.
pub fn print(text: impl AsRef<[u8]>) {
    WRITE_FAILURE.with_borrow_mut(|failure| {
        if failure.is_none() {
            *failure = write(text.as_ref()).err();
        }
    });
}

pub fn print_line(line: impl Display) {
    print(format!("{line}\n"));
}

/// Writes out what was printed. What cannot be written stays, and fails the command at its end.
pub fn flush() {
    let _ = Stdout.flush();
}

/// Reports an error after which the command goes on.
pub fn fail(message: impl Display) {
    warn(message);
    raise_status(1);
}

/// Reports the failure, if any, of a step after which the command goes on.
pub fn report<T>(result: Result<T>) -> Option<T> {
    result.map_err(|failure| fail(failure.message)).ok()
}
