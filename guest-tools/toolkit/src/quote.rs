//! GNU's quoting styles, for names in listings and in messages.

use crate::escape_byte;

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Literal,
    Shell,
    ShellAlways,
    ShellEscape,
    ShellEscapeAlways,
    C,
    CMaybe,
    Escape,
    Locale,
    /// Differs from `Locale` only in locales without curved quotes.
    CLocale,
}

/// A file name within a sentence: `cannot access 'name'`.
pub fn quote_name(name: &str) -> String {
    Quoting::ShellEscapeAlways.apply(name, "")
}

/// A file name before a colon: `name: reason`.
pub fn quote_label(name: &str) -> String {
    Quoting::ShellEscape.apply(name, ":")
}

/// Any other word of the user's: `invalid mode ‘word’`.
pub fn quote_value(value: &str) -> String {
    quote(value.as_bytes())
}

/// The same for a word that need not be UTF-8.
pub fn quote(bytes: &[u8]) -> String {
    let mut quoted = String::from('‘');
    for chunk in bytes.utf8_chunks() {
        quoted += &backslashed(chunk.valid(), "’");
        quoted.extend(chunk.invalid().iter().copied().map(escape_byte));
    }
    quoted + "’"
}

impl Quoting {
    /// Whether the style puts quotes around some names and not others.
    pub fn quotes_on_demand(self) -> bool {
        matches!(
            self,
            Quoting::Shell | Quoting::ShellEscape | Quoting::CMaybe
        )
    }

    /// Quotes `text`, taking the characters of `reserved` for special too.
    pub fn apply(self, text: &str, reserved: &str) -> String {
        let plain = |c: char| is_printable(c) && !reserved.contains(c);
        match self {
            Quoting::Literal => text.to_owned(),
            Quoting::Shell if is_shell_word(text) && !text.contains(|c| reserved.contains(c)) => {
                text.to_owned()
            }
            Quoting::ShellEscape if is_shell_word(text) && text.chars().all(plain) => {
                text.to_owned()
            }
            Quoting::CMaybe if text.chars().all(|c| plain(c) && c != '"') => text.to_owned(),
            Quoting::Shell | Quoting::ShellAlways => shell_quoted(text, false),
            Quoting::ShellEscape | Quoting::ShellEscapeAlways => shell_quoted(text, true),
            Quoting::CMaybe => format!("\"{}\"", backslashed(text, "\"")),
            Quoting::C => format!("\"{}\"", backslashed(text, &format!("\"{reserved}"))),
            Quoting::Escape => backslashed(text, reserved),
            Quoting::Locale | Quoting::CLocale => {
                format!("‘{}’", backslashed(text, &format!("’{reserved}")))
            }
        }
    }
}

pub fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
}

const SHELL_SYNTAX: &str = "!\"$&()*;<=>?[\\^`|";

fn is_shell_word(text: &str) -> bool {
    !matches!(text, "" | "{" | "}")
        && !text.starts_with(['#', '~'])
        && !text.contains(|c| SHELL_SYNTAX.contains(c) || " '\t\n\r".contains(c))
}

/// Whether `text` reads better as `"it's"` than as `'it'\''s'`.
fn suits_double_quotes(text: &str) -> bool {
    let harmless = |(index, c)| match c {
        '#' | '~' => index == 0,
        '{' | '}' => false,
        _ => is_printable(c) && !SHELL_SYNTAX.contains(c),
    };
    text.contains('\'') && text.char_indices().all(harmless)
}

fn shell_quoted(text: &str, escape_unprintable: bool) -> String {
    if suits_double_quotes(text) {
        return format!("\"{text}\"");
    }
    let mut quoted = String::from("'");
    let mut in_dollar_quotes = false;
    for c in text.chars() {
        let escaped = escape_unprintable && !is_printable(c);
        match (c, in_dollar_quotes, escaped) {
            ('\'', ..) => quoted.push_str("'\\'"),
            (_, false, true) => quoted.push_str("'$'"),
            (_, true, false) => quoted.push_str("''"),
            _ => {}
        }
        in_dollar_quotes = escaped;
        if escaped {
            push_escape(&mut quoted, c);
        } else {
            quoted.push(c);
        }
    }
    quoted + "'"
}

fn backslashed(text: &str, reserved: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if !is_printable(c) {
            push_escape(&mut escaped, c);
            continue;
        }
        if c == '\\' || reserved.contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn push_escape(text: &mut String, c: char) {
    text.extend(c.encode_utf8(&mut [0; 4]).bytes().map(escape_byte));
}
