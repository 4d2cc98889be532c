//! The floating point numbers of `printf`. Bash and GNU read them as x86's `long double`, which
//! rounds 1.115 up where a `double` rounds it down, so this works in exact decimals with 64 binary
//! digits.

use crate::take_while;

/// A `long double` cannot hold a power of ten beyond this.
const MOST_EXPONENT: i64 = 4932;

/// The number 0.`digits` times ten to the power `point`. It has no zeros at either end.
#[derive(Clone, Default)]
pub struct Float {
    pub negative: bool,
    /// `inf` or `nan`.
    special: Option<&'static str>,
    digits: Vec<u8>,
    point: i64,
}

impl Float {
    /// Reads as much as is a number, and tells whether that was all.
    pub fn parse(text: &[u8]) -> (Self, bool) {
        let lower = text.trim_ascii_start().to_ascii_lowercase();
        let mut number = Self {
            negative: lower.starts_with(b"-"),
            ..Self::default()
        };
        let mut rest = &lower[usize::from(matches!(lower[..], [b'-' | b'+', ..]))..];
        let hexadecimal = rest
            .strip_prefix(b"0x")
            .and_then(|digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
        let spelled = hexadecimal.map(|number| number.to_string().into_bytes());
        rest = spelled.as_deref().unwrap_or(rest);
        if matches!(rest, b"inf" | b"infinity" | b"nan") {
            number.special = Some(if rest == b"nan" { "nan" } else { "inf" });
            return (number, true);
        }
        let whole = take_while(&mut rest, u8::is_ascii_digit);
        let mut fraction: &[u8] = &[];
        if let Some(after) = rest.strip_prefix(b".") {
            rest = after;
            fraction = take_while(&mut rest, u8::is_ascii_digit);
        }
        number.digits = whole
            .iter()
            .chain(fraction)
            .map(|digit| digit - b'0')
            .collect();
        if number.digits.is_empty() {
            return (Self::default(), false);
        }
        let exponent = rest
            .strip_prefix(b"e")
            .and_then(|digits| str::from_utf8(digits).ok()?.parse::<i64>().ok());
        number.point = exponent
            .unwrap_or(0)
            .saturating_add(whole.len() as i64)
            .max(i32::MIN.into());
        number.trim();
        match number.point {
            point if point > MOST_EXPONENT => number.special = Some("inf"),
            point if point < -MOST_EXPONENT => number.round(-1),
            _ => number.round_to_binary(),
        }
        (number, rest.is_empty() || exponent.is_some())
    }

    fn trim(&mut self) {
        while self.digits.pop_if(|digit| *digit == 0).is_some() {}
        let zeros = self.digits.iter().take_while(|&&digit| digit == 0).count();
        self.digits.drain(..zeros);
        self.point = if self.digits.is_empty() {
            1
        } else {
            self.point - zeros as i64
        };
    }

    /// Multiplies by two to the power `exponent`. Halving is multiplying by five and moving the point.
    fn scale(&mut self, mut exponent: i64) {
        while exponent != 0 {
            let step = exponent.clamp(-20, 20);
            let factor = if step > 0 {
                1 << step
            } else {
                5u64.pow(step.unsigned_abs() as u32)
            };
            let mut carry = 0;
            for digit in self.digits.iter_mut().rev() {
                carry += u64::from(*digit) * factor;
                (*digit, carry) = ((carry % 10) as u8, carry / 10);
            }
            let overflow = carry.to_string();
            self.digits
                .splice(..0, overflow.bytes().map(|digit| digit - b'0'));
            self.point += overflow.len() as i64 + step.min(0);
            self.trim();
            exponent -= step;
        }
    }

    fn round_to_binary(&mut self) {
        if self.digits.is_empty() {
            return;
        }
        // Start below 2^63, and double until the whole part has 64 bits.
        let mut exponent = 62 - (self.point as f64 * std::f64::consts::LOG2_10).ceil() as i64;
        self.scale(exponent);
        while (0..self.point).fold(0u128, |whole, index| {
            whole * 10 + u128::from(self.digit(index))
        }) < 1 << 63
        {
            self.scale(1);
            exponent += 1;
        }
        self.round(self.point);
        self.scale(-exponent);
    }

    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.digits.get(index))
            .copied()
            .unwrap_or(0)
    }

    /// Keeps `count` digits. A tie goes to the even neighbour.
    fn round(&mut self, count: i64) {
        let beyond_half = self.digits.len() as i64 > count + 1 || self.digit(count - 1) % 2 == 1;
        let up = self.digit(count) > 5 || self.digit(count) == 5 && beyond_half;
        self.digits.truncate(usize::try_from(count).unwrap_or(0));
        if up {
            while self.digits.pop_if(|digit| *digit == 9).is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => (self.digits, self.point) = (vec![1], self.point + 1),
            }
        }
        self.trim();
    }

    /// Every digit of a finite number other than zero, in a form that any parser reads.
    pub fn exact(&self) -> Option<String> {
        let sign = if self.negative { "-" } else { "" };
        let digits: String = (self.digits.iter())
            .map(|digit| char::from(b'0' + digit))
            .collect();
        let exponent = self.point - digits.len() as i64;
        (self.special.is_none() && !digits.is_empty()).then(|| format!("{sign}{digits}e{exponent}"))
    }

    /// The magnitude as `%f`, `%e` or `%g` shows it.
    pub fn format(&self, letter: u8, precision: usize, alternate: bool) -> Vec<u8> {
        if let Some(special) = self.special {
            return special.into();
        }
        let mut number = self.clone();
        let mut places = precision as i64;
        number.round(match letter {
            b'f' => self.point + places,
            b'e' => places + 1,
            _ => places.max(1),
        });
        let exponent = number.point - 1;
        let scientific =
            letter == b'e' || letter == b'g' && !(-4..places.max(1)).contains(&exponent);
        let point = if scientific { 1 } else { number.point };
        if letter == b'g' {
            places = (if alternate {
                places.max(1)
            } else {
                number.digits.len() as i64
            } - point)
                .max(0);
        }
        let mut text: Vec<u8> = (point.min(1) - 1..point)
            .map(|index| b'0' + number.digit(index))
            .collect();
        text.extend((places > 0 || alternate).then_some(b'.'));
        text.extend((point..point + places).map(|index| b'0' + number.digit(index)));
        if scientific {
            text.extend(format!("e{exponent:+03}").bytes());
        }
        text
    }
}
