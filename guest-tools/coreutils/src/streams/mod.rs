//! Buffers beneath libc, which turn many small reads and writes into a few rows on the tape.
//!
//! Rust's standard output writes every line, and its readers ask for 8 KiB at a time. The linker
//! sends wasi-libc's system calls here (see `build.rs`). Each function keeps the contract of the
//! call that it replaces.

mod input;
mod output;

use std::sync::atomic::{AtomicBool, Ordering};

pub use output::flush;

type Errno = u16;

const SUCCESS: Errno = 0;

/// WASI's `iovec` and `ciovec`.
#[repr(C)]
struct IoVec {
    start: *mut u8,
    length: usize,
}

static GATHERS_OUTPUT: AtomicBool = AtomicBool::new(false);
static BUFFERS_FILES: AtomicBool = AtomicBool::new(false);

/// From now on, holds back small writes to standard output and standard error.
pub fn gather_output() {
    GATHERS_OUTPUT.store(true, Ordering::Relaxed);
}

/// From now on, reads ahead and holds back writes to files too.
///
/// No descriptor may then be both read and written, and a failed write may show only at exit.
pub fn buffer_files() {
    BUFFERS_FILES.store(true, Ordering::Relaxed);
}
