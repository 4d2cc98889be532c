//! The ways to compare two keys.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ffi::CString;
use std::hash::{BuildHasher, RandomState};
use std::iter::repeat;
use std::sync::LazyLock;

use tapebox_fileutils::common::version::{self, split_digits};

use super::key::{is_blank, skip_blanks};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Text,
    Decimal,
    Float,
    Human,
    Month,
    Random,
    Version,
}

/// Which bytes take part.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Filter {
    #[default]
    All,
    Dictionary,
    Printable,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Order {
    pub kind: Kind,
    pub filter: Filter,
    pub folds_case: bool,
    pub reverse: bool,
}

impl Order {
    /// Applies option letters, and says whether `b`, which concerns a position, was among them.
    pub fn apply(&mut self, letters: &str) -> Result<bool, String> {
        let incompatible = || format!("options '-{letters}' are incompatible");
        for letter in letters.chars() {
            let mut kind = self.kind;
            match letter {
                'b' => {}
                'd' => self.filter = Filter::Dictionary,
                'f' => self.folds_case = true,
                'i' if self.filter == Filter::Dictionary => {}
                'i' => self.filter = Filter::Printable,
                'r' => self.reverse = true,
                'g' => kind = Kind::Float,
                'h' => kind = Kind::Human,
                'M' => kind = Kind::Month,
                'n' => kind = Kind::Decimal,
                'R' => kind = Kind::Random,
                'V' => kind = Kind::Version,
                _ => {
                    return Err(format!(
                        "stray character '{letter}' in a field specification"
                    ));
                }
            }
            if self.kind != Kind::Text && self.kind != kind {
                return Err(incompatible());
            }
            self.kind = kind;
        }
        let is_textual = matches!(self.kind, Kind::Text | Kind::Random | Kind::Version);
        if self.filter != Filter::All && !is_textual {
            return Err(incompatible());
        }
        Ok(letters.contains('b'))
    }

    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let ordering = match self.kind {
            Kind::Text if self.is_verbatim() => a.cmp(b),
            Kind::Text => self.significant(a).cmp(self.significant(b)),
            Kind::Decimal => Decimal::parse(a).compare(&Decimal::parse(b)),
            Kind::Float => compare_floats(a, b),
            Kind::Human => {
                let (a, b) = (Decimal::parse(a), Decimal::parse(b));
                let units = a.unit(self.folds_case).cmp(&b.unit(self.folds_case));
                units.then_with(|| a.compare(&b))
            }
            Kind::Month => month(a).cmp(&month(b)),
            Kind::Random => {
                static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
                let (a, b) = (self.text(a), self.text(b));
                (SEED.hash_one(&a), a).cmp(&(SEED.hash_one(&b), b))
            }
            Kind::Version => version::compare(&self.text(a), &self.text(b)),
        };
        if self.reverse {
            ordering.reverse()
        } else {
            ordering
        }
    }

    /// A number that orders keys as [`Self::compare`] does, wherever two such numbers differ.
    pub fn summarize(&self, key: &[u8]) -> u64 {
        let summary = match self.kind {
            Kind::Text if self.is_verbatim() => first_word(key),
            Kind::Text => {
                let bytes = self.significant(key).chain(repeat(0)).take(8);
                bytes.fold(0, |summary, byte| summary << 8 | u64::from(byte))
            }
            Kind::Decimal => Decimal::parse(key).summarize(),
            // Adding zero turns -0 into 0.
            Kind::Float => match parse_float(key).map(|number| number + 0.0) {
                None => 0,
                Some(number) if number.is_nan() => 1,
                Some(number) if number < 0.0 => !number.to_bits(),
                Some(number) => number.to_bits() | 1 << 63,
            },
            _ => 0,
        };
        if self.reverse { !summary } else { summary }
    }

    /// Whether keys with equal summaries are ordered by the summaries of their next eight bytes.
    pub fn goes_by_position(&self) -> bool {
        self.kind == Kind::Text && self.filter == Filter::All
    }

    fn is_verbatim(&self) -> bool {
        self.filter == Filter::All && !self.folds_case
    }

    fn significant(&self, key: &[u8]) -> impl Iterator<Item = u8> {
        let kept = key.iter().copied().filter(|&byte| match self.filter {
            Filter::All => true,
            Filter::Dictionary => byte.is_ascii_alphanumeric() || is_blank(byte),
            Filter::Printable => byte.is_ascii_graphic() || byte == b' ',
        });
        kept.map(|byte| {
            if self.folds_case {
                byte.to_ascii_uppercase()
            } else {
                byte
            }
        })
    }

    fn text<'a>(&self, key: &'a [u8]) -> Cow<'a, [u8]> {
        if self.is_verbatim() {
            key.into()
        } else {
            self.significant(key).collect()
        }
    }
}

/// The first eight bytes as a number, with zeros for those that `key` lacks.
#[inline]
fn first_word(key: &[u8]) -> u64 {
    if let Some(word) = key.first_chunk() {
        return u64::from_be_bytes(*word);
    }
    // Two pieces that may overlap cover any length, without a loop.
    let spare_bits = 8 * (size_of::<u64>() - key.len());
    if let (Some(&start), Some(&end)) = (key.first_chunk(), key.last_chunk()) {
        let [start, end] = [start, end].map(|half| u64::from(u32::from_be_bytes(half)));
        return start << 32 | end << spare_bits;
    }
    let places = key.iter().zip([56, 48, 40]);
    places.fold(0, |word, (&byte, shift)| word | u64::from(byte) << shift)
}

/// The number that a key starts with, as digits, so that any length compares exactly.
struct Decimal<'a> {
    /// -1, 0 or 1.
    sign: i8,
    /// Without leading zeros.
    whole: &'a [u8],
    /// Without trailing zeros.
    fraction: &'a [u8],
    next_byte: Option<u8>,
}

impl<'a> Decimal<'a> {
    fn parse(key: &'a [u8]) -> Self {
        let (sign, text) = match skip_blanks(key) {
            [b'-', text @ ..] => (-1, text),
            text => (1, text),
        };
        let (mut whole, rest) = split_digits(text);
        let (mut fraction, rest) = rest
            .strip_prefix(b".")
            .map_or((&[][..], rest), split_digits);
        while let [b'0', shorter @ ..] = whole {
            whole = shorter;
        }
        while let [shorter @ .., b'0'] = fraction {
            fraction = shorter;
        }
        let sign = if whole.is_empty() && fraction.is_empty() {
            0
        } else {
            sign
        };
        Decimal {
            sign,
            whole,
            fraction,
            next_byte: rest.first().copied(),
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        let magnitude = |number: &Self| (number.whole.len(), number.whole, number.fraction);
        match self.sign.cmp(&other.sign) {
            Ordering::Equal if self.sign < 0 => magnitude(other).cmp(&magnitude(self)),
            Ordering::Equal => magnitude(self).cmp(&magnitude(other)),
            unequal => unequal,
        }
    }

    /// The sign, the count of whole digits and the first fifteen digits.
    fn summarize(&self) -> u64 {
        let digits = self
            .whole
            .iter()
            .chain(self.fraction)
            .chain(repeat(&b'0'))
            .take(15);
        let magnitude = match u8::try_from(self.whole.len()) {
            Ok(length) => digits.fold(length.into(), |sum: i64, digit| {
                sum * 10 + i64::from(digit - b'0')
            }),
            Err(_) => i64::MAX,
        };
        (magnitude * i64::from(self.sign)).cast_unsigned() ^ 1 << 63
    }

    /// The power of the suffix after the number, with the number's sign.
    fn unit(&self, folds_case: bool) -> i8 {
        let suffix = self.next_byte.map(|byte| match byte {
            _ if folds_case || byte == b'k' => byte.to_ascii_uppercase(),
            _ => byte,
        });
        let power = (1..)
            .zip(b"KMGTPEZY")
            .find(|&(_, &unit)| Some(unit) == suffix);
        power.map_or(0, |(power, _)| power * self.sign)
    }
}

/// Text that is no number comes first, then NaN, then the numbers.
fn compare_floats(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |number: Option<f64>| number.map(|number| !number.is_nan());
    let (x, y) = (parse_float(a), parse_float(b));
    let ordering = rank(x).cmp(&rank(y));
    ordering
        .then(x.partial_cmp(&y).unwrap_or(Ordering::Equal))
        .then_with(|| {
            // Above 2^53, different integers share one `f64`.
            if x.is_some_and(|x| x.abs() >= 2f64.powi(53)) {
                exact_integer(a, x).cmp(&exact_integer(b, y))
            } else {
                Ordering::Equal
            }
        })
}

fn exact_integer(key: &[u8], rounded: Option<f64>) -> Option<i128> {
    let word = skip_blanks(key).split(|&byte| is_blank(byte)).next()?;
    let exact = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    exact.or(rounded.map(|number| number as i128))
}

fn parse_float(key: &[u8]) -> Option<f64> {
    let text = CString::new(key.split(|&byte| byte == 0).next()?).ok()?;
    let mut end = std::ptr::null_mut();
    // SAFETY: `text` is a C string, and `end` is a place for one pointer.
    let number = unsafe { libc::strtod(text.as_ptr(), &mut end) };
    (end.cast_const() != text.as_ptr()).then_some(number)
}

fn month(key: &[u8]) -> Option<usize> {
    let name = skip_blanks(key).get(..3)?;
    let mut months = b"janfebmaraprmayjunjulaugsepoctnovdec".chunks(3);
    months.position(|month| month.eq_ignore_ascii_case(name))
}
