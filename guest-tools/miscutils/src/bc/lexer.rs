//! Tokens, read a line at a time so that each line is answered before the next is needed.

use std::io::{self, BufRead};

#[derive(Clone, PartialEq)]
pub enum Token {
    Number(String),
    Name(String),
    Text(Vec<u8>),
    /// An operator, a keyword or a newline.
    Symbol(&'static str),
    Illegal(String),
    End,
}

/// The longer ones first.
const OPERATORS: [&str; 33] = [
    "++", "--", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "&&", "||", "+", "-",
    "*", "/", "%", "^", "=", "<", ">", "!", "(", ")", "[", "]", "{", "}", ",", ";", "\n",
];

const KEYWORDS: [&str; 13] = [
    "auto", "break", "continue", "define", "else", "for", "halt", "if", "print", "quit", "return",
    "void", "while",
];

pub struct Lexer<'a> {
    input: &'a mut dyn BufRead,
    text: Vec<u8>,
    position: usize,
    /// One more than the newlines passed.
    pub line: usize,
    /// What ended the input, if not its end.
    pub error: Option<io::Error>,
}

impl<'a> Lexer<'a> {
    pub fn new(input: &'a mut dyn BufRead) -> Self {
        Self {
            input,
            text: Vec::new(),
            position: 0,
            line: 1,
            error: None,
        }
    }

    /// The rest of the line, which is empty only at the end of the input.
    fn rest(&mut self) -> &[u8] {
        if self.position == self.text.len() && self.error.is_none() {
            self.text.clear();
            self.position = 0;
            self.error = self.input.read_until(b'\n', &mut self.text).err();
        }
        &self.text[self.position..]
    }

    fn skip(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected.as_bytes());
        if found {
            self.position += expected.len();
            self.line += usize::from(expected.ends_with('\n'));
        }
        found
    }

    fn take_if(&mut self, test: impl FnOnce(u8) -> bool) -> Option<u8> {
        let byte = self.rest().first().copied().filter(|&byte| test(byte))?;
        self.position += 1;
        self.line += usize::from(byte == b'\n');
        Some(byte)
    }

    fn take_through(&mut self, end: &str) -> Option<Vec<u8>> {
        let mut taken = Vec::new();
        while !self.skip(end) {
            taken.push(self.take_if(|_| true)?);
        }
        Some(taken)
    }

    pub fn token(&mut self) -> Token {
        loop {
            if self.skip("/*") {
                if self.take_through("*/").is_none() {
                    return Token::Illegal("EOF encountered in a comment".into());
                }
            } else if self.skip("#") {
                while self.take_if(|byte| byte != b'\n').is_some() {}
            } else if !(self.skip(" ") || self.skip("\t") || self.skip("\\\n")) {
                break;
            }
        }
        match self.rest().first().copied() {
            None => Token::End,
            Some(b'0'..=b'9' | b'A'..=b'Z' | b'.') => self.number(),
            Some(b'a'..=b'z') => {
                let letters = std::iter::from_fn(|| {
                    self.take_if(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
                });
                let name: String = letters.map(char::from).collect();
                KEYWORDS
                    .into_iter()
                    .find(|&keyword| keyword == name)
                    .map_or(Token::Name(name), Token::Symbol)
            }
            Some(b'"') => {
                self.position += 1;
                self.take_through("\"")
                    .map_or_else(|| Token::Illegal("unterminated string".into()), Token::Text)
            }
            Some(byte) => OPERATORS
                .into_iter()
                .find(|operator| self.skip(operator))
                .map(Token::Symbol)
                .unwrap_or_else(|| {
                    self.position += 1;
                    Token::Illegal(format!("illegal character: {}", byte.escape_ascii()))
                }),
        }
    }

    fn number(&mut self) -> Token {
        let mut digits = String::new();
        while let Some(digit) = self.take_if(|byte| {
            matches!(byte, b'0'..=b'9' | b'A'..=b'Z') || (byte == b'.' && !digits.contains('.'))
        }) {
            digits.push(digit.into());
            self.skip("\\\n");
        }
        if digits == "." {
            Token::Name("last".into())
        } else {
            Token::Number(digits)
        }
    }
}
