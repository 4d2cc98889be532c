//! Gives `std::io::Error` glibc's wording.

use std::ffi::{c_char, c_int};

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_strerror_r(errno: c_int, buffer: *mut c_char, size: usize) -> c_int {
    let message = crate::errors::message(errno);
    let length = message.count_bytes() + 1;
    if length > size {
        return libc::ERANGE;
    }
    // SAFETY: the caller's buffer holds `size` bytes.
    unsafe { buffer.copy_from_nonoverlapping(message.as_ptr(), length) };
    0
}
