//! Associative arrays. Scripts often print `for (key in array)` unsorted, so these keep gawk's order.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use foldhash::fast::FixedState;

use crate::format;
use crate::string_table::StringTable;
use crate::value::Value;

#[derive(Clone)]
pub enum Key {
    /// A number from 0 to [`Key::LARGEST`].
    Index(usize),
    Text(Rc<[u8]>),
    /// Text from outside the program. As in gawk, it is listed as a [`Value::Input`] again.
    Input(Rc<[u8]>),
}

impl Key {
    const LARGEST: usize = i32::MAX as usize;

    #[inline(always)]
    pub fn new(value: Value, number_format: &[u8]) -> Self {
        if let Value::Number(number) = value {
            let index = number as i32;
            if f64::from(index) == number && index >= 0 {
                return Self::Index(index as usize);
            }
        }
        match value {
            Value::Input(text) => Self::Input(text),
            _ => Self::Text(value.into_text(number_format)),
        }
    }

    /// The index that it stands for, however it was written.
    #[inline]
    fn index(&self) -> Option<usize> {
        let text = match self {
            Self::Index(index) => return Some(*index),
            Self::Text(text) | Self::Input(text) => text,
        };
        let index = match **text {
            [b'0'] => Some(0),
            [b'1'..=b'9', ..] => text.iter().try_fold(0usize, |index, &byte| {
                index
                    .checked_mul(10)?
                    .checked_add(char::from(byte).to_digit(10)? as usize)
            }),
            _ => None,
        };
        index.filter(|&index| index <= Self::LARGEST)
    }

    pub fn text(&self) -> Rc<[u8]> {
        match self {
            Self::Text(text) | Self::Input(text) => text.clone(),
            Self::Index(index) => {
                let mut digits = Vec::new();
                format::push_integer(&mut digits, *index as i64);
                digits.into()
            }
        }
    }

    /// The same key, with an index written out.
    pub fn spelled(&self) -> Self {
        match self {
            Self::Index(_) => Self::Text(self.text()),
            _ => self.clone(),
        }
    }

    pub fn into_value(self) -> Value {
        match self {
            Self::Index(_) => Value::Index(self.text()),
            Self::Text(text) => Value::String(text),
            Self::Input(text) => Value::Input(text),
        }
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self::Text(text.as_bytes().into())
    }
}

#[derive(Default)]
pub struct Array {
    /// Until a program uses it as an array, it stands for an unset variable.
    used: Cell<bool>,
    elements: RefCell<Elements>,
}

#[derive(Default)]
struct Elements {
    count: usize,
    /// Whether the first key was no integer. Then indices are kept as text too.
    all_text: bool,
    dense: Vec<Option<Value>>,
    sparse: HashMap<usize, Value, FixedState>,
    strings: StringTable,
}

impl Array {
    pub fn is_used(&self) -> bool {
        self.used.get()
    }

    pub fn mark_used(&self) {
        self.used.set(true);
    }

    pub fn len(&self) -> usize {
        self.elements.borrow().count
    }

    /// Visits an element, which this creates if need be.
    #[inline]
    pub fn with<T>(&self, key: &Key, visit: impl FnOnce(&mut Value) -> T) -> T {
        visit(self.elements.borrow_mut().entry(key))
    }

    pub fn set(&self, key: &Key, value: Value) {
        self.with(key, |element| *element = value);
    }

    pub fn get(&self, key: &Key) -> Option<Value> {
        let elements = self.elements.borrow();
        match elements.index_of(key) {
            Some(index) => {
                let dense = elements.dense.get(index).and_then(Option::as_ref);
                dense.or_else(|| elements.sparse.get(&index)).cloned()
            }
            None => elements.strings.get(&key.text()).cloned(),
        }
    }

    pub fn remove(&self, key: &Key) {
        let elements = &mut *self.elements.borrow_mut();
        let removed = match elements.index_of(key) {
            Some(index) => {
                let dense = elements.dense.get_mut(index).and_then(Option::take);
                dense.or_else(|| elements.sparse.remove(&index))
            }
            None => elements.strings.remove(&key.text()),
        };
        elements.count -= usize::from(removed.is_some());
        if elements.count == 0 {
            *elements = Elements::default();
        }
    }

    pub fn clear(&self) {
        let elements = &mut *self.elements.borrow_mut();
        // `split` refills the same array for every record.
        let mut dense = std::mem::take(&mut elements.dense);
        dense.clear();
        *elements = Elements::default();
        elements.dense = dense;
    }

    /// Replaces the elements with `values`, numbered from 1.
    pub fn fill(&self, values: impl Iterator<Item = Value>) {
        self.clear();
        let elements = &mut *self.elements.borrow_mut();
        elements.dense.push(None);
        elements.dense.extend(values.map(Some));
        elements.count = elements.dense.len() - 1;
    }

    /// Text first, in the order of its table, then integers in ascending order.
    pub fn keys(&self) -> Vec<Key> {
        let elements = self.elements.borrow();
        let dense = (0..)
            .zip(&elements.dense)
            .filter_map(|(index, value)| value.as_ref().map(|_| index));
        let mut indices: Vec<usize> = dense.chain(elements.sparse.keys().copied()).collect();
        indices.sort_unstable();
        let (mut keys, mut negatives) = (Vec::with_capacity(elements.count), Vec::new());
        for (text, is_input) in elements.strings.keys() {
            match negative_integer(text).filter(|_| !elements.all_text) {
                Some(number) => negatives.push((number, text.clone())),
                None if is_input => keys.push(Key::Input(text.clone())),
                None => keys.push(Key::Text(text.clone())),
            }
        }
        negatives.sort_unstable();
        // They too compare as numbers.
        keys.extend(negatives.into_iter().map(|(_, text)| Key::Input(text)));
        keys.extend(indices.into_iter().map(Key::Index));
        keys
    }
}

fn negative_integer(text: &[u8]) -> Option<i32> {
    match text {
        [b'-', b'1'..=b'9', ..] => str::from_utf8(text).ok()?.parse().ok(),
        _ => None,
    }
}

impl Elements {
    /// None for a key that is kept as text.
    #[inline]
    fn index_of(&self, key: &Key) -> Option<usize> {
        if self.all_text { None } else { key.index() }
    }

    #[inline]
    fn entry(&mut self, key: &Key) -> &mut Value {
        match self.index_of(key) {
            Some(index) if matches!(self.dense.get(index), Some(Some(_))) => {
                self.dense[index].get_or_insert_default()
            }
            Some(index) => self.index_entry(index),
            None => self.text_entry(key),
        }
    }

    fn index_entry(&mut self, index: usize) -> &mut Value {
        let is_near = index < 2 * self.count + 32;
        if is_near && !self.sparse.contains_key(&index) {
            if index >= self.dense.len() {
                self.dense.resize(index + 1, None);
            }
            self.count += 1;
            return self.dense[index].get_or_insert_default();
        }
        self.sparse.entry(index).or_insert_with(|| {
            self.count += 1;
            Value::Unset
        })
    }

    fn text_entry(&mut self, key: &Key) -> &mut Value {
        let text = key.text();
        self.all_text |= self.count == 0 && negative_integer(&text).is_none();
        let (value, is_new) = self.strings.entry(text, matches!(key, Key::Input(_)));
        self.count += usize::from(is_new);
        value
    }
}

/// Takes nested arrays apart in a loop, since they may lie deeper than the stack allows.
impl Drop for Elements {
    fn drop(&mut self) {
        let mut pending = Vec::new();
        self.move_subarrays(&mut pending);
        while let Some(array) = pending.pop() {
            if let Some(array) = Rc::into_inner(array) {
                array.elements.borrow_mut().move_subarrays(&mut pending);
            }
        }
    }
}

impl Elements {
    fn move_subarrays(&mut self, into: &mut Vec<Rc<Array>>) {
        let indexed = self
            .dense
            .iter_mut()
            .flatten()
            .chain(self.sparse.values_mut());
        for value in indexed.chain(self.strings.values_mut()) {
            if let Value::Array(array) = std::mem::take(value) {
                into.push(array);
            }
        }
    }
}
