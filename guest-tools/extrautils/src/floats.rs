//! GNU's `printf` holds a number in 64 binary digits, where uutils keeps the decimal one. That
//! decides ties: 0.35 is a little less in binary, so `%.1f` makes it 0.3.

use std::ffi::OsString;

use num_bigint::BigUint;

const MANTISSA_BITS: u64 = 64;

/// Numbers beyond this power of ten stay as they are.
const MAX_EXPONENT: u32 = 1000;

/// Replaces each value that `format` takes as a float with the exact value that GNU would hold.
pub fn respell_for_printf(format: &[u8], values: &mut [OsString]) {
    let conversions = conversions(format).unwrap_or_default();
    for (value, conversion) in values.iter_mut().zip(conversions.iter().cycle()) {
        if b"aAeEfFgG".contains(conversion)
            && let Some(exact) = value.to_str().and_then(as_long_double)
        {
            *value = exact.into();
        }
    }
}

/// A letter, or `*`, for each value that one pass takes. `None` if the values go by number.
fn conversions(format: &[u8]) -> Option<Vec<u8>> {
    let mut conversions = Vec::new();
    let mut rest = format.iter().copied();
    while let Some(byte) = rest.next() {
        match byte {
            b'\\' => _ = rest.next(),
            b'%' => loop {
                match rest.next()? {
                    b'$' => return None,
                    b'%' => break,
                    b'*' => conversions.push(b'*'),
                    part if b"-+ #'.0123456789hjlLtz".contains(&part) => {}
                    letter => break conversions.push(letter),
                }
            },
            _ => {}
        }
    }
    Some(conversions)
}

/// The nearest x86 `long double` to a decimal number, as a decimal number.
fn as_long_double(text: &str) -> Option<String> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let sign = &text[..text.len() - unsigned.len()];
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = [whole, fraction].concat();
    let exponent = exponent
        .parse::<i32>()
        .ok()?
        .checked_sub(fraction.len() as i32)?;
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) || exponent.unsigned_abs() > MAX_EXPONENT {
        return None;
    }
    let digits = digits
        .parse::<BigUint>()
        .ok()
        .filter(|number| number.bits() > 0)?;
    let power = |base: u8, exponent: i64| BigUint::from(base).pow(exponent.max(0) as u32);
    let (above, below) = (
        digits * power(10, exponent.into()),
        power(10, (-exponent).into()),
    );

    // The number times two to this power has all of the mantissa's bits before the point.
    let mut shift = (MANTISSA_BITS + below.bits()).cast_signed() - above.bits().cast_signed();
    let scaled = |shift: i64| (&above * power(2, shift), &below * power(2, -shift));
    let (mut top, mut bottom) = scaled(shift);
    if (&top / &bottom).bits() > MANTISSA_BITS {
        shift -= 1;
        (top, bottom) = scaled(shift);
    }
    let (mut mantissa, twice_left) = (&top / &bottom, &top % &bottom * 2_u8);
    if twice_left > bottom || (twice_left == bottom && mantissa.bit(0)) {
        mantissa += 1_u8;
    }
    let exact = mantissa * power(5, shift) * power(2, -shift);
    Some(format!("{sign}{exact}e-{}", shift.max(0)))
}
