//! The last pages of memory. A span that starts there either stays there or leaves the memory, so
//! the host can be given any length without harm to the guest's own state.

use std::arch::wasm32::memory_grow;
use std::ptr::with_exposed_provenance_mut;

const PAGE: u32 = 64 << 10;
/// A page for arguments, then more than one call of the host moves.
const PAGES: u32 = 20;

pub struct Arena {
    pub start: u32,
    /// Where the first page is still free.
    free: u32,
}

impl Arena {
    pub(crate) fn new() -> Self {
        let start = memory_grow::<0>(PAGES as usize) as u32 * PAGE;
        Self { start, free: start }
    }

    /// The start of the room for bulk data, which goes on to the end.
    pub fn bulk(&self) -> u32 {
        self.start + PAGE
    }

    pub fn end(&self) -> u32 {
        self.start + PAGES * PAGE
    }

    pub(crate) fn clear(&mut self) {
        self.free = self.start;
    }

    /// Copies an argument in, and returns its address.
    pub fn put(&mut self, bytes: &[u8]) -> u32 {
        let address = self.free.next_multiple_of(8);
        self.free = address + bytes.len() as u32;
        assert!(self.free <= self.bulk());
        let place = with_exposed_provenance_mut::<u8>(address as usize);
        // SAFETY: the span lies in the arena, to which nothing holds a reference.
        unsafe { place.copy_from(bytes.as_ptr(), bytes.len()) };
        address
    }

    pub fn put_words(&mut self, words: &[u32]) -> u32 {
        let address = self.put(&[]);
        for pair in words.chunks(2) {
            let high = u64::from(pair.get(1).copied().unwrap_or_default());
            self.put(&(high << 32 | u64::from(pair[0])).to_le_bytes());
        }
        address
    }

    /// The word at an address, if that is in the arena.
    pub fn word(&self, address: u32) -> Option<u32> {
        let place = with_exposed_provenance_mut::<u32>(address as usize);
        // SAFETY: the word lies in the arena.
        let read = || unsafe { place.read_unaligned() };
        (self.start..=self.end() - 4).contains(&address).then(read)
    }
}
