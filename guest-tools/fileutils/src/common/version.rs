//! The order of `sort -V` and `ls -v`. uucore's is not transitive, and takes `a1.b` for `a01.c`.

use std::cmp::Ordering;

pub fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |name: &[u8]| match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    };
    (rank(a).cmp(&rank(b)))
        .then_with(|| compare_runs(stem(a), stem(b)))
        .then_with(|| compare_runs(a, b))
}

/// `name` without endings such as `.tar.gz`.
fn stem(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = name.iter().rposition(|&byte| byte == b'.')
        && let [first, ..] = name[dot + 1..]
        && !first.is_ascii_digit()
        && name[dot + 1..]
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'~')
    {
        name = &name[..dot];
    }
    name
}

/// Compares by turns a run of text and a run of digits.
fn compare_runs(mut a: &[u8], mut b: &[u8]) -> Ordering {
    while !a.is_empty() || !b.is_empty() {
        let ordering = match (weight(a), weight(b)) {
            (0, 0) => take_number(&mut a).cmp(&take_number(&mut b)),
            (x, y) if x == y => {
                (a, b) = (&a[1..], &b[1..]);
                Ordering::Equal
            }
            (x, y) => x.cmp(&y),
        };
        if ordering.is_ne() {
            return ordering;
        }
    }
    Ordering::Equal
}

/// The place of the first byte: `~`, then the end of the text (0), letters, and all else.
fn weight(text: &[u8]) -> i32 {
    match text.first() {
        Some(b'~') => -1,
        None | Some(b'0'..=b'9') => 0,
        Some(&letter) if letter.is_ascii_alphabetic() => letter.into(),
        Some(&other) => 256 + i32::from(other),
    }
}

/// Takes the leading digits off `text`, in a form that compares as their value does.
fn take_number<'a>(text: &mut &'a [u8]) -> (usize, &'a [u8]) {
    let zeros = text.iter().take_while(|&&byte| byte == b'0').count();
    let (digits, rest) = split_digits(&text[zeros..]);
    *text = rest;
    (digits.len(), digits)
}

pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}
