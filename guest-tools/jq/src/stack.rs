//! Turns running out of stack into an error.

use std::sync::OnceLock;

/// Most of the 2 MiB that `link.rs` gives. The rest is for the work between two checks.
const BUDGET: usize = 1600 << 10;

/// Measures from the first call.
pub fn is_exhausted() -> bool {
    static START: OnceLock<usize> = OnceLock::new();
    let marker = 0u8;
    let position = (&raw const marker).addr();
    START.get_or_init(|| position).abs_diff(position) > BUDGET
}
