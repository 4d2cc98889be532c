//! The names by which a user picks a quoting style.

use std::env;

use tapebox_toolkit::{Quoting, quote_value, warn};

use super::options::choose;

pub const QUOTING_NAMES: &[(&str, Quoting)] = &[
    ("literal", Quoting::Literal),
    ("shell", Quoting::Shell),
    ("shell-always", Quoting::ShellAlways),
    ("shell-escape", Quoting::ShellEscape),
    ("shell-escape-always", Quoting::ShellEscapeAlways),
    ("c", Quoting::C),
    ("c-maybe", Quoting::CMaybe),
    ("escape", Quoting::Escape),
    ("locale", Quoting::Locale),
    ("clocale", Quoting::CLocale),
];

pub fn quoting_from_environment() -> Option<Quoting> {
    let word = env::var("QUOTING_STYLE").ok()?;
    let style = choose("", &word, QUOTING_NAMES).ok();
    if style.is_none() {
        let word = quote_value(&word);
        warn(format!(
            "ignoring invalid value of environment variable QUOTING_STYLE: {word}"
        ));
    }
    style
}

pub fn quoting_name(quoting: Quoting) -> &'static str {
    let entry = QUOTING_NAMES.iter().find(|(_, style)| *style == quoting);
    entry.map_or("", |(name, _)| name)
}
