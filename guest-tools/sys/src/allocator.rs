//! Keeps a few freed blocks of each small size at hand, in front of wasi-libc's `malloc`.
//!
//! Interpreters free a string and ask for its like at almost every step. Blocks past those few go
//! back to `malloc`, so that their room can serve any size again.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// `malloc` aligns to this, and a block of its takes a multiple of it, with its header.
const STEP: usize = 16;
const HEADER: usize = size_of::<usize>();
const SIZES: usize = 32;
const MOST_KEPT: usize = 32;

#[global_allocator]
static ALLOCATOR: Recycler = Recycler([const { Shelf::new() }; SIZES]);

struct Recycler([Shelf; SIZES]);

// SAFETY: a guest has one thread.
unsafe impl Sync for Recycler {}

/// Free blocks of one size. Each starts with the address of the next.
struct Shelf {
    first: Cell<*mut u8>,
    count: Cell<usize>,
}

impl Shelf {
    const fn new() -> Self {
        Self {
            first: Cell::new(ptr::null_mut()),
            count: Cell::new(0),
        }
    }
}

impl Recycler {
    /// The shelf for a small block, and the size of all its blocks.
    #[inline]
    fn shelf(&self, size: usize, align: usize) -> Option<(&Shelf, usize)> {
        let index = (size + HEADER - 1) / STEP;
        let shelf = self.0.get(index).filter(|_| align <= STEP)?;
        Some((shelf, (index + 1) * STEP - HEADER))
    }
}

// SAFETY: every block comes from `malloc` or `System`, which shares its heap. One that is small has
// the full size of its shelf, whichever way it was made.
unsafe impl GlobalAlloc for Recycler {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is passed on, and a block on a shelf holds an address.
        unsafe {
            let Some((shelf, size)) = self.shelf(layout.size(), layout.align()) else {
                return System.alloc(layout);
            };
            let block = shelf.first.get();
            if block.is_null() {
                return libc::malloc(size).cast();
            }
            shelf.first.set(block.cast::<*mut u8>().read());
            shelf.count.set(shelf.count.get() - 1);
            block
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block is ours again, and a small one has the room and alignment of an address.
        unsafe {
            match self.shelf(layout.size(), layout.align()) {
                Some((shelf, _)) if shelf.count.get() < MOST_KEPT => {
                    block.cast::<*mut u8>().write(shelf.first.replace(block));
                    shelf.count.set(shelf.count.get() + 1);
                }
                _ => libc::free(block.cast()),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is passed on.
        unsafe {
            match self.shelf(layout.size(), layout.align()) {
                Some((_, size)) => libc::calloc(1, size).cast(),
                None => System.alloc_zeroed(layout),
            }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let [old, new] = [layout.size(), new_size]
            .map(|size| self.shelf(size, layout.align()).map(|(_, size)| size));
        // SAFETY: the caller's contract is passed on, and both blocks hold the bytes that are copied.
        unsafe {
            if new.is_none() {
                return System.realloc(block, layout, new_size);
            }
            if new == old {
                return block;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
