//! The TOML types that stand for a flag's text.

use std::fmt;
use std::time::Duration;

use clap::{Arg, ArgAction};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{run_options, values};

/// For `deserialize_with`: bytes, or a string such as `"64M"`.
pub fn size<'de, D: Deserializer<'de>>(value: D) -> Result<Option<u64>, D::Error> {
    let text = Values::Quantity.deserialize(value)?.concat();
    values::size(&text).map(Some).map_err(de::Error::custom)
}

/// For `deserialize_with`: seconds, a string such as `"500ms"`, or 0 for no limit.
pub fn duration<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Duration>, D::Error> {
    let text = Values::Quantity.deserialize(value)?.concat();
    (run_options::time_limit(&text).map(Some)).map_err(de::Error::custom)
}

/// What a flag's values may look like in a file. Each is taken as text.
#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Text,
    Quantity,
    List,
    Variables,
    /// Not a fraction, since `1.10` would become `1.1`.
    Variable,
}

impl Values {
    pub fn of(flag: &Arg) -> Self {
        let placeholder = flag.get_value_names().and_then(<[_]>::first);
        match (placeholder.map(|name| name.as_str()), flag.get_action()) {
            (Some("NAME=VALUE"), _) => Self::Variables,
            (_, ArgAction::Append) => Self::List,
            (Some("N" | "SECONDS" | "SIZE"), _) => Self::Quantity,
            _ => Self::Text,
        }
    }

    fn allow<E: de::Error>(self, allowed: &[Self]) -> Result<(), E> {
        match allowed.contains(&self) {
            true => Ok(()),
            false => Err(E::invalid_type(de::Unexpected::Other("value"), &self)),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Values {
    type Value = Vec<String>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<String>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Values {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Text | Self::Variable => "a string",
            Self::Quantity => "a number or a string",
            Self::List => "a string or a list of strings",
            Self::Variables => "a table, or a list of \"NAME=VALUE\"",
        })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<String>, E> {
        Ok(vec![text.to_owned()])
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Vec<String>, E> {
        (self.allow(&[Self::Quantity, Self::Variable])).map(|()| vec![number.to_string()])
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Vec<String>, E> {
        (self.allow(&[Self::Quantity])).map(|()| vec![number.to_string()])
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<Vec<String>, E> {
        (self.allow(&[Self::Variable])).map(|()| vec![truth.to_string()])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<String>, A::Error> {
        self.allow::<A::Error>(&[Self::List, Self::Variables])?;
        let mut values = Vec::new();
        while let Some(value) = list.next_element_seed(Self::Text)? {
            values.extend(value);
        }
        Ok(values)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Vec<String>, A::Error> {
        self.allow::<A::Error>(&[Self::Variables])?;
        let mut values = Vec::new();
        while let Some(name) = table.next_key::<String>()? {
            if name.contains('=') {
                return Err(de::Error::custom("a variable's name cannot contain ="));
            }
            let value = table.next_value_seed(Self::Variable)?.concat();
            values.push(format!("{name}={value}"));
        }
        Ok(values)
    }
}
