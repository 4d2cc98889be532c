//! A `cabi_realloc` that serves the host from the arena, and at times misbehaves.

use std::alloc::{Layout, alloc};
use std::arch::wasm32::{memory_grow, unreachable};
use std::hint::black_box;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::Arena;

static FREE: AtomicU32 = AtomicU32::new(0);
static END: AtomicU32 = AtomicU32::new(0);
/// What to do wrong during this call, or 0.
static MISBEHAVIOUR: AtomicU32 = AtomicU32::new(0);

pub(crate) fn prepare(arena: &Arena, misbehaviour: Option<u32>) {
    FREE.store(arena.bulk(), Relaxed);
    END.store(arena.end(), Relaxed);
    MISBEHAVIOUR.store(misbehaviour.unwrap_or(0), Relaxed);
}

/// `call_back` calls an import, as an allocator must not.
pub fn allocate(alignment: u32, size: u32, call_back: fn()) -> u32 {
    let (free, end) = (FREE.load(Relaxed), END.load(Relaxed));
    if end == 0 {
        let layout = Layout::from_size_align(size.max(1) as usize, alignment as usize).unwrap();
        // SAFETY: the size is not zero.
        return unsafe { alloc(layout) }.expose_provenance() as u32;
    }
    let address = free.next_multiple_of(alignment);
    FREE.store(address + size, Relaxed);
    match MISBEHAVIOUR.load(Relaxed) {
        0 => return address,
        choice => match choice % 10 {
            0 => return address + 1,
            1 => return end - size / 2,
            2 => return end + (1 << 30),
            3 => return size.wrapping_neg(),
            4 => return 0,
            // Everything in one place.
            5 => FREE.store(free, Relaxed),
            6 => drop(memory_grow::<0>(1)),
            7 => call_back(),
            8 => overflow_the_stack(),
            _ => unreachable(),
        },
    }
    address
}

fn overflow_the_stack() {
    black_box(overflow_the_stack as fn())();
}
