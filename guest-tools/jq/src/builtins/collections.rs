//! Arrays and objects.

use std::cmp::Ordering;

use super::Native;
use crate::paths;
use crate::value::{Outcome, Value, fail};

pub fn natives() -> Vec<Native> {
    Vec::from(functions! {
        "length" => |input| length(&input),
        "keys" => |input| keys(input).map(sorted),
        "keys_unsorted" => |input| keys(input).map(Value::from),
        "has" => |input, key| has(&input, &key).map(Value::from),
        "contains" => |input, part| if input.rank() == part.rank() {
            Ok(contains(&input, &part).into())
        } else {
            input.refuse_with(&part, "cannot have their containment checked")
        },
        "add" => |input| add(input.children()?),
        "to_entries" => |input| to_entries(input),
        "from_entries" => |input| from_entries(input),
        "sort" => |input| match input.as_array() {
            Some(items) => Ok(sorted(items.to_vec())),
            None => input.refuse("cannot be sorted, as it is not an array"),
        },
        "_sort_by" => |input, keys| Ok(sorted_pairs(&input, &keys)?.into_iter().map(|(_, item)| item.clone()).collect()),
        "_group_by" => |input, keys| {
            let pairs = sorted_pairs(&input, &keys)?;
            let groups = pairs.chunk_by(|(one, _), (other, _)| one == other);
            Ok(groups.map(|group| Value::from_iter(group.iter().map(|&(_, item)| item.clone()))).collect())
        },
        "_min_by" => |input, keys| Ok(pairs(&input, &keys)?.min_by(by_key).map(|(_, item)| item.clone()).unwrap_or_default()),
        "_max_by" => |input, keys| Ok(pairs(&input, &keys)?.max_by(by_key).map(|(_, item)| item.clone()).unwrap_or_default()),
        "_flatten" => |input, depth| flatten(input, depth.as_number().unwrap_or(f64::INFINITY)),
        "reverse" => |input| match &input {
            Value::Array(items) => Ok(items.iter().rev().cloned().collect()),
            _ if length(&input)?.as_number() == Some(0.0) => Ok(Vec::new().into()),
            _ => paths::index(&input, &0.0.into()),
        },
        "bsearch" => |input, wanted| match input.as_array().map(|items| items.binary_search_by(|item| item.order(&wanted))) {
            Some(Ok(at)) => Ok(at.into()),
            Some(Err(at)) => Ok((-1.0 - at as f64).into()),
            None => input.refuse("cannot be searched from"),
        },
    })
}

fn length(value: &Value) -> Outcome {
    Ok(match value {
        Value::Null => 0.0.into(),
        Value::Bool(_) => return value.refuse("has no length"),
        Value::Number(number, _) => number.abs().into(),
        Value::String(text) => text.chars().count().into(),
        Value::Array(items) => items.len().into(),
        Value::Object(object) => object.entries().len().into(),
    })
}

fn members(value: Value) -> Outcome<impl Iterator<Item = (Value, Value)>> {
    value
        .clone()
        .members()
        .or_else(|_| value.refuse("has no keys"))
}

fn keys(value: Value) -> Outcome<Vec<Value>> {
    Ok(members(value)?.map(|(key, _)| key).collect())
}

fn has(value: &Value, key: &Value) -> Outcome<bool> {
    match (value, key) {
        (Value::Null, _) => Ok(false),
        (Value::Object(object), Value::String(name)) => Ok(object.get(name).is_some()),
        (Value::Array(items), Value::Number(index, _)) => {
            Ok((0.0..items.len() as f64).contains(&index.trunc()))
        }
        _ => fail(format_args!(
            "Cannot check whether {} has a {} key",
            value.kind(),
            key.kind()
        )),
    }
}

fn contains(whole: &Value, part: &Value) -> bool {
    crate::stack::descend(|| match (whole, part) {
        (Value::String(whole), Value::String(part)) => whole.contains(&**part),
        (Value::Array(whole), Value::Array(parts)) => parts
            .iter()
            .all(|part| whole.iter().any(|item| contains(item, part))),
        (Value::Object(whole), Value::Object(parts)) => parts
            .entries()
            .iter()
            .all(|(key, part)| whole.get(key).is_some_and(|value| contains(value, part))),
        _ => whole == part,
    })
}

pub fn add(items: impl Iterator<Item = Value>) -> Outcome {
    let mut items = items.peekable();
    let mut sum = Value::Null;
    while let Some(item) = items.next() {
        sum = (sum + item)?;
        // Adding strings one by one would copy the sum each time.
        if let Some(mut text) = sum.as_str().map(String::from) {
            while let Some(more) =
                items.next_if(|item| matches!(item, Value::String(_) | Value::Null))
            {
                text += more.as_str().unwrap_or_default();
            }
            sum = text.into();
        }
    }
    Ok(sum)
}

fn to_entries(value: Value) -> Outcome {
    let names: [std::rc::Rc<str>; 2] = ["key".into(), "value".into()];
    Ok(members(value)?
        .map(|(key, value)| Value::object(names.iter().cloned().zip([key, value])))
        .collect())
}

fn from_entries(entries: Value) -> Outcome {
    let [key_names, value_names] = [&["key", "Key", "name", "Name"][..], &["value", "Value"]];
    let pair = |entry: Value| {
        let Value::Object(fields) = &entry else {
            return Ok((paths::index(&entry, &"key".into())?, Value::Null));
        };
        let key = key_names
            .iter()
            .filter_map(|name| fields.get(name))
            .find(|key| key.is_true());
        let value = value_names.iter().find_map(|name| fields.get(name));
        Ok((
            key.cloned().unwrap_or_default(),
            value.cloned().unwrap_or_default(),
        ))
    };
    jaq_core::ValT::from_map(entries.children()?.map(pair).collect::<Outcome<Vec<_>>>()?)
}

fn sorted(mut items: Vec<Value>) -> Value {
    items.sort_by(Value::order);
    items.into()
}

/// A key, and the item that it belongs to.
type Pair<'a> = (&'a Value, &'a Value);

fn by_key(one: &Pair, other: &Pair) -> Ordering {
    one.0.order(other.0)
}

fn pairs<'a>(items: &'a Value, keys: &'a Value) -> Outcome<impl Iterator<Item = Pair<'a>>> {
    match keys.as_array().zip(items.as_array()) {
        Some((keys, items)) => Ok(keys.iter().zip(items)),
        None => items.refuse_with(keys, "cannot be iterated over"),
    }
}

fn sorted_pairs<'a>(items: &'a Value, keys: &'a Value) -> Outcome<Vec<Pair<'a>>> {
    let pairs = pairs(items, keys)
        .or_else(|_| items.refuse_with(keys, "cannot be sorted, as they are not both arrays"));
    let mut pairs = Vec::from_iter(pairs?);
    pairs.sort_by(by_key);
    Ok(pairs)
}

fn flatten(value: Value, depth: f64) -> Outcome {
    let mut flat = Vec::new();
    let mut open = vec![value.children()?];
    while let Some(items) = open.last_mut() {
        match items.next() {
            Some(inner @ Value::Array(_)) if open.len() as f64 <= depth => {
                open.push(inner.children()?)
            }
            Some(item) => flat.push(item),
            None => drop(open.pop()),
        }
    }
    Ok(flat.into())
}
