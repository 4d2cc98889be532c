//! The line in which `dd` tells how much it copied, and how fast.

use crate::common::size::abbreviate;

/// As in `2048 bytes (2.0 kB, 2.0 KiB) copied, 0.5 s, 4.1 kB/s`.
pub fn transfer_line(bytes: u64, seconds: f64) -> String {
    let amount = match bytes {
        1 => "1 byte".to_owned(),
        ..1000 => format!("{bytes} bytes"),
        1000..1024 => format!("{bytes} bytes ({}B)", rounded(bytes, 1000)),
        _ => format!(
            "{bytes} bytes ({}B, {}iB)",
            rounded(bytes, 1000),
            rounded(bytes, 1024)
        ),
    };
    let speed = match bytes as f64 / seconds {
        speed if !speed.is_finite() => "Infinity ".to_owned(),
        speed if speed < 1000.0 => format!("{:.1} k", speed / 1000.0),
        speed => rounded(speed as u64, 1000),
    };
    format!("{amount} copied, {} s, {speed}B/s", six_digits(seconds))
}

fn rounded(size: u64, base: u64) -> String {
    let (number, prefix) = abbreviate(size, base, divide_to_nearest);
    format!("{number} {prefix}")
}

/// A tie goes to the even number.
fn divide_to_nearest(dividend: u128, divisor: u128) -> u128 {
    let quotient = dividend / divisor;
    quotient + u128::from(2 * (dividend % divisor) + quotient % 2 > divisor)
}

fn six_digits(number: f64) -> String {
    format!("{number:.5e}")
        .parse()
        .unwrap_or(number)
        .to_string()
}
