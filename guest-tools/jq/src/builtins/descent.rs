//! `..`, in a loop. jaq's recurses, and takes a step at every level for each value.

use std::iter::from_fn;

use jaq_core::box_iter::BoxIter;

use super::{Native, native};
use crate::stack::check_depth;
use crate::value::Value;

pub fn native_descent() -> Native {
    let (name, binds, run) = native("!..", 0, |(_, input)| {
        Box::new(descend(input, (), |(), _| ()).map(|(value, ())| Ok(value)))
    });
    let run = run.with_paths(|(_, (input, start))| {
        Box::new(descend(input, start, |path, key| path.clone().cons(key)).map(Ok))
    });
    (name, binds, run)
}

/// Each value before those in it, with a place that `step` works out from its parent's and its key.
fn descend<P: Clone>(
    root: Value,
    place: P,
    step: impl Fn(&P, Value) -> P,
) -> impl Iterator<Item = (Value, P)> {
    let mut open: Vec<(BoxIter<(Value, Value)>, P)> = Vec::new();
    let mut first = Some((root, place));
    from_fn(move || {
        let (value, place) = loop {
            if let Some(first) = first.take() {
                break first;
            }
            let (members, parent) = open.last_mut()?;
            match members.next() {
                Some((key, value)) => break (value, step(parent, key)),
                None => _ = open.pop(),
            }
        };
        if matches!(value, Value::Array(_) | Value::Object(_)) {
            check_depth(open.len());
            open.push((value.clone().members().ok()?, place.clone()));
        }
        Some((value, place))
    })
}
