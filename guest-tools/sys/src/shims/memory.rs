//! `memcmp` by the word. wasi-libc's goes by the byte, and every comparison of slices uses it.

use std::ffi::c_int;

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_memcmp(a: *const u8, b: *const u8, length: usize) -> c_int {
    const WORD: usize = size_of::<u64>();
    // SAFETY: the caller passes `length` bytes at each address, and nothing is read beyond them.
    unsafe {
        let differ = |at: usize| c_int::from(*a.add(at)) - c_int::from(*b.add(at));
        if length < WORD {
            return (0..length).map(differ).find(|&by| by != 0).unwrap_or(0);
        }
        let word = |bytes: *const u8, at: usize| bytes.add(at).cast::<u64>().read_unaligned();
        let (mut at, last) = (0, length - WORD);
        loop {
            let bits = word(a, at) ^ word(b, at);
            if bits != 0 {
                return differ(at + bits.trailing_zeros() as usize / 8);
            }
            if at == last {
                return 0;
            }
            // The last word may overlap the one before it.
            at = last.min(at + WORD);
        }
    }
}
