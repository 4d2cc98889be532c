//! Associative arrays. They list their keys in the order that bash's hash table would, since
//! scripts print that order.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::text::Bytes;

#[derive(Clone, Default)]
pub struct Table {
    /// Each value, with when it joined its bucket. Buckets list their newest first.
    entries: FxHashMap<Bytes, (Bytes, u64)>,
    clock: u64,
    growths: u32,
}

/// FNV-1, over signed bytes.
fn hash(key: &[u8]) -> u32 {
    key.iter().fold(2_166_136_261, |hash, &byte| {
        hash.wrapping_mul(16_777_619) ^ i32::from(byte.cast_signed()).cast_unsigned()
    })
}

impl Table {
    fn buckets(&self) -> u32 {
        1024 << (2 * self.growths)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, key: &[u8]) -> Option<&Bytes> {
        self.entries.get(key).map(|entry| &entry.0)
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.entries.remove(key);
    }

    /// The value of `key`, made empty if it is new.
    pub fn slot(&mut self, key: Bytes) -> &mut Bytes {
        if self.len() >= 2 * self.buckets() as usize && self.get(&key).is_none() {
            let mut grown = Self {
                growths: self.growths + 1,
                ..Self::default()
            };
            for (key, value) in self.entries() {
                grown.slot(key.clone()).clone_from(value);
            }
            *self = grown;
        }
        self.clock += 1;
        &mut self
            .entries
            .entry(key)
            .or_insert((Vec::new(), self.clock))
            .0
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Bytes, &Bytes)> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_cached_key(|(key, (_, joined))| {
            (hash(key) % self.buckets(), Reverse(*joined))
        });
        entries.into_iter().map(|(key, (value, _))| (key, value))
    }
}

impl FromIterator<(Bytes, Bytes)> for Table {
    fn from_iter<I: IntoIterator<Item = (Bytes, Bytes)>>(entries: I) -> Self {
        let mut table = Self::default();
        for (key, value) in entries {
            *table.slot(key) = value;
        }
        table
    }
}
