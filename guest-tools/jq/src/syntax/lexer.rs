//! Cuts a program into tokens. The parser reads the insides of strings itself.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Name,
    /// `.name`
    Field,
    /// `$name`
    Variable,
    /// `@name`
    Format,
    Number,
    /// A keyword, an operator, a bracket or an opening quote.
    Symbol,
    Invalid,
    End,
}

const KEYWORDS: &[&str] = &[
    "and", "as", "break", "catch", "def", "elif", "else", "end", "foreach", "if", "import",
    "include", "label", "module", "or", "reduce", "then", "try",
];

/// Longer operators come before their prefixes.
const OPERATORS: &[&str] = &[
    "//=", "//", "|=", "+=", "-=", "*=", "/=", "%=", "==", "!=", "<=", ">=", "..", ".", "|", ",",
    "=", "<", ">", "+", "-", "*", "/", "%", "?", ":", ";", "(", ")", "[", "]", "{", "}", "\"",
];

/// Returns the first token's kind and text, and what follows it.
pub fn scan(mut text: &'static str) -> (Kind, &'static str, &'static str) {
    text = text.trim_ascii_start();
    while text.starts_with('#') {
        text = text[text.find('\n').unwrap_or(text.len())..].trim_ascii_start();
    }
    let (kind, length) = match text.as_bytes() {
        [] => (Kind::End, 0),
        bytes @ ([b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) => {
            (Kind::Number, number_length(bytes))
        }
        [b'.', rest @ ..] if name_length(rest) > 0 => (Kind::Field, 1 + name_length(rest)),
        [b'$', rest @ ..] if name_length(rest) > 0 => (Kind::Variable, 1 + name_length(rest)),
        [b'@', rest @ ..] if name_length(rest) > 0 => (Kind::Format, 1 + name_length(rest)),
        bytes => match name_length(bytes) {
            0 => match OPERATORS
                .iter()
                .find(|operator| text.starts_with(**operator))
            {
                Some(operator) => (Kind::Symbol, operator.len()),
                None => (Kind::Invalid, text.ceil_char_boundary(1)),
            },
            length if KEYWORDS.contains(&&text[..length]) => (Kind::Symbol, length),
            length => (Kind::Name, length),
        },
    };
    (kind, &text[..length], &text[length..])
}

pub fn name_length(text: &[u8]) -> usize {
    match text {
        [b'0'..=b'9', ..] => 0,
        _ => text
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .count(),
    }
}

fn number_length(text: &[u8]) -> usize {
    let after_digits = |start: usize| {
        start
            + text[start..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count()
    };
    let mut end = after_digits(0);
    if text.get(end) == Some(&b'.') {
        end = after_digits(end + 1);
    }
    match text[end..] {
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => after_digits(end + 2),
        [b'e' | b'E', b'0'..=b'9', ..] => after_digits(end + 1),
        _ => end,
    }
}
