//! `memcmp` by the word. wasi-libc's goes by the byte, and every comparison of slices uses it.

use std::ffi::c_int;
use std::slice;

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_memcmp(a: *const u8, b: *const u8, length: usize) -> c_int {
    if length == 0 {
        return 0;
    }
    // SAFETY: the caller passes `length` bytes at each address.
    let (a, b) = unsafe {
        (
            slice::from_raw_parts(a, length),
            slice::from_raw_parts(b, length),
        )
    };
    let words = a.as_chunks().0.iter().zip(b.as_chunks().0);
    let equal = 8 * words
        .take_while(|&(x, y)| u64::from_ne_bytes(*x) == u64::from_ne_bytes(*y))
        .count();
    let mut rest = a[equal..].iter().zip(&b[equal..]);
    (rest.find(|(x, y)| x != y)).map_or(0, |(&x, &y)| c_int::from(x) - c_int::from(y))
}
