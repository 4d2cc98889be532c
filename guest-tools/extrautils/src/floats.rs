//! GNU's `printf` holds a number in 64 binary digits, where uutils keeps the decimal one. That
//! decides ties: 0.35 is a little less in binary, so `%.1f` makes it 0.3.

use std::ffi::OsString;

use tapebox_toolkit::Float;

/// Replaces each value that `format` takes as a float with the exact value that GNU would hold.
pub fn respell_for_printf(format: &[u8], values: &mut [OsString]) {
    let conversions = conversions(format).unwrap_or_default();
    for (value, conversion) in values.iter_mut().zip(conversions.iter().cycle()) {
        if b"aAeEfFgG".contains(conversion)
            && let (number, true) = Float::parse(value.as_encoded_bytes())
            && let Some(exact) = number.exact()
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
