//! A chained hash table with gawk's hash function and sizes, which lists its keys as gawk would.

use std::rc::Rc;

use crate::value::Value;

const BUCKET_COUNTS: [usize; 12] = [
    13,
    127,
    1021,
    8191,
    131_071,
    1_048_573,
    8_388_593,
    16_777_213,
    33_554_393,
    67_108_859,
    134_217_689,
    268_435_399,
];
const LONGEST_AVERAGE_CHAIN: usize = 2;
/// Ends a chain. It is the position of no entry.
const END: usize = usize::MAX;

#[derive(Default)]
pub struct StringTable {
    /// The position in `entries` where each chain starts.
    buckets: Vec<usize>,
    entries: Vec<Entry>,
}

struct Entry {
    hash: u32,
    next: usize,
    key: Rc<[u8]>,
    /// Whether the key came from outside the program, when it was new.
    is_input: bool,
    value: Value,
}

fn hash(key: &[u8]) -> u32 {
    // gawk adds C's signed characters.
    key.iter().fold(0u32, |hash, &byte| {
        hash.wrapping_mul(65599).wrapping_add(byte as i8 as u32)
    })
}

impl StringTable {
    pub fn get(&self, key: &[u8]) -> Option<&Value> {
        self.find(hash(key), key).map(|at| &self.entries[at].value)
    }

    /// The key's value, and whether it is new.
    pub fn entry(&mut self, key: Rc<[u8]>, is_input: bool) -> (&mut Value, bool) {
        let hash = hash(&key);
        if let Some(at) = self.find(hash, &key) {
            return (&mut self.entries[at].value, false);
        }
        let at = self.entries.len();
        if at + 1 >= (LONGEST_AVERAGE_CHAIN + 1) * self.buckets.len() {
            self.grow();
        }
        self.entries.push(Entry {
            hash,
            next: END,
            key,
            is_input,
            value: Value::Unset,
        });
        self.link(at);
        (&mut self.entries[at].value, true)
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<Value> {
        let at = self.find(hash(key), key)?;
        *self.link_to(at) = self.entries[at].next;
        let last = self.entries.len() - 1;
        if at != last {
            *self.link_to(last) = at;
        }
        Some(self.entries.swap_remove(at).value)
    }

    /// Each key, and whether it is input.
    pub fn keys(&self) -> impl Iterator<Item = (&Rc<[u8]>, bool)> {
        self.positions()
            .map(|at| (&self.entries[at].key, self.entries[at].is_input))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.entries.iter_mut().map(|entry| &mut entry.value)
    }

    fn find(&self, hash: u32, key: &[u8]) -> Option<usize> {
        let first = self.buckets[(hash as usize).checked_rem(self.buckets.len())?];
        self.chain(first)
            .find(|&at| self.entries[at].hash == hash && *self.entries[at].key == *key)
    }

    fn chain(&self, first: usize) -> impl Iterator<Item = usize> {
        let present = |at| (at != END).then_some(at);
        std::iter::successors(present(first), move |&at| present(self.entries[at].next))
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        self.buckets.iter().flat_map(|&first| self.chain(first))
    }

    fn bucket_of(&self, at: usize) -> usize {
        self.entries[at].hash as usize % self.buckets.len()
    }

    /// Puts an entry at the head of its chain.
    fn link(&mut self, at: usize) {
        let bucket = self.bucket_of(at);
        self.entries[at].next = std::mem::replace(&mut self.buckets[bucket], at);
    }

    fn link_to(&mut self, at: usize) -> &mut usize {
        let bucket = self.bucket_of(at);
        let previous = self
            .chain(self.buckets[bucket])
            .find(|&other| self.entries[other].next == at);
        match previous {
            Some(previous) => &mut self.entries[previous].next,
            None => &mut self.buckets[bucket],
        }
    }

    fn grow(&mut self) {
        if let Some(&count) = BUCKET_COUNTS
            .iter()
            .find(|&&count| count > self.buckets.len())
        {
            let positions: Vec<usize> = self.positions().collect();
            self.buckets = vec![END; count];
            positions.into_iter().for_each(|at| self.link(at));
        }
    }
}
