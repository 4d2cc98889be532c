//! Buffers beneath libc, which turn uutils' many small reads and writes into a few calls.
//!
//! Rust's standard output writes every line, and its readers ask for 8 KiB at a time. The linker
//! sends wasi-libc's system calls here (see `link_uutils.rs`). Each function keeps the contract of the
//! call that it replaces.

mod filter;
mod input;
mod output;
mod rewrite;

use std::sync::atomic::{AtomicBool, Ordering};

pub use filter::filter_new_files;
pub use input::{limit_stdin, rewrite_lists};
pub use output::{STDERR, STDOUT};
pub use rewrite::rewrite_lines;

type Errno = u16;

const SUCCESS: Errno = 0;

/// WASI's `iovec` and `ciovec`.
#[repr(C)]
struct IoVec {
    start: *mut u8,
    length: usize,
}

static IS_ON: AtomicBool = AtomicBool::new(false);
static ANY_READ_MAY_WAIT: AtomicBool = AtomicBool::new(false);

/// From now on, reads ahead and holds back writes. Unless `any_read_may_wait`, only standard input
/// and named pipes are taken for pipes.
///
/// No descriptor may then be both read and written, and a failed write may show only at exit.
pub fn start_buffering(any_read_may_wait: bool) {
    IS_ON.store(true, Ordering::Relaxed);
    ANY_READ_MAY_WAIT.store(any_read_may_wait, Ordering::Relaxed);
}
