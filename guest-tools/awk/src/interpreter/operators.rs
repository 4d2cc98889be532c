//! What the operators do with numbers.

use std::cmp::Ordering;

use crate::ast::{Comparison, Operator};

impl Comparison {
    /// `order` is None when a NaN takes part.
    #[inline(always)]
    pub(super) fn holds(self, order: Option<Ordering>) -> bool {
        let Some(order) = order else {
            return matches!(self, Self::NotEqual);
        };
        match self {
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::GreaterOrEqual => order.is_ge(),
            Self::Greater => order.is_gt(),
        }
    }
}

impl Operator {
    /// None for a division by zero.
    #[inline(always)]
    pub(super) fn apply(self, left: f64, right: f64) -> Option<f64> {
        Some(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide | Self::Remainder if right == 0.0 => return None,
            Self::Divide => left / right,
            Self::Remainder => remainder(left, right),
            Self::Power => power(left, right),
        })
    }
}

fn remainder(left: f64, right: f64) -> f64 {
    let (dividend, divisor) = (left as i64, right as i64);
    // Far faster than wasm's fmod, which is written in software.
    if dividend as f64 == left && divisor as f64 == right && (0..i64::MAX).contains(&dividend) {
        return (dividend % divisor) as f64;
    }
    left % right
}

/// gawk takes whole powers by squaring, which rounds differently from `pow`.
fn power(base: f64, exponent: f64) -> f64 {
    let whole = exponent as i32;
    if f64::from(whole) == exponent {
        base.powi(whole)
    } else {
        base.powf(exponent)
    }
}
