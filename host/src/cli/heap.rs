//! glibc's allocator, set for a command that ends soon or for a server that does not.

use std::hint::black_box;
use std::mem;

use crate::arguments::Action;

const HUGE_PAGE: usize = 2 << 20;
const HUGE_PAGES: usize = 14;
const HEAP_PAD: libc::c_int = 16 << 20;

/// Must come before any other thread starts.
pub fn prepare_for(action: &Action) {
    match action {
        #[cfg(feature = "mcp")]
        Action::Mcp(_) => keep_little(),
        #[cfg(feature = "serve")]
        Action::Serve(_) => keep_little(),
        _ => go_on_in_huge_pages(),
    }
}

/// After a burst, each of the many arenas could otherwise keep 64 MiB for good.
#[cfg(any(feature = "mcp", feature = "serve"))]
fn keep_little() {
    set_largest_block(2 << 20);
}

/// A short run fits in one huge page, and a longer one is spared thousands of faults.
fn go_on_in_huge_pages() {
    set_largest_block(32 << 20);
    // SAFETY: this is the only thread. A later one's heap then starts this large, where it would
    // grow by one page at a time.
    unsafe { libc::mallopt(libc::M_TOP_PAD, HEAP_PAD) };
    let mut block = Vec::<u8>::with_capacity((1 + HUGE_PAGES) * HUGE_PAGE);
    let lead = block.as_ptr().align_offset(HUGE_PAGE);
    let first = block.as_mut_ptr().wrapping_add(lead);
    // SAFETY: the range lies within the block, and no byte changes. Failing only costs time.
    unsafe { libc::madvise(first.cast(), HUGE_PAGES * HUGE_PAGE, libc::MADV_HUGEPAGE) };
    // With the lead taken for good, the heap goes on at the first huge page.
    block.shrink_to(lead);
    mem::forget(black_box(block));
}

/// Larger blocks are mapped apart from the heap, and twice as much may stay free at its top.
fn set_largest_block(bytes: libc::c_int) {
    // SAFETY: this is the only thread.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, bytes);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * bytes);
    }
}
