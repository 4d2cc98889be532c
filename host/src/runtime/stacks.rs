//! The guests' call stacks. They are made here only so that their use of memory can be measured.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr;

use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};
use wasmtime::{StackCreator, StackMemory};

/// A whole number of pages of every size in use.
const GUARD: usize = 64 << 10;

thread_local! {
    /// The start and length of each stack. A run's guests never leave its thread.
    static STACKS: RefCell<BTreeMap<usize, usize>> = RefCell::default();
}

/// The memory that the stacks of this thread's guests have touched.
pub(crate) fn resident_stack_bytes() -> usize {
    // SAFETY: this only reads a constant of the system.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut pages = Vec::new();
    let resident = |(&start, &len): (&usize, &usize)| {
        // Should the call fail, the whole stack counts.
        pages.clear();
        pages.resize(len.div_ceil(page), 1u8);
        // SAFETY: the vector has a byte for each page of the range, which is only asked about.
        unsafe { libc::mincore(start as _, len, pages.as_mut_ptr().cast()) };
        pages.iter().filter(|&&state| state & 1 != 0).count() * page
    };
    STACKS.with_borrow(|stacks| stacks.iter().map(resident).sum())
}

pub(super) struct Stacks;

// SAFETY: each stack is a fresh, zeroed mapping of whole pages that nothing else uses.
unsafe impl StackCreator for Stacks {
    fn new_stack(&self, size: usize, _zeroed: bool) -> wasmtime::Result<Box<dyn StackMemory>> {
        let len = size.next_multiple_of(GUARD);
        // SAFETY: the system picks an address that is not in use.
        let guard = unsafe {
            mmap_anonymous(
                ptr::null_mut(),
                GUARD + len,
                ProtFlags::empty(),
                MapFlags::PRIVATE,
            )
        }?;
        let start = guard as usize + GUARD;
        let stack = Box::new(Stack(start..start + len));
        // SAFETY: this lies within the mapping just made.
        unsafe { mprotect(start as _, len, MprotectFlags::READ | MprotectFlags::WRITE) }?;
        STACKS.with_borrow_mut(|stacks| stacks.insert(start, len));
        Ok(stack)
    }
}

/// The addresses above the guard.
struct Stack(Range<usize>);

// SAFETY: the range stays mapped, above pages that cannot be touched, until the stack is dropped.
unsafe impl StackMemory for Stack {
    fn top(&self) -> *mut u8 {
        self.0.end as _
    }

    fn range(&self) -> Range<usize> {
        self.0.clone()
    }

    fn guard_range(&self) -> Range<*mut u8> {
        (self.0.start - GUARD) as _..self.0.start as _
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        STACKS.with_borrow_mut(|stacks| stacks.remove(&self.0.start));
        // SAFETY: this is the whole mapping, and wasmtime drops a stack only once it has left it.
        let unmapped = unsafe { munmap((self.0.start - GUARD) as _, GUARD + self.0.len()) };
        debug_assert!(unmapped.is_ok());
    }
}
