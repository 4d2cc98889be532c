//! The built-in functions that fill arrays, and the orders of `asort` and `for (key in array)`.

use std::cmp::Ordering;
use std::rc::Rc;

use tapebox_toolkit::text;

use super::{Interpreter, Outcome};
use crate::array::{Array, Key};
use crate::ast::{Expr, special};
use crate::builtin::Builtin;
use crate::splitter::{Spans, Splitter};
use crate::value::Value;

struct Entry {
    key: Key,
    value: Value,
    /// The key or the value as a number, whichever the order goes by.
    number: Option<f64>,
}

#[derive(Clone, Copy)]
enum Criterion {
    KeyText,
    KeyNumber,
    ValueText,
    ValueNumber,
    /// Numbers before strings.
    ValueType,
    Function(usize),
}

impl Interpreter<'_> {
    pub(super) fn array_argument(
        &mut self,
        builtin: Builtin,
        arguments: &[Expr],
        index: usize,
    ) -> Outcome<Rc<Array>> {
        self.argument(&arguments[index])?
            .make_array()
            .ok_or_else(|| {
                let position = ["first", "second", "third", "fourth"][index];
                self.fatal(format_args!(
                    "{}: {position} argument is not an array",
                    builtin.name()
                ))
            })
    }

    fn splitter(&mut self, builtin: Builtin, argument: Option<&Expr>) -> Outcome<Splitter> {
        let by_content = builtin == Builtin::Patsplit;
        let separator = match argument {
            Some(Expr::Regex(pattern)) => Value::Regex(pattern.clone()),
            Some(separator) => self.evaluate(separator)?,
            None => self.slots[if by_content {
                special::FPAT
            } else {
                special::FS
            }]
            .clone(),
        };
        let pattern = match separator {
            Value::Regex(pattern) if !pattern.source.is_empty() => pattern,
            separator => {
                let source = separator.into_text(self.number_format());
                match Splitter::plain(&source, false) {
                    Some(splitter) if !by_content => return Ok(splitter),
                    _ => self.compile(source)?,
                }
            }
        };
        Ok(if by_content {
            Splitter::Content(pattern)
        } else {
            Splitter::Separator(pattern)
        })
    }

    /// `split` and `patsplit`.
    #[inline(never)]
    pub(super) fn split(&mut self, builtin: Builtin, arguments: &[Expr]) -> Outcome<usize> {
        let string = self.string(&arguments[0])?;
        let (text, fields) = (
            string.stored_text(),
            self.array_argument(builtin, arguments, 1)?,
        );
        let splitter = self.splitter(builtin, arguments.get(2))?;
        let mut spans = Spans::with_capacity(16);
        splitter.split(text, self.record.ignore_case, &mut spans, usize::MAX);
        fields.fill(spans.iter().map(|span| Value::input(&text[span.clone()])));
        if arguments.len() > 3 {
            let separators = self.array_argument(builtin, arguments, 3)?;
            separators.clear();
            let starts = std::iter::once(0).chain(spans.iter().map(|span| span.end));
            let ends = spans.iter().map(|span| span.start).chain([text.len()]);
            for (index, (start, end)) in starts.zip(ends).enumerate() {
                let is_between = (1..spans.len()).contains(&index);
                if is_between || start < end || (builtin == Builtin::Patsplit && !text.is_empty()) {
                    separators.set(&Key::Index(index), Value::input(&text[start..end]));
                }
            }
        }
        Ok(spans.len())
    }

    /// `asort` and `asorti`.
    #[inline(never)]
    pub(super) fn sort(&mut self, builtin: Builtin, arguments: &[Expr]) -> Outcome<usize> {
        let source = self.array_argument(builtin, arguments, 0)?;
        let destination = if arguments.len() > 1 {
            self.array_argument(builtin, arguments, 1)?
        } else {
            source.clone()
        };
        let wants_keys = builtin == Builtin::Asorti;
        let order = arguments
            .get(2)
            .map(|order| self.text(order))
            .transpose()?
            .unwrap_or_default();
        let default: &[u8] = if wants_keys {
            b"@ind_str_asc"
        } else {
            b"@val_type_asc"
        };
        let entries = self.sorted(&source, if order.is_empty() { default } else { &order })?;
        let is_copy = !Rc::ptr_eq(&source, &destination);
        let sorted = entries.into_iter().map(|entry| match entry.value {
            _ if wants_keys => Ok(entry.key.spelled().into_value()),
            value if is_copy => self.deep_copy(value),
            value => Ok(value),
        });
        destination.fill(sorted.collect::<Outcome<Vec<_>>>()?.into_iter());
        Ok(destination.len())
    }

    fn deep_copy(&self, value: Value) -> Outcome<Value> {
        let Value::Array(array) = &value else {
            return Ok(value);
        };
        if crate::stack::is_exhausted() {
            return Err(self.fatal("arrays are nested too deeply"));
        }
        let mut copy = Value::Unset;
        if let Some(elements) = array.is_used().then(|| copy.make_array()).flatten() {
            for key in array.keys() {
                elements.set(&key, self.deep_copy(array.get(&key).unwrap_or_default())?);
            }
        }
        Ok(copy)
    }

    pub(super) fn keys_in_order(&mut self, array: &Array) -> Outcome<Vec<Key>> {
        let order = if self.program.names_procinfo {
            self.special_element(special::PROCINFO, &"sorted_in".into())
        } else {
            Rc::default()
        };
        if order.is_empty() {
            return Ok(array.keys());
        }
        let entries = self.sorted(array, &order)?;
        Ok(entries.into_iter().map(|entry| entry.key).collect())
    }

    fn sorted(&mut self, array: &Array, order: &[u8]) -> Outcome<Vec<Entry>> {
        let entry = |key: Key| Entry {
            value: array.get(&key).unwrap_or_default(),
            key,
            number: None,
        };
        let mut entries: Vec<Entry> = array.keys().into_iter().map(entry).collect();
        let (name, is_descending) = match order.strip_suffix(b"_desc") {
            Some(name) => (name, true),
            None => (order.strip_suffix(b"_asc").unwrap_or_default(), false),
        };
        let criterion = match (name, self.function_named(order)) {
            _ if order == b"@unsorted" => return Ok(entries),
            (_, Some(function)) => Criterion::Function(function),
            (b"@ind_str", _) => Criterion::KeyText,
            (b"@ind_num", _) => Criterion::KeyNumber,
            (b"@val_str", _) => Criterion::ValueText,
            (b"@val_num", _) => Criterion::ValueNumber,
            (b"@val_type", _) => Criterion::ValueType,
            _ => {
                return Err(self.fatal(format_args!(
                    "sort comparison function `{}' is not defined",
                    text(order)
                )));
            }
        };
        for entry in &mut entries {
            if let Criterion::KeyText | Criterion::Function(_) = criterion {
                entry.key = entry.key.spelled();
            }
            entry.number = match criterion {
                Criterion::KeyNumber => Some(crate::number::leading(&entry.key.text())),
                Criterion::ValueNumber => Some(entry.value.number()),
                Criterion::ValueType => entry.value.numeric(),
                _ => None,
            };
        }
        let is_reversed = is_descending && !matches!(criterion, Criterion::Function(_));
        merge_sort(entries, &mut |left, right| {
            let order = self.compare_entries(criterion, left, right)?;
            Ok(if is_reversed { order.reverse() } else { order })
        })
    }

    fn compare_entries(
        &mut self,
        criterion: Criterion,
        left: &Entry,
        right: &Entry,
    ) -> Outcome<Ordering> {
        if let Criterion::Function(function) = criterion {
            let frame = self.slots.len();
            for entry in [left, right] {
                self.slots
                    .extend([entry.key.clone().into_value(), entry.value.clone()]);
            }
            self.slots
                .truncate(frame + self.program.functions[function].parameters.len());
            return Ok(self
                .enter(function, frame)?
                .number()
                .partial_cmp(&0.0)
                .unwrap_or(Ordering::Equal));
        }
        let by_number = match (left.number, right.number) {
            (Some(left), Some(right)) => left
                .partial_cmp(&right)
                .unwrap_or_else(|| left.is_nan().cmp(&right.is_nan())),
            (left, right) => right.is_some().cmp(&left.is_some()),
        };
        // In gawk an index has no text to settle a tie with.
        let key_text = |entry: &Entry| match &entry.key {
            Key::Index(_) => None,
            key => Some(key.text()),
        };
        let by_key = || match (key_text(left), key_text(right)) {
            (Some(left), Some(right)) => self.order_texts(&left, &right),
            (left, right) => left.is_some().cmp(&right.is_some()),
        };
        let by_text = || {
            self.order_texts(
                &left.value.text(self.number_format()),
                &right.value.text(self.number_format()),
            )
        };
        let arrays_last = left
            .value
            .as_array()
            .is_some()
            .cmp(&right.value.as_array().is_some());
        Ok(match criterion {
            Criterion::KeyText | Criterion::KeyNumber => by_number.then_with(by_key),
            Criterion::ValueType if left.number.is_some() => by_number.then_with(by_key),
            _ => arrays_last
                .then(by_number)
                .then_with(by_text)
                .then_with(by_key),
        })
    }
}

/// The standard sort can neither fail nor bear a comparison that contradicts itself.
fn merge_sort<T>(
    mut items: Vec<T>,
    compare: &mut impl FnMut(&T, &T) -> Outcome<Ordering>,
) -> Outcome<Vec<T>> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut merged = Vec::with_capacity(items.len());
    let second_half = items.split_off(items.len() / 2);
    let mut left = merge_sort(items, compare)?.into_iter();
    let mut right = merge_sort(second_half, compare)?.into_iter();
    while let ([first, ..], [second, ..]) = (left.as_slice(), right.as_slice()) {
        merged.extend(if compare(first, second)?.is_le() {
            left.next()
        } else {
            right.next()
        });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}
