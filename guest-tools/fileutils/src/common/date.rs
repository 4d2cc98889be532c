//! Dates in words, as `date -d`, `touch -d` and `find -newermt` take them.

/// The parser takes BST for Bangladesh, lets CET follow summer time, and so on.
const OFFSETS: &[(&str, &str)] = &[
    ("ADT", "-0300"),
    ("AST", "-0400"),
    ("BST", "+0100"),
    ("CET", "+0100"),
    ("EET", "+0200"),
    ("GST", "+1000"),
    ("MET", "+0100"),
    ("SST", "-1200"),
    ("WEST", "+0100"),
    ("WET", "+0000"),
];

const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";
const MONTHS: &str = "january february march april may june july august september october \
                      november december";
const ORDINALS: &str = "last this next first third fourth fifth sixth seventh eighth ninth tenth \
                        eleventh twelfth";

/// Rewrites what the `parse_datetime` crate would read otherwise than GNU.
pub fn respell(date: &str) -> String {
    let has_day = date.split(' ').any(names_day);
    let mut words: Vec<String> = Vec::new();
    for word in date.split(' ') {
        // Beside a day of the calendar, GNU ignores a weekday. The crate would move on to it.
        if has_day && abbreviates(word, WEEKDAYS) {
            words.pop_if(|last| {
                ORDINALS
                    .split(' ')
                    .any(|name| name.eq_ignore_ascii_case(last))
            });
            continue;
        }
        let zone = (OFFSETS.iter()).find(|(name, _)| name.eq_ignore_ascii_case(word));
        words.push(zone.map_or(word.to_owned(), |(_, offset)| format!("UTC{offset}")));
    }
    words.join(" ")
}

/// Whether the word is a month's name, or holds a date such as `2024-05-15`, `5/15` or `20240515`.
fn names_day(word: &str) -> bool {
    let after_digits = word.trim_start_matches(|c: char| c.is_ascii_digit());
    match word.len() - after_digits.len() {
        0 => abbreviates(word, MONTHS),
        digits => after_digits.starts_with(['-', '/']) || digits > 4 && after_digits.is_empty(),
    }
}

/// Whether the word is three or more letters of one of `names`, with any punctuation after it.
fn abbreviates(word: &str, names: &str) -> bool {
    let word = word.trim_end_matches([',', '.']).to_ascii_lowercase();
    word.len() >= 3 && names.split(' ').any(|name| name.starts_with(&word))
}
