//! Strings, and conversions to and from them.

use super::{Native, collections};
use crate::value::{Outcome, Value, fail};
use crate::{arithmetic, json};

pub fn natives() -> Vec<Native> {
    Vec::from(functions! {
        "tostring" => |input| Ok(input.text().into()),
        "tojson" => |input| Ok(input.to_string().into()),
        "fromjson" => |input| match input.as_str() {
            Some(text) => json::parse_one(text.as_bytes()).or_else(fail),
            None => input.refuse("only strings can be parsed"),
        },
        "tonumber" => |input| to_number(input),
        "utf8bytelength" => |input| match input.as_str() {
            Some(text) => Ok(text.len().into()),
            None => input.refuse("only strings have UTF-8 byte length"),
        },
        "startswith" => |input, start| match input.as_str().zip(start.as_str()) {
            Some((text, start)) => Ok(text.starts_with(start).into()),
            None => fail("startswith() requires string inputs"),
        },
        "endswith" => |input, end| match input.as_str().zip(end.as_str()) {
            Some((text, end)) => Ok(text.ends_with(end).into()),
            None => fail("endswith() requires string inputs"),
        },
        "ltrimstr" => |input, start| Ok(strip(input, &start, |text, start| text.strip_prefix(start))),
        "rtrimstr" => |input, end| Ok(strip(input, &end, |text, end| text.strip_suffix(end))),
        "trim" => |input| Ok(string(&input, "trim")?.trim().into()),
        "ltrim" => |input| Ok(string(&input, "trim")?.trim_start().into()),
        "rtrim" => |input| Ok(string(&input, "trim")?.trim_end().into()),
        "ascii_downcase" => |input| Ok(string(&input, "explode")?.to_ascii_lowercase().into()),
        "ascii_upcase" => |input| Ok(string(&input, "explode")?.to_ascii_uppercase().into()),
        "explode" => |input| Ok(string(&input, "explode")?.chars().map(|letter| Value::from(letter as usize)).collect()),
        "implode" => |input| implode(&input),
        "split" => |input, separator| match input.as_str().zip(separator.as_str()) {
            Some((text, separator)) => Ok(arithmetic::split(text, separator)),
            None => fail("split input and separator must be strings"),
        },
        "join" => |input, separator| join(input, &separator),
        "_string_indices" => |input, wanted| Ok(indices(&input.text(), &wanted.text())),
    })
}

fn string<'a>(value: &'a Value, function: &str) -> Outcome<&'a str> {
    value.as_str().map_or_else(
        || fail(format_args!("{function} input must be a string")),
        Ok,
    )
}

fn strip(input: Value, part: &Value, strip: for<'a> fn(&'a str, &str) -> Option<&'a str>) -> Value {
    input
        .as_str()
        .zip(part.as_str())
        .and_then(|(text, part)| strip(text, part))
        .map(Value::from)
        .unwrap_or(input)
}

fn to_number(input: Value) -> Outcome {
    let parsed = match input.as_str() {
        Some(text) => json::parse_one(text.as_bytes()).or_else(fail)?,
        None => input.clone(),
    };
    if parsed.as_number().is_some() {
        Ok(parsed)
    } else {
        input.refuse("cannot be parsed as a number")
    }
}

fn implode(input: &Value) -> Outcome {
    let Some(codes) = input.as_array() else {
        return fail("implode input must be an array");
    };
    let letter = |code: &Value| match code.as_number() {
        Some(code) => Ok(char::from_u32(code as i64 as u32).unwrap_or(char::REPLACEMENT_CHARACTER)),
        None => code.refuse("can't be imploded, unicode codepoint needs to be numeric"),
    };
    codes
        .iter()
        .map(letter)
        .collect::<Outcome<String>>()
        .map(Value::from)
}

fn join(items: Value, separator: &Value) -> Outcome {
    let pieces = items.children()?.enumerate().flat_map(|(at, item)| {
        let before = if at == 0 {
            "".into()
        } else {
            separator.clone()
        };
        [
            before,
            if let Value::Bool(_) | Value::Number(..) = item {
                item.text().into()
            } else {
                item
            },
        ]
    });
    collections::add([Value::from("")].into_iter().chain(pieces))
}

/// Counts in characters, as slices do. Matches may overlap.
fn indices(text: &str, wanted: &str) -> Value {
    let starts = text
        .char_indices()
        .enumerate()
        .filter(|(_, (at, _))| !wanted.is_empty() && text[*at..].starts_with(wanted));
    starts.map(|(position, _)| position.into()).collect()
}
