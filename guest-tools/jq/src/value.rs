//! JSON values, and how jq orders and describes them.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::rc::Rc;

use crate::items::Items;
use crate::json::{self, Style};
use crate::object::Object;
use crate::stack::descend;

pub type Error = jaq_core::Error<Value>;
pub type Outcome<T = Value> = Result<T, Error>;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// An integer too long for an `f64` keeps its digits until it is calculated with.
    Number(f64, Option<Rc<String>>),
    String(Rc<str>),
    Array(Rc<Items>),
    Object(Rc<Object>),
}

pub fn fail<T>(message: impl Display) -> Outcome<T> {
    Err(Error::new(message.to_string().into()))
}

impl Value {
    pub fn object<K: Into<Rc<str>>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        let mut object = Object::default();
        object.extend(entries);
        Self::Object(object.into())
    }

    pub fn parse_number(text: &str) -> Option<Self> {
        const FIRST_INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        let number: f64 = text.parse().ok()?;
        let digits = text.strip_prefix('-').unwrap_or(text);
        let is_long = number.abs() >= FIRST_INEXACT
            && !digits.starts_with('0')
            && digits.bytes().all(|byte| byte.is_ascii_digit());
        Some(Self::Number(number, is_long.then(|| Rc::new(text.into()))))
    }

    pub fn is_true(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number, _) => Some(*number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        match self {
            Self::Array(items) => Some(items),
            _ => None,
        }
    }

    /// A string as it is, and anything else as JSON.
    pub fn text(&self) -> Rc<str> {
        match self {
            Self::String(text) => text.clone(),
            _ => self.to_string().into(),
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(..) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// `string ("abcdefghij...)`, as messages name a value.
    pub fn described(&self) -> String {
        let json = self.to_string();
        if json.len() < 15 {
            return format!("{} ({json})", self.kind());
        }
        format!(
            "{} ({}...)",
            self.kind(),
            &json[..json.floor_char_boundary(11)]
        )
    }

    /// An error that names the value and then says what is wrong with it.
    pub fn refuse<T>(&self, complaint: &str) -> Outcome<T> {
        fail(format_args!("{} {complaint}", self.described()))
    }

    pub fn refuse_with<T>(&self, other: &Self, complaint: &str) -> Outcome<T> {
        fail(format_args!(
            "{} and {} {complaint}",
            self.described(),
            other.described()
        ))
    }

    pub fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(truth) => 1 + u8::from(*truth),
            Self::Number(..) => 3,
            Self::String(_) => 4,
            Self::Array(_) => 5,
            Self::Object(_) => 6,
        }
    }

    /// The order of `sort`, in which NaN is the least number.
    pub fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(left, Some(digits)), Self::Number(right, Some(others)))
                if left == right =>
            {
                let by_size = (digits.len(), digits).cmp(&(others.len(), others));
                if *left < 0.0 {
                    by_size.reverse()
                } else {
                    by_size
                }
            }
            (Self::Number(left, _), Self::Number(right, _)) => left
                .partial_cmp(right)
                .unwrap_or_else(|| right.is_nan().cmp(&left.is_nan())),
            (Self::String(left), Self::String(right)) => left.cmp(right),
            (Self::Array(left), Self::Array(right)) => {
                first_difference(left.iter().zip(right.iter())).then(left.len().cmp(&right.len()))
            }
            (Self::Object(left), Self::Object(right)) => {
                let (left, right) = (left.sorted_entries(), right.sorted_entries());
                let by_keys = left
                    .iter()
                    .map(|entry| &entry.0)
                    .cmp(right.iter().map(|entry| &entry.0));
                by_keys.then_with(|| {
                    first_difference(
                        left.iter()
                            .zip(&right)
                            .map(|(left, right)| (&left.1, &right.1)),
                    )
                })
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

fn first_difference<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Ordering {
    let mut orders = pairs.map(|(left, right)| left.order(right));
    descend(|| orders.find(|order| order.is_ne())).unwrap_or(Ordering::Equal)
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(number, _), _) if number.is_nan() => false,
            (Self::Array(left), Self::Array(right)) => descend(|| left == right),
            (Self::Object(left), Self::Object(right)) => descend(|| {
                left.entries().len() == right.entries().len()
                    && left
                        .entries()
                        .iter()
                        .all(|(key, value)| right.get(key) == Some(value))
            }),
            _ => self.order(other).is_eq(),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(number, _), Self::Number(..)) if number.is_nan() => Some(Ordering::Less),
            _ => Some(self.order(other)),
        }
    }
}

impl Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        json::write(&mut text, self, &Style::default());
        formatter.write_str(&text)
    }
}

macro_rules! conversions {
    ($($name:ident: $from:ty => $value:expr,)*) => {
        $(impl From<$from> for Value {
            fn from($name: $from) -> Self {
                $value
            }
        })*
    };
}

conversions! {
    truth: bool => Self::Bool(truth),
    number: f64 => Self::Number(number, None),
    number: isize => Self::Number(number as f64, None),
    number: usize => Self::Number(number as f64, None),
    text: &str => Self::String(text.into()),
    text: String => Self::String(text.into()),
    text: Rc<str> => Self::String(text),
    items: Vec<Value> => Self::Array(Items(items).into()),
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}
