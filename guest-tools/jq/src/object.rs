//! Objects, which keep their keys in order of insertion.

use std::collections::HashMap;
use std::rc::Rc;

use foldhash::fast::FixedState;

use crate::items::Items;
use crate::value::Value;

/// Up to this many keys, a search is quicker than a hash table is to build.
const FEW: usize = 24;

#[derive(Clone, Default)]
pub struct Object {
    entries: Vec<(Rc<str>, Value)>,
    /// Empty for an object with few keys.
    positions: HashMap<Rc<str>, usize, FixedState>,
}

impl Object {
    pub fn entries(&self) -> &[(Rc<str>, Value)] {
        &self.entries
    }

    pub fn sorted_entries(&self) -> Vec<&(Rc<str>, Value)> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_unstable_by_key(|(key, _)| &**key);
        entries
    }

    fn position(&self, key: &str) -> Option<usize> {
        if self.positions.is_empty() {
            return self.entries.iter().position(|(other, _)| **other == *key);
        }
        self.positions.get(key).copied()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.entries[at].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|at| &mut self.entries[at].1)
    }

    /// The key's value, which is null if the key is new.
    pub fn entry(&mut self, key: Rc<str>) -> &mut Value {
        let at = self.position(&key).unwrap_or_else(|| {
            self.entries.push((key, Value::Null));
            self.index_new_entries();
            self.entries.len() - 1
        });
        &mut self.entries[at].1
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.entries.retain(|(key, _)| keep(key));
        self.positions.clear();
        self.index_new_entries();
    }

    /// Moves out the values that hold others, for an object that is being dropped.
    pub fn take_containers(&mut self) -> impl Iterator<Item = Value> {
        let values = self.entries.drain(..).map(|(_, value)| value);
        values.filter(|value| matches!(value, Value::Array(_) | Value::Object(_)))
    }

    fn index_new_entries(&mut self) {
        if self.entries.len() > FEW {
            let start = self.positions.len();
            self.positions.extend(
                self.entries[start..]
                    .iter()
                    .map(|(key, _)| key.clone())
                    .zip(start..),
            );
        }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        drop(Items(self.take_containers().collect()));
    }
}

impl<K: Into<Rc<str>>> Extend<(K, Value)> for Object {
    fn extend<I: IntoIterator<Item = (K, Value)>>(&mut self, entries: I) {
        for (key, value) in entries {
            *self.entry(key.into()) = value;
        }
    }
}
