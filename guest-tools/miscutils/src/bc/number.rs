//! Decimal numbers, with bc's rules for how many digits a result keeps. The rest are cut off.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

/// The most digits that a power or `scale` may ask for.
pub const MAX_DIGITS: u32 = 10_000_000;

/// `digits` times ten to the power of minus `scale`.
#[derive(Clone, Default)]
pub struct Number {
    digits: BigInt,
    scale: u32,
}

fn ten_to(power: u32) -> BigInt {
    BigInt::from(10).pow(power)
}

impl From<u32> for Number {
    fn from(value: u32) -> Self {
        Self {
            digits: value.into(),
            scale: 0,
        }
    }
}

impl Number {
    /// A digit that is too large counts as the base's largest, unless it stands alone.
    pub fn parse(written: &str, base: u32) -> Self {
        let (whole, fraction) = written.split_once('.').unwrap_or((written, ""));
        let largest = if whole.trim_start_matches('0').len() == 1 && fraction.is_empty() {
            35
        } else {
            base - 1
        };
        let values = whole
            .chars()
            .chain(fraction.chars())
            .filter_map(|digit| digit.to_digit(36));
        let digits = values.fold(BigInt::zero(), |value, digit| {
            value * base + digit.min(largest)
        });
        let scale = fraction.len() as u32;
        if base == 10 {
            return Self { digits, scale };
        }
        Self {
            digits: digits * ten_to(scale) / BigInt::from(base).pow(scale),
            scale,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_zero()
    }

    pub fn scale(&self) -> u32 {
        self.scale
    }

    pub fn length(&self) -> u32 {
        (self.digits.magnitude().to_string().len() as u32).max(self.scale)
    }

    /// The whole part, or the nearest value that fits.
    pub fn whole(&self) -> i64 {
        self.digits_at(0)
            .to_i64()
            .unwrap_or(if self.digits.is_negative() {
                i64::MIN
            } else {
                i64::MAX
            })
    }

    fn digits_at(&self, scale: u32) -> BigInt {
        match scale.cmp(&self.scale) {
            Ordering::Equal => self.digits.clone(),
            Ordering::Greater => &self.digits * ten_to(scale - self.scale),
            Ordering::Less => &self.digits / ten_to(self.scale - scale),
        }
    }

    fn cut(self, most: u32) -> Self {
        if self.scale <= most {
            self
        } else {
            Self {
                digits: self.digits_at(most),
                scale: most,
            }
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let scale = self.scale.max(other.scale);
        self.digits_at(scale).cmp(&other.digits_at(scale))
    }

    pub fn negate(self) -> Self {
        Self {
            digits: -self.digits,
            ..self
        }
    }

    pub fn add(&self, other: &Self) -> Self {
        let scale = self.scale.max(other.scale);
        Self {
            digits: self.digits_at(scale) + other.digits_at(scale),
            scale,
        }
    }

    pub fn multiply(&self, other: &Self, scale: u32) -> Self {
        let exact = Self {
            digits: &self.digits * &other.digits,
            scale: self.scale + other.scale,
        };
        exact.cut(scale.max(self.scale).max(other.scale))
    }

    /// None if `other` is zero.
    pub fn divide(&self, other: &Self, scale: u32) -> Option<Self> {
        (!other.is_zero()).then(|| Self {
            digits: self.digits_at(scale + other.scale) / &other.digits,
            scale,
        })
    }

    /// None if `other` is zero.
    pub fn remainder(&self, other: &Self, scale: u32) -> Option<Self> {
        Some(
            self.add(
                &self
                    .divide(other, scale)?
                    .multiply(other, u32::MAX)
                    .negate(),
            ),
        )
    }

    pub fn power(&self, exponent: i64, scale: u32) -> Result<Self, &'static str> {
        let digits_each =
            (self.digits.bits().saturating_sub(1) as f64 / 3.0).max(self.scale.into());
        let count = (u32::try_from(exponent.unsigned_abs()).ok())
            .filter(|&count| digits_each * f64::from(count) <= MAX_DIGITS.into())
            .ok_or("exponent too large in raise")?;
        let exact = Self {
            digits: self.digits.pow(count),
            scale: self.scale * count,
        };
        if exponent < 0 {
            return Self::from(1).divide(&exact, scale).ok_or("Divide by zero");
        }
        Ok(exact.cut(scale.max(self.scale)))
    }

    /// None for a negative number.
    pub fn square_root(&self, scale: u32) -> Option<Self> {
        if let Some(exact) = [0, 1]
            .map(Self::from)
            .into_iter()
            .find(|exact| self.compare(exact).is_eq())
        {
            return Some(exact);
        }
        let scale = scale.max(self.scale);
        (!self.digits.is_negative()).then(|| Self {
            digits: self.digits_at(2 * scale).sqrt(),
            scale,
        })
    }

    /// Above base 16, each digit is a decimal number after a space.
    pub fn format(&self, base: u32) -> String {
        if self.is_zero() {
            return "0".into();
        }
        let unit = ten_to(self.scale);
        let (mut whole, mut fraction) = (self.digits.abs() / &unit, self.digits.abs() % &unit);
        let width = (base - 1).to_string().len();
        let show = |digit: BigInt| {
            if base <= 16 {
                format!("{digit:X}")
            } else {
                format!(" {digit:0width$}")
            }
        };
        let mut parts = Vec::new();
        if base <= 16 && !whole.is_zero() {
            parts.push(std::mem::take(&mut whole).to_str_radix(base).to_uppercase());
        }
        while !whole.is_zero() {
            parts.push(show(&whole % base));
            whole /= base;
        }
        parts.extend(self.digits.is_negative().then(|| "-".into()));
        parts.reverse();
        let mut decimals = String::new();
        if base == 10 && self.scale > 0 {
            decimals = (fraction + unit).to_string().split_off(1);
        } else {
            let mut weight = BigInt::from(1);
            while weight < unit {
                (weight, fraction) = (weight * base, fraction * base);
                decimals += &show(&fraction / &unit);
                fraction %= &unit;
            }
        }
        parts.concat() + if self.scale > 0 { "." } else { "" } + decimals.trim_start()
    }
}
