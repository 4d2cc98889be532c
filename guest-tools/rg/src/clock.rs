//! ripgrep's printers read the clock twice for each file, whether or not they show the time. Each
//! reading would be a row on the tape, so the clock stands still until it is wanted.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_RUNNING: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn __clock_gettime(clock: *const c_void, time: *mut Timespec) -> c_int;
}

#[repr(C)]
#[derive(Default)]
struct Timespec {
    seconds: i64,
    nanoseconds: i32,
}

pub fn start() {
    IS_RUNNING.store(true, Ordering::Relaxed);
}

/// Takes the place of wasi-libc's, which is a weak alias of `__clock_gettime`.
#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: *const c_void, time: *mut Timespec) -> c_int {
    if IS_RUNNING.load(Ordering::Relaxed) {
        // SAFETY: the pointers are passed on under the same contract.
        return unsafe { __clock_gettime(clock, time) };
    }
    // SAFETY: the caller passes room for one time.
    unsafe { time.write(Timespec::default()) };
    0
}
