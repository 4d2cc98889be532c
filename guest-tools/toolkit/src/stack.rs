/// How many bytes of stack remain, so that running out can be an error instead of a trap.
///
/// The stack lies first in memory, and grows towards address 0.
#[inline]
pub fn stack_left() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}
