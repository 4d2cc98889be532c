//! The guests' call stacks. They are made here so that their use of memory can be measured, and so
//! that the next process can have one without mapping it again.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr;

use rustix::mm::{
    Advice, MapFlags, MprotectFlags, ProtFlags, madvise, mmap_anonymous, mprotect, munmap,
};
use wasmtime::{StackCreator, StackMemory};

/// A whole number of pages of every size in use.
const GUARD: usize = 64 << 10;
const SPARE_STACKS: usize = 4;
/// The top of a spare stack keeps its pages, since every process touches some.
const KEPT_BYTES: usize = 64 << 10;

thread_local! {
    /// The start and length of each stack in use. A run's guests never leave its thread.
    static STACKS: RefCell<BTreeMap<usize, usize>> = RefCell::default();
    static SPARE: RefCell<Vec<Mapping>> = RefCell::default();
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
        pages.iter().map(|&state| u32::from(state & 1)).sum::<u32>() as usize * page
    };
    STACKS.with_borrow(|stacks| stacks.iter().map(resident).sum())
}

pub(super) struct Stacks;

// SAFETY: each stack is a mapping of whole pages that nothing else uses, and a fresh one if it must
// be zeroed.
unsafe impl StackCreator for Stacks {
    fn new_stack(&self, size: usize, zeroed: bool) -> wasmtime::Result<Box<dyn StackMemory>> {
        let len = size.next_multiple_of(GUARD);
        let fits = |mapping: &mut Mapping| !zeroed && mapping.0.len() == len;
        let mapping = match SPARE.with_borrow_mut(|spare| spare.pop_if(fits)) {
            Some(mapping) => mapping,
            None => Mapping::new(len)?,
        };
        STACKS.with_borrow_mut(|stacks| stacks.insert(mapping.0.start, len));
        Ok(Box::new(Stack {
            range: mapping.0.clone(),
            mapping: Some(mapping),
        }))
    }
}

struct Stack {
    range: Range<usize>,
    /// None only while the stack is being dropped.
    mapping: Option<Mapping>,
}

// SAFETY: the range stays mapped, above pages that cannot be touched, until the stack is dropped.
unsafe impl StackMemory for Stack {
    fn top(&self) -> *mut u8 {
        self.range.end as _
    }

    fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    fn guard_range(&self) -> Range<*mut u8> {
        (self.range.start - GUARD) as _..self.range.start as _
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let (start, len) = (self.range.start, self.range.len());
        STACKS.with_borrow_mut(|stacks| stacks.remove(&start));
        SPARE.with_borrow_mut(|spare| {
            let deep = len.saturating_sub(KEPT_BYTES);
            // SAFETY: this lies within the mapping, and wasmtime drops a stack only once it has
            // left it.
            let release = || unsafe { madvise(start as _, deep, Advice::LinuxDontNeed) };
            if spare.len() < SPARE_STACKS && release().is_ok() {
                spare.extend(self.mapping.take());
            }
        });
    }
}

/// The addresses above the guard.
struct Mapping(Range<usize>);

impl Mapping {
    fn new(len: usize) -> rustix::io::Result<Self> {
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
        let mapping = Self(start..start + len);
        // SAFETY: this lies within the mapping just made.
        unsafe { mprotect(start as _, len, MprotectFlags::READ | MprotectFlags::WRITE) }?;
        Ok(mapping)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no stack uses it any more.
        let unmapped = unsafe { munmap((self.0.start - GUARD) as _, GUARD + self.0.len()) };
        debug_assert!(unmapped.is_ok());
    }
}
