//! What `+`, `-`, `*`, `/` and `%` do with each kind of value.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};
use std::rc::Rc;

use crate::object::Object;
use crate::stack::descend;
use crate::value::{Outcome, Value, fail};

const LONGEST_STRING: usize = 1 << 30;

impl Add for Value {
    type Output = Outcome;

    fn add(self, other: Self) -> Outcome {
        Ok(match (self, other) {
            (Self::Null, value) | (value, Self::Null) => value,
            (Self::Number(left, _), Self::Number(right, _)) => (left + right).into(),
            (Self::String(left), Self::String(right)) => [left, right].concat().into(),
            (Self::Array(mut left), Self::Array(right)) => {
                Rc::make_mut(&mut left).extend_from_slice(&right);
                Self::Array(left)
            }
            (Self::Object(mut left), Self::Object(right)) => {
                Rc::make_mut(&mut left).extend(right.entries().iter().cloned());
                Self::Object(left)
            }
            (left, right) => return left.refuse_with(&right, "cannot be added"),
        })
    }
}

impl Sub for Value {
    type Output = Outcome;

    fn sub(self, other: Self) -> Outcome {
        match (&self, &other) {
            (Self::Number(left, _), Self::Number(right, _)) => Ok((left - right).into()),
            (Self::Array(left), Self::Array(right)) => Ok(left
                .iter()
                .filter(|item| !right.contains(item))
                .cloned()
                .collect()),
            _ => self.refuse_with(&other, "cannot be subtracted"),
        }
    }
}

impl Mul for Value {
    type Output = Outcome;

    fn mul(self, other: Self) -> Outcome {
        match (self, other) {
            (Self::Number(left, _), Self::Number(right, _)) => Ok((left * right).into()),
            (Self::String(text), Self::Number(count, _))
            | (Self::Number(count, _), Self::String(text)) => {
                if text.len().saturating_mul(count as usize) > LONGEST_STRING {
                    return fail("Repeat string result too long");
                }
                Ok(if count > 0.0 {
                    text.repeat((count as usize).max(1)).into()
                } else {
                    Self::Null
                })
            }
            (Self::Object(mut left), Self::Object(right)) => {
                merge(Rc::make_mut(&mut left), &right);
                Ok(Self::Object(left))
            }
            (left, right) => left.refuse_with(&right, "cannot be multiplied"),
        }
    }
}

fn merge(into: &mut Object, from: &Object) {
    for (key, value) in from.entries() {
        match (into.entry(key.clone()), value) {
            (Value::Object(into), Value::Object(from)) => {
                descend(|| merge(Rc::make_mut(into), from))
            }
            (entry, _) => *entry = value.clone(),
        }
    }
}

impl Div for Value {
    type Output = Outcome;

    fn div(self, other: Self) -> Outcome {
        match (&self, &other) {
            (Self::Number(..), Self::Number(0.0, _)) => {
                self.refuse_with(&other, "cannot be divided because the divisor is zero")
            }
            (Self::Number(left, _), Self::Number(right, _)) => Ok((left / right).into()),
            (Self::String(text), Self::String(separator)) => Ok(split(text, separator)),
            _ => self.refuse_with(&other, "cannot be divided"),
        }
    }
}

pub fn split(text: &str, separator: &str) -> Value {
    if text.is_empty() || separator.is_empty() {
        return text.split_inclusive(|_| true).map(Value::from).collect();
    }
    text.split(separator).map(Value::from).collect()
}

impl Rem for Value {
    type Output = Outcome;

    fn rem(self, other: Self) -> Outcome {
        match self.as_number().zip(other.as_number()) {
            Some((left, right)) if left.is_nan() || right.is_nan() => Ok(f64::NAN.into()),
            Some((_, right)) if right as i64 == 0 => self.refuse_with(
                &other,
                "cannot be divided (remainder) because the divisor is zero",
            ),
            Some((left, right)) => Ok(((left as i64).wrapping_rem(right as i64) as f64).into()),
            None => self.refuse_with(&other, "cannot be divided (remainder)"),
        }
    }
}

impl Neg for Value {
    type Output = Outcome;

    fn neg(self) -> Outcome {
        self.as_number().map_or_else(
            || self.refuse("cannot be negated"),
            |number| Ok((-number).into()),
        )
    }
}
