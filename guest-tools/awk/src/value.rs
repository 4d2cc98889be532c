//! What a variable holds, and the rules for turning strings and numbers into each other.

use std::borrow::Cow;
use std::rc::Rc;

use crate::array::Array;
use crate::regex::Pattern;
use crate::{format, number};

#[derive(Clone, Default)]
pub enum Value {
    /// Both "" and 0.
    #[default]
    Unset,
    Number(f64),
    String(Rc<[u8]>),
    /// Text from outside the program, which counts as a number if it looks like one.
    Input(Rc<[u8]>),
    /// An integer key from `for (key in array)`: a string, except that it compares with numbers
    /// as a number.
    Index(Rc<[u8]>),
    /// A string with room to grow.
    Buffer(Rc<Vec<u8>>),
    /// `@/pattern/`.
    Regex(Rc<Pattern>),
    Array(Rc<Array>),
}

impl Value {
    pub fn string(bytes: &[u8]) -> Self {
        Self::String(bytes.into())
    }

    pub fn input(bytes: &[u8]) -> Self {
        Self::Input(bytes.into())
    }

    /// The text of anything but a number.
    #[inline]
    pub fn stored_text(&self) -> &[u8] {
        match self {
            Self::String(text) | Self::Input(text) | Self::Index(text) => text,
            Self::Buffer(text) => text,
            Self::Regex(pattern) => &pattern.source,
            Self::Unset | Self::Number(_) | Self::Array(_) => b"",
        }
    }

    /// `number_format` is `CONVFMT` or `OFMT`.
    #[inline]
    pub fn text(&self, number_format: &[u8]) -> Cow<'_, [u8]> {
        if let Self::Number(number) = self {
            let mut text = Vec::new();
            format::push_number(&mut text, *number, number_format);
            return text.into();
        }
        self.stored_text().into()
    }

    #[inline]
    pub fn push_to(&self, out: &mut Vec<u8>, number_format: &[u8]) {
        match self {
            Self::Number(number) => format::push_number(out, *number, number_format),
            _ => out.extend_from_slice(self.stored_text()),
        }
    }

    pub fn into_text(self, number_format: &[u8]) -> Rc<[u8]> {
        match self {
            Self::String(text) | Self::Input(text) | Self::Index(text) => text,
            _ => self.text(number_format).into(),
        }
    }

    #[inline]
    pub fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            _ => number::leading(self.stored_text()),
        }
    }

    /// The number, if the value compares as one with another that does.
    #[inline]
    pub fn comparable(&self) -> Option<f64> {
        match self {
            Self::Index(_) => Some(self.number()),
            _ => self.numeric(),
        }
    }

    /// The number, if the value counts as one.
    #[inline]
    pub fn numeric(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Unset => Some(0.0),
            Self::Input(text) => number::whole(text),
            _ => None,
        }
    }

    #[inline]
    pub fn is_true(&self) -> bool {
        self.numeric()
            .map_or_else(|| !self.stored_text().is_empty(), |number| number != 0.0)
    }

    #[inline]
    pub fn as_array(&self) -> Option<&Rc<Array>> {
        match self {
            Self::Array(array) if array.is_used() => Some(array),
            _ => None,
        }
    }

    /// The array, which an unset value becomes. None for a scalar.
    #[inline]
    pub fn make_array(&mut self) -> Option<Rc<Array>> {
        if let Self::Unset = self {
            *self = Self::Array(Rc::default());
        }
        let Self::Array(array) = self else {
            return None;
        };
        array.mark_used();
        Some(array.clone())
    }

    /// A copy to pass to a function. An unset value shares an unused array with its copy, since
    /// the function may yet fill it.
    pub fn share(&mut self) -> Self {
        if let Self::Unset = self {
            *self = Self::Array(Rc::default());
        }
        self.clone()
    }

    /// A copy of a scalar. None for an array.
    #[inline]
    pub fn scalar(&self) -> Option<Self> {
        match self {
            Self::Array(array) => (!array.is_used()).then_some(Self::Unset),
            _ => Some(self.clone()),
        }
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}
