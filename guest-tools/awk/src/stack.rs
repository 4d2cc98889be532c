//! Turns running out of stack into an error.

/// Most of the 2 MiB that `link.rs` gives. The rest is for the work between two checks.
const BUDGET: usize = 1700 << 10;

#[derive(Clone, Copy)]
pub struct StackGuard {
    start: usize,
}

impl StackGuard {
    pub fn starting_here() -> Self {
        Self { start: position() }
    }

    #[inline]
    pub fn is_exhausted(self) -> bool {
        self.start.abs_diff(position()) > BUDGET
    }
}

#[inline]
fn position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}
