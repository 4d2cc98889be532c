//! Zone abbreviations in `date -d` to which uutils gives another offset than GNU.
//!
//! It takes BST for Bangladesh, and lets CET follow summer time.

use std::ffi::OsString;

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

/// Replaces each of those abbreviations in the date with its offset.
pub fn respell_for_date(args: &mut [OsString]) {
    let matches = uu_date::uu_app()
        .try_get_matches_from(&*args)
        .unwrap_or_default();
    let Ok(Some(mut dates)) = matches.try_get_raw("date") else {
        return;
    };
    let Some(date) = dates.next_back().and_then(|date| date.to_str()) else {
        return;
    };
    let words = date.split(' ').map(|word| {
        let zone = OFFSETS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word));
        zone.map_or(word.to_owned(), |(_, offset)| format!("UTC{offset}"))
    });
    let respelled = words.collect::<Vec<_>>().join(" ");
    super::replace_value(args, date, &respelled);
}
