//! Turns running out of stack into an error.

use std::cell::Cell;
use std::sync::OnceLock;

/// Most of the 2 MiB that `link.rs` gives. The rest is for the work between two checks.
const BUDGET: usize = 1600 << 10;
const DEEPEST_VALUE: usize = 4000;

/// Measures from the first call.
pub fn is_exhausted() -> bool {
    static START: OnceLock<usize> = OnceLock::new();
    let marker = 0u8;
    let position = (&raw const marker).addr();
    START.get_or_init(|| position).abs_diff(position) > BUDGET
}

/// Ends the process if a value is being walked this far down, since comparisons have no way to fail.
/// Levels are counted, as small frames take up only the host's stack, which we cannot see.
pub fn check_depth(depth: usize) {
    if depth == DEEPEST_VALUE || is_exhausted() {
        tapebox_toolkit::warn("error: a value or a recursion is too deep");
        std::process::exit(crate::ERROR_STATUS.into());
    }
}

/// Goes one level down in a value.
pub fn descend<T>(visit: impl FnOnce() -> T) -> T {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.replace(DEPTH.get() + 1);
    check_depth(depth);
    let result = visit();
    DEPTH.set(depth);
    result
}
