//! Turns running out of stack into an error.

/// For the work between two checks.
const RESERVE: usize = 348 << 10;

#[inline]
pub fn is_exhausted() -> bool {
    tapebox_toolkit::stack_left() < RESERVE
}
