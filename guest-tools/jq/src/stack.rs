//! Turns running out of stack into an error.

use std::cell::Cell;

/// For the work between two checks.
const RESERVE: usize = 448 << 10;
const DEEPEST_VALUE: usize = 4000;

pub fn is_exhausted() -> bool {
    tapebox_toolkit::stack_left() < RESERVE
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
