//! Taking things off the front of a byte string.

/// White space as C has it, which includes the vertical tab.
#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Takes `prefix`, and tells whether it was there.
pub fn take_prefix(rest: &mut &[u8], prefix: &[u8]) -> bool {
    rest.strip_prefix(prefix)
        .map(|after| *rest = after)
        .is_some()
}

pub fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    rest.split_off(..rest.iter().take_while(|byte| wanted(byte)).count())
        .unwrap_or_default()
}

/// Takes a decimal number. One that is too large to hold saturates.
pub fn take_number(rest: &mut &[u8]) -> Option<u64> {
    let digits = take_while(rest, u8::is_ascii_digit).iter();
    digits
        .map(|digit| u64::from(digit - b'0'))
        .reduce(|sum, digit| sum.saturating_mul(10).saturating_add(digit))
}

/// Takes up to `limit` digits. A number that is too large to hold wraps around.
pub fn take_digits(rest: &mut &[u8], radix: u32, limit: usize) -> Option<u32> {
    let digits = (rest.iter().take(limit)).map_while(|&byte| char::from(byte).to_digit(radix));
    let (count, value) = digits.fold((0, 0u32), |(count, value), digit| {
        (count + 1, value.wrapping_mul(radix).wrapping_add(digit))
    });
    *rest = &rest[count..];
    (count > 0).then_some(value)
}
