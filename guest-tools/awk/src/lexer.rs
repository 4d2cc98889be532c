//! Cuts a program into tokens. Only the parser knows where a `/` starts a regex, so it asks for them.

use std::cell::RefCell;

use tapebox_toolkit::{take_escaped_byte, unescape_letter};

use crate::number;

#[derive(Clone, PartialEq)]
pub enum Token<'a> {
    Number(f64),
    /// What stands between the quotes, with its escapes.
    String(&'a [u8]),
    Name(&'a str),
    /// A keyword, an operator or a newline.
    Symbol(&'static str),
    Invalid(String),
    End,
}

const KEYWORDS: &[&str] = &[
    "BEGIN",
    "BEGINFILE",
    "END",
    "ENDFILE",
    "break",
    "case",
    "continue",
    "default",
    "delete",
    "do",
    "else",
    "exit",
    "for",
    "func",
    "function",
    "getline",
    "if",
    "in",
    "next",
    "nextfile",
    "print",
    "printf",
    "return",
    "switch",
    "while",
];

/// Longer operators come before their prefixes.
const OPERATORS: &[&str] = &[
    "**=", "**", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", ">>", "!~", "&&",
    "||", "|&", "++", "--", "\n", "{", "}", "(", ")", "[", "]", ";", ",", "+", "-", "*", "/", "%",
    "^", "!", ">", "<", "|", "?", ":", "~", "$", "=", "@",
];

#[derive(Clone)]
pub struct Lexer<'a> {
    pub text: &'a [u8],
    pub token: Token<'a>,
    /// Where the token starts, and on which line.
    pub start: usize,
    pub line: u32,
    end: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut lexer = Self {
            text,
            token: Token::End,
            start: 0,
            line: 1,
            end: 0,
        };
        lexer.advance();
        lexer
    }

    pub fn advance(&mut self) {
        self.skip_blanks();
        let passed = &self.text[self.start..self.end];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.start = self.end;
        let (token, length) = scan(&self.text[self.start..]);
        self.token = token;
        self.end += length;
    }

    /// Whether `(` follows the token with no space between, as in a call.
    pub fn touches_parenthesis(&self) -> bool {
        self.text.get(self.end) == Some(&b'(')
    }

    /// Reads a regex in place of the present token, which starts with `/`.
    pub fn regex(&mut self) -> Option<Vec<u8>> {
        let mut pattern = Vec::new();
        let mut at = self.start + 1;
        let mut in_brackets = false;
        loop {
            let rest = &self.text[at..];
            let length = match rest {
                [] | [b'\n', ..] => return None,
                [b'/', ..] if !in_brackets => break,
                [b'\\', b'\n', ..] => {
                    at += 2;
                    continue;
                }
                [b'\\', _, ..] => 2,
                [b'[', b':', name @ ..] if in_brackets => {
                    let letters = name
                        .iter()
                        .take_while(|byte| byte.is_ascii_alphabetic())
                        .count();
                    if name[letters..].starts_with(b":]") {
                        letters + 4
                    } else {
                        1
                    }
                }
                [b'[', inside @ ..] if !in_brackets => {
                    in_brackets = true;
                    match inside {
                        [b'^', b']', ..] => 3,
                        [b']', ..] => 2,
                        _ => 1,
                    }
                }
                [byte, ..] => {
                    in_brackets &= *byte != b']';
                    1
                }
            };
            pattern.extend_from_slice(&rest[..length]);
            at += length;
        }
        self.end = at + 1;
        self.advance();
        Some(pattern)
    }

    fn skip_blanks(&mut self) {
        loop {
            self.end += match &self.text[self.end..] {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                rest @ [b'#', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                _ => return,
            };
        }
    }
}

fn scan(text: &[u8]) -> (Token<'_>, usize) {
    match text {
        [] => (Token::End, 0),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let (number, length) = number::literal_prefix(text);
            (Token::Number(number), length)
        }
        [b'"', ..] => scan_string(text),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let name = name_prefix(text);
            let keyword = KEYWORDS.iter().find(|keyword| **keyword == name);
            (
                keyword.map_or(Token::Name(name), |keyword| Token::Symbol(keyword)),
                name.len(),
            )
        }
        [b'\\', ..] => (
            Token::Invalid("backslash not last character on line".into()),
            1,
        ),
        [first, ..] => match OPERATORS
            .iter()
            .find(|operator| text.starts_with(operator.as_bytes()))
        {
            Some(operator) => (Token::Symbol(operator), operator.len()),
            None => {
                let shown = char::from(*first);
                (
                    Token::Invalid(format!("invalid char '{shown}' in expression")),
                    1,
                )
            }
        },
    }
}

fn scan_string(text: &[u8]) -> (Token<'_>, usize) {
    let mut at = 1;
    loop {
        match text.get(at) {
            Some(b'"') => return (Token::String(&text[1..at]), at + 1),
            Some(b'\\') => at += 2,
            Some(b'\n') | None => return (Token::Invalid("unterminated string".into()), 1),
            Some(_) => at += 1,
        }
    }
}

/// The name that `text` starts with, which may be empty or have a namespace.
pub fn name_prefix(text: &[u8]) -> &str {
    let word = |text: &[u8]| match text {
        [b'0'..=b'9', ..] => 0,
        _ => text
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .count(),
    };
    let mut length = word(text);
    if let Some(second @ 1..) = text[length..].strip_prefix(b"::").map(word) {
        length += 2 + second;
    }
    str::from_utf8(&text[..length]).unwrap_or_default()
}

pub fn is_keyword(name: &str) -> bool {
    KEYWORDS.contains(&name)
}

/// The byte that `text`, which follows a backslash, stands for, and the length of the escape.
fn escape(text: &[u8]) -> Option<(u8, usize)> {
    let mut rest = text;
    let byte = match rest.split_off_first()? {
        b'0'..=b'7' => {
            rest = text;
            take_escaped_byte(&mut rest, 8, 3)
        }
        b'x' => take_escaped_byte(&mut rest, 16, 2),
        b'"' => Some(b'"'),
        &letter => unescape_letter(letter),
    };
    Some((byte?, text.len() - rest.len()))
}

/// Replaces a string's escapes. `warn` hears of each unknown one, once in a run.
pub fn unescape(mut text: &[u8], warn: impl Fn(&str)) -> Vec<u8> {
    thread_local!(static REPORTED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        text = match text {
            [] => return bytes,
            [b'\\', b'\n', rest @ ..] => rest,
            [b'\\', rest @ ..] if !rest.is_empty() => {
                let (byte, length) = escape(rest).unwrap_or_else(|| {
                    let plain = rest[0];
                    if !REPORTED.with_borrow(|seen| seen.contains(&plain)) {
                        REPORTED.with_borrow_mut(|seen| seen.push(plain));
                        let shown = char::from(plain);
                        warn(&format!(
                            "escape sequence `\\{shown}' treated as plain `{shown}'"
                        ));
                    }
                    (plain, 1)
                });
                bytes.push(byte);
                &rest[length..]
            }
            [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
        };
    }
}
