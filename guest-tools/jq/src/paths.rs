//! Indexing, and reading, writing and deleting by path.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use jaq_core::ValX;

use crate::object::Object;
use crate::value::{Outcome, Value, fail};

const LONGEST_ARRAY: usize = 1 << 26;
const LONGEST_PATH: usize = 4000;

fn cannot_index<T>(value: &Value, key: &Value) -> Outcome<T> {
    let (kind, key_kind) = (value.kind(), key.kind());
    match key.as_str() {
        Some(name) if name.len() < 30 => {
            fail(format_args!("Cannot index {kind} with string \"{name}\""))
        }
        _ => fail(format_args!("Cannot index {kind} with {key_kind}")),
    }
}

/// Negative indices count from the end. None if that is before the start.
fn position(index: f64, length: usize) -> Option<usize> {
    let index = if index.trunc() < 0.0 {
        index.trunc() + length as f64
    } else {
        index.trunc()
    };
    (index >= 0.0).then_some(index as usize)
}

/// What `{"start": a, "end": b}` covers.
fn slice(bounds: &Object, length: usize) -> Outcome<Range<usize>> {
    let bound = |name, default, round: fn(f64) -> f64| match bounds.get(name) {
        Some(Value::Null) => Ok(default),
        Some(&Value::Number(at, _)) => {
            Ok((round(if at < 0.0 { at + length as f64 } else { at }) as usize).min(length))
        }
        _ => fail("Start and end indices of an array slice must be numbers"),
    };
    let start = bound("start", 0, f64::floor)?;
    Ok(start..bound("end", length, f64::ceil)?.max(start))
}

pub fn index(value: &Value, key: &Value) -> Outcome {
    Ok(match (value, key) {
        (Value::Object(object), Value::String(name)) => {
            object.get(name).cloned().unwrap_or_default()
        }
        (Value::Array(items), Value::Number(index, _)) => position(*index, items.len())
            .and_then(|at| items.get(at))
            .cloned()
            .unwrap_or_default(),
        (Value::Null, Value::String(_) | Value::Number(..) | Value::Object(_)) => Value::Null,
        (Value::Array(items), Value::Object(bounds)) => {
            items[slice(bounds, items.len())?].to_vec().into()
        }
        (Value::String(text), Value::Object(bounds)) => {
            let range = slice(bounds, text.chars().count())?;
            String::from_iter(text.chars().skip(range.start).take(range.len())).into()
        }
        (Value::Array(_), Value::Array(wanted)) if wanted.is_empty() => Vec::new().into(),
        (Value::Array(items), Value::Array(wanted)) => {
            let windows = items.windows(wanted.len()).enumerate();
            windows
                .filter(|(_, window)| *window == &wanted[..])
                .map(|(at, _)| at.into())
                .collect()
        }
        _ => return cannot_index(value, key),
    })
}

pub fn steps(path: &Value) -> Outcome<&[Value]> {
    match path.as_array() {
        Some(steps) if steps.len() > LONGEST_PATH => fail("Path too deep"),
        Some(steps) => Ok(steps),
        None => fail("Path must be specified as an array"),
    }
}

pub fn get(value: Value, path: &[Value]) -> Outcome {
    path.iter().try_fold(value, |value, key| index(&value, key))
}

/// Like [`get`], but moves the part out where it can, so that it can be changed without a copy.
fn take(value: &mut Value, path: &[Value]) -> Outcome {
    let Some((key, rest)) = path.split_first() else {
        return Ok(std::mem::take(value));
    };
    let child = match (&mut *value, key) {
        (Value::Object(object), Value::String(name)) => Rc::make_mut(object).get_mut(name),
        (Value::Array(items), Value::Number(index, _)) => {
            position(*index, items.len()).and_then(|at| Rc::make_mut(items).get_mut(at))
        }
        _ => None,
    };
    match child {
        Some(child) => take(child, rest),
        None => get(value.clone(), path),
    }
}

pub fn set(value: &mut Value, path: &[Value], new: Value) -> Outcome<()> {
    let Some((key, rest)) = path.split_first() else {
        *value = new;
        return Ok(());
    };
    match (&*value, key) {
        (Value::Null, Value::String(_)) => *value = Value::Object(Rc::default()),
        (Value::Null, Value::Number(..) | Value::Object(_)) => *value = Value::Array(Rc::default()),
        _ => {}
    }
    match (value, key) {
        (Value::Object(object), Value::String(name)) => {
            set(Rc::make_mut(object).entry(name.clone()), rest, new)
        }
        (Value::Array(items), Value::Number(index, _)) => match position(*index, items.len()) {
            None => fail("Out of bounds negative array index"),
            Some(LONGEST_ARRAY..) => fail("Array index too large"),
            Some(at) => {
                let items = &mut Rc::make_mut(items).0;
                items.resize(items.len().max(at + 1), Value::Null);
                set(&mut items[at], rest, new)
            }
        },
        (Value::Array(items), Value::Object(bounds)) => {
            let range = slice(bounds, items.len())?;
            let mut part = items[range.clone()].to_vec().into();
            set(&mut part, rest, new)?;
            let Some(part) = part.as_array() else {
                return fail("A slice of an array can only be assigned another array");
            };
            Rc::make_mut(items).splice(range, part.iter().cloned());
            Ok(())
        }
        (Value::String(_), Value::Object(_)) => fail("Cannot update string slices"),
        (value, _) => cannot_index(value, key),
    }
}

/// `|=`: gives each path the result of `change`, and deletes those for which it has none.
pub fn modify<'a>(
    mut value: Value,
    paths: Vec<Value>,
    change: impl Fn(Value) -> Option<ValX<'a, Value>>,
) -> ValX<'a, Value> {
    let mut unwanted = Vec::new();
    for path in paths {
        match change(take(&mut value, steps(&path)?)?).transpose()? {
            Some(new) => set(&mut value, steps(&path)?, new)?,
            None => unwanted.push(path),
        }
    }
    Ok(delete(value, unwanted)?)
}

/// Deletes all the paths at once, so that one deletion does not shift the indices of another.
pub fn delete(mut value: Value, mut paths: Vec<Value>) -> Outcome {
    paths.sort_by(Value::order);
    let paths = paths.iter().map(steps).collect::<Outcome<Vec<_>>>()?;
    match paths.first() {
        None => {}
        Some([]) => value = Value::Null,
        Some(_) => delete_below(&mut value, &paths)?,
    }
    Ok(value)
}

/// `paths` are sorted, and none is empty.
fn delete_below(value: &mut Value, paths: &[&[Value]]) -> Outcome<()> {
    let mut keys = Vec::new();
    for group in paths.chunk_by(|one, other| one[0] == other[0]) {
        let step = &group[0][..1];
        if group[0].len() == 1 {
            keys.push(&step[0]);
            continue;
        }
        let mut child = take(value, step)?;
        if !matches!(child, Value::Null) {
            delete_below(
                &mut child,
                &Vec::from_iter(group.iter().map(|path| &path[1..])),
            )?;
            set(value, step, child)?;
        }
    }
    if keys.is_empty() {
        Ok(())
    } else {
        delete_keys(value, &keys)
    }
}

fn delete_keys(value: &mut Value, keys: &[&Value]) -> Outcome<()> {
    match value {
        Value::Null => {}
        Value::Object(object) => {
            let mut names = BTreeSet::new();
            for key in keys {
                let Some(name) = key.as_str() else {
                    return fail(format_args!("Cannot delete {} field of object", key.kind()));
                };
                names.insert(name);
            }
            Rc::make_mut(object).retain(|name| !names.contains(name));
        }
        Value::Array(items) => {
            let mut kept = vec![true; items.len()];
            for key in keys {
                let range = match key {
                    Value::Number(index, _) => {
                        position(*index, items.len()).map_or(0..0, |at| at..at.saturating_add(1))
                    }
                    Value::Object(bounds) => slice(bounds, items.len())?,
                    _ => {
                        return fail(format_args!(
                            "Cannot delete {} element of array",
                            key.kind()
                        ));
                    }
                };
                kept.get_mut(range).unwrap_or_default().fill(false);
            }
            let mut kept = kept.into_iter();
            Rc::make_mut(items).retain(|_| kept.next() == Some(true));
        }
        _ => return fail(format_args!("Cannot delete fields from {}", value.kind())),
    }
    Ok(())
}
