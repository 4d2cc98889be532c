//! Variables as `declare -p` and `set` print them.

use super::{ATTRIBUTE_LETTERS, Value, Variable};
use crate::quoting;
use crate::shell::Shell;
use crate::text::Bytes;

pub fn attribute_letters(variable: &Variable) -> Bytes {
    let kind = match variable.value {
        Value::Indexed(_) => Some(b'a'),
        Value::Associative(_) => Some(b'A'),
        _ => None,
    };
    let others = ATTRIBUTE_LETTERS
        .iter()
        .filter(|entry| variable.has(entry.1))
        .map(|entry| entry.0);
    kind.into_iter().chain(others).collect()
}

pub fn key_text(key: &[u8]) -> Bytes {
    if key == b"@" || quoting::if_needed(key) != key {
        quoting::double(key)
    } else {
        key.to_vec()
    }
}

/// `([0]="a" [1]="b")`
fn array_text(value: &Value) -> Bytes {
    let mut text = vec![b'('];
    for (key, element) in value.keys().iter().zip(value.values()) {
        text.extend(
            [
                b"[",
                &key_text(key)[..],
                b"]=",
                &quoting::double(&element),
                b" ",
            ]
            .concat(),
        );
    }
    if matches!(value, Value::Indexed(_)) {
        text.pop_if(|last| *last == b' ');
    }
    text.push(b')');
    text
}

impl Shell {
    /// The `declare` command that would make the variable again, without a newline.
    pub fn declaration(&self, name: &str) -> Option<Bytes> {
        let variable = self.variables.get(name)?;
        let letters = attribute_letters(variable);
        let mut text = [
            &b"declare -"[..],
            if letters.is_empty() {
                b"-"
            } else {
                &letters[..]
            },
            b" ",
            name.as_bytes(),
        ]
        .concat();
        let value = match &*self.value(name) {
            Value::Scalar(scalar) => quoting::double(scalar),
            array if array.is_array() && variable.is_set() => array_text(array),
            _ => return Some(text),
        };
        text.push(b'=');
        text.extend(value);
        Some(text)
    }

    /// `name=value` and a newline, or nothing for a variable without a value.
    pub fn assignment_line(&self, name: &str) -> Bytes {
        let value = match &*self.value(name) {
            Value::Unset => return Vec::new(),
            Value::Scalar(scalar) => quoting::if_needed(scalar),
            array => array_text(array),
        };
        [name.as_bytes(), b"=", &value, b"\n"].concat()
    }
}
