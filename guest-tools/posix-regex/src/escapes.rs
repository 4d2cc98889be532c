//! The escapes that sed and awk turn into bytes before they read a pattern. As in the originals,
//! a byte that comes of one may be an operator.

use crate::Dialect;

pub(crate) fn expand(pattern: &[u8], dialect: Dialect) -> Vec<u8> {
    let escape = match dialect {
        Dialect::Sed => sed_escape,
        Dialect::Awk => awk_escape,
        Dialect::Libc | Dialect::Grep => return pattern.to_vec(),
    };
    let mut expanded = Vec::with_capacity(pattern.len());
    let mut rest = pattern;
    while let [byte, after @ ..] = rest {
        let (bytes, used) = match (byte, after) {
            (b'\\', [next, ..]) => match escape(after) {
                Some((value, used)) => (&[value][..], used),
                None => (&[b'\\', *next][..], 1),
            },
            _ => (&[*byte][..], 0),
        };
        expanded.extend(bytes);
        rest = &after[used..];
    }
    expanded
}

/// The byte that sed makes of a backslash and the start of `after`, and how much of `after` it uses.
pub fn sed_escape(after: &[u8]) -> Option<(u8, usize)> {
    match after {
        [b'c', b'\\', b'\\', ..] => Some((0x1c, 3)),
        [b'c', letter, ..] => Some((letter.to_ascii_uppercase() ^ 0x40, 2)),
        [b'd', ..] => number(after, 1, 10, 3),
        [b'o', ..] => number(after, 1, 8, 3),
        _ => common_escape(after),
    }
}

fn awk_escape(after: &[u8]) -> Option<(u8, usize)> {
    match after {
        [b'b', ..] => Some((8, 1)),
        [b'0'..=b'7', ..] => number(after, 0, 8, 3),
        _ => common_escape(after),
    }
}

fn common_escape(after: &[u8]) -> Option<(u8, usize)> {
    let byte = match after.first()? {
        b'a' => 7,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 11,
        b'x' => return number(after, 1, 16, 2),
        _ => return None,
    };
    Some((byte, 1))
}

fn number(bytes: &[u8], skip: usize, radix: u32, most: usize) -> Option<(u8, usize)> {
    let digits = bytes[skip..]
        .iter()
        .take(most)
        .map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, count) = digits.fold((0, 0), |(value, count), digit| {
        (value * radix + digit, count + 1)
    });
    (count > 0).then_some((value as u8, skip + count))
}
