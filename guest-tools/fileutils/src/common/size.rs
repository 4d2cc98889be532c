//! Reading and writing numbers with units, such as `4K` and `1.5M`.

use std::env;

use tapebox_toolkit::Failure;

use super::console::Result;

const PREFIXES: &str = "KMGTPEZY";

#[derive(Clone, Copy, PartialEq)]
pub enum SizeError {
    Invalid,
    Suffix,
    TooLarge,
}

impl SizeError {
    pub fn in_option(self, option: &str, text: &str) -> Failure {
        Failure::new(match self {
            SizeError::Invalid => format!("invalid {option} argument '{text}'"),
            SizeError::Suffix => format!("invalid suffix in {option} argument '{text}'"),
            SizeError::TooLarge => format!("{option} argument '{text}' too large"),
        })
    }
}

/// Splits `text` into the number that it starts with, if any, and the rest.
pub fn split_number(text: &str, radix: u32) -> (Option<u128>, &str) {
    let unsigned = text.trim_ascii_start();
    let unsigned = unsigned.strip_prefix('+').unwrap_or(unsigned);
    match unsigned
        .find(|c: char| !c.is_digit(radix))
        .unwrap_or(unsigned.len())
    {
        0 => (None, text),
        end => {
            let number = u128::from_str_radix(&unsigned[..end], radix).unwrap_or(u128::MAX);
            (Some(number), &unsigned[end..])
        }
    }
}

/// Like [`split_number`], where `0x` starts a hexadecimal number and `0` an octal one.
fn split_c_number(text: &str) -> (Option<u128>, &str) {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) if digits.starts_with(|c: char| c.is_ascii_hexdigit()) => {
            split_number(digits, 16)
        }
        _ => split_number(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

/// A count without a unit. One that is too large becomes `usize::MAX`.
pub fn parse_count(text: &str) -> Option<usize> {
    match split_c_number(text) {
        (Some(count), "") => Some(count.try_into().unwrap_or(usize::MAX)),
        _ => None,
    }
}

/// The factor that a unit such as `K`, `kB` or `MiB` stands for. Only the letters of `lower_case`
/// may stand for their capitals.
pub fn unit_factor(unit: &str, lower_case: &str) -> Option<u128> {
    let mut letters = unit.chars();
    let Some(letter) = letters.next() else {
        return Some(1);
    };
    let prefix = if lower_case.contains(letter) {
        letter.to_ascii_uppercase()
    } else {
        letter
    };
    let base: u128 = match letters.as_str() {
        "" | "iB" => 1024,
        "B" | "D" => 1000,
        _ => return None,
    };
    Some(base.pow(PREFIXES.find(prefix)? as u32 + 1))
}

/// A number, a unit, or both. `lower_case` is as for [`unit_factor`].
pub fn parse_size(text: &str, lower_case: &str) -> std::result::Result<u64, SizeError> {
    let (number, unit) = split_c_number(text);
    match (number, unit_factor(unit, lower_case)) {
        (Some(_), None) => Err(SizeError::Suffix),
        (_, Some(factor)) if !text.is_empty() => {
            let size = number.unwrap_or(1).saturating_mul(factor);
            size.try_into().map_err(|_| SizeError::TooLarge)
        }
        _ => Err(SizeError::Invalid),
    }
}

/// The unit in which sizes are shown.
#[derive(Clone)]
pub enum Scale {
    /// Whichever power of `base` suits each size.
    Human {
        base: u64,
    },
    Fixed {
        bytes: u64,
        suffix: String,
    },
}

impl Scale {
    pub const fn of(bytes: u64) -> Scale {
        Scale::Fixed {
            bytes,
            suffix: String::new(),
        }
    }

    /// Reads the value of `--block-size`.
    pub fn parse(text: &str) -> Result<Scale> {
        Scale::read(text).map_err(|error| error.in_option("--block-size", text))
    }

    /// The scale that the first of `variables` that is set names.
    pub fn from_environment(variables: &[&str]) -> Option<Scale> {
        let text = variables.iter().find_map(|name| env::var(name).ok())?;
        Some(Scale::read(&text).unwrap_or_else(|_| Scale::standard()))
    }

    /// The scale of disk usage where nothing names one.
    pub fn standard() -> Scale {
        Scale::of(if env::var_os("POSIXLY_CORRECT").is_some() {
            512
        } else {
            1024
        })
    }

    fn read(text: &str) -> std::result::Result<Scale, SizeError> {
        // The apostrophe asks for thousands separators, of which this locale has none.
        let text = text.strip_prefix('\'').unwrap_or(text);
        for (name, base) in [("human-readable", 1024), ("si", 1000)] {
            if !text.is_empty() && name.starts_with(text) {
                return Ok(Scale::Human { base });
            }
        }
        let bytes = parse_size(text, "kmgt")?;
        if bytes == 0 {
            return Err(SizeError::Invalid);
        }
        if text.contains(|c: char| c.is_ascii_digit()) {
            return Ok(Scale::of(bytes));
        }
        // A unit on its own is shown after each size.
        let suffix = match text {
            "kB" | "KB" => "kB".to_owned(),
            _ => text[..1].to_uppercase() + text[1..].trim_end_matches('D'),
        };
        Ok(Scale::Fixed { bytes, suffix })
    }

    /// Writes `size`, rounded up.
    pub fn format(&self, size: u64) -> String {
        match self {
            Scale::Fixed { bytes, suffix } => format!("{}{suffix}", size.div_ceil(*bytes)),
            Scale::Human { base } => {
                let (number, prefix) = abbreviate(size, *base, u128::div_ceil);
                number + prefix
            }
        }
    }
}

/// Writes `size` in the largest fitting power of `base`, with one decimal below ten, and returns
/// that with the power's prefix. `divide` does the rounding.
pub fn abbreviate(size: u64, base: u64, divide: fn(u128, u128) -> u128) -> (String, &'static str) {
    let power = size.max(1).ilog(base) as usize;
    if power == 0 {
        return (size.to_string(), "");
    }
    let unit = u128::from(base).pow(power as u32);
    let prefix = |power: usize| match (power, base) {
        (1, 1000) => "k",
        _ => &PREFIXES[power - 1..power],
    };
    match (
        divide(u128::from(size) * 10, unit),
        divide(size.into(), unit),
    ) {
        (tenths @ ..100, _) => (format!("{}.{}", tenths / 10, tenths % 10), prefix(power)),
        (_, whole) if whole == base.into() => ("1.0".to_owned(), prefix(power + 1)),
        (_, whole) => (whole.to_string(), prefix(power)),
    }
}
