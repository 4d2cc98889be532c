//! A recursive-descent parser over bytes. It hands out one complete command at a time and reads no
//! further, since that command may define an alias, turn on `extglob`, or read the input itself.

mod assignments;
mod commands;
mod compound;
mod conditions;
mod depth;
mod parameters;
mod redirects;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use assignments::{parse_array, parse_reference, parse_subscript};
pub use commands::KEYWORDS;
pub use conditions::{is_binary_test, is_unary_test};
pub use words::{Quoting, parse_text, parse_word};

use crate::ast::{Command, Document};
use crate::descriptors::File;
use crate::text::{Bytes, show};

pub type Aliases = Rc<BTreeMap<Bytes, Bytes>>;
type Parsed<T> = Result<T, Box<SyntaxError>>;

pub struct SyntaxError {
    pub message: String,
    pub line: u32,
    /// The offending line, for the errors that quote it.
    pub text: Option<String>,
}

/// The shell's settings that bear on parsing.
#[derive(Clone, Default)]
pub struct Dialect {
    pub extglob: bool,
    pub aliases: Option<Aliases>,
}

pub struct Parser {
    pub dialect: Dialect,
    /// Each with its line.
    pub warnings: Vec<(u32, String)>,
    text: Bytes,
    at: usize,
    /// Where more lines come from.
    stream: Option<Rc<File>>,
    /// A position, and the line that it is on.
    counted: (usize, u32),
    command_start: usize,
    open_documents: Vec<Rc<Document>>,
    /// The aliases being expanded, and where the text of each ends.
    expanding: Vec<(Bytes, usize)>,
    /// Where an alias that ends in a blank ended: the next word may be an alias too.
    alias_continues: Option<usize>,
    substitution_depth: u32,
    /// Positions of `((` that turned out to open subshells, so that no text is tried twice.
    not_arithmetic: BTreeSet<usize>,
    effort: depth::Effort,
}

fn is_metacharacter(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'\n' | b'|' | b'&' | b';' | b'(' | b')' | b'<' | b'>'
    )
}

impl Parser {
    pub fn new(text: Bytes, first_line: u32) -> Self {
        Self {
            dialect: Dialect::default(),
            warnings: Vec::new(),
            text,
            at: 0,
            stream: None,
            counted: (0, first_line),
            command_start: 0,
            open_documents: Vec::new(),
            expanding: Vec::new(),
            alias_continues: None,
            substitution_depth: 0,
            not_arithmetic: BTreeSet::new(),
            effort: depth::Effort::default(),
        }
    }

    /// Takes further lines from `file`.
    pub fn read_from(&mut self, file: Option<Rc<File>>) {
        self.stream = file;
    }

    /// The commands up to the end of a line, or nothing at the end of the input.
    pub fn next_command(&mut self) -> Parsed<Option<Command>> {
        self.command_start = self.at;
        self.effort = depth::Effort::default();
        self.skip_newlines();
        if self.peek().is_none() {
            return Ok(None);
        }
        let command = self.whole_line();
        self.check_effort()?;
        command.map(Some)
    }

    fn whole_line(&mut self) -> Parsed<Command> {
        let command = self.list(false)?;
        if !self.newline() && self.peek().is_some() {
            return Err(self.unexpected());
        }
        self.read_documents();
        Ok(command)
    }

    /// The text that the last `next_command` went through.
    pub fn consumed(&self) -> &[u8] {
        &self.text[self.command_start..self.at]
    }

    pub fn is_finished(&self) -> bool {
        self.stream.is_none() && self.rest().trim_ascii_start().is_empty()
    }

    fn rest(&self) -> &[u8] {
        &self.text[self.at..]
    }

    fn since(&self, start: usize) -> Bytes {
        self.text[start..self.at].to_vec()
    }

    fn peek_raw(&mut self) -> Option<u8> {
        if self.at == self.text.len() {
            let line = self
                .stream
                .as_ref()?
                .read_until(b'\n', usize::MAX)
                .unwrap_or_default();
            if line.is_empty() {
                self.stream = None;
            }
            self.text.extend(line.iter().filter(|&&byte| byte != 0));
        }
        self.text.get(self.at).copied()
    }

    /// The next byte, after any line continuations.
    fn peek(&mut self) -> Option<u8> {
        while self.peek_raw()? == b'\\' && self.ahead(1) == Some(b'\n') {
            self.at += 2;
        }
        self.peek_raw()
    }

    fn ahead(&self, distance: usize) -> Option<u8> {
        self.text.get(self.at + distance).copied()
    }

    fn next_raw(&mut self) -> Option<u8> {
        self.peek_raw().inspect(|_| self.at += 1)
    }

    fn eat(&mut self, expected: &str) -> bool {
        self.peek();
        let start = self.at;
        for byte in expected.bytes() {
            if self.peek() != Some(byte) {
                self.at = start;
                return false;
            }
            self.at += 1;
        }
        true
    }

    /// Skips blanks and a comment.
    fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t')) {
            self.at += 1;
        }
        if self.peek() == Some(b'#') {
            self.at += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
        }
    }

    fn newline(&mut self) -> bool {
        self.skip_blanks();
        let found = self.eat("\n");
        if found {
            self.read_documents();
        }
        found
    }

    fn skip_newlines(&mut self) {
        while self.newline() {}
    }

    fn operator(&mut self, operator: &str) -> bool {
        self.skip_blanks();
        self.eat(operator)
    }

    /// The text up to the next metacharacter, to compare with operators and aliases.
    fn peek_token(&mut self) -> &[u8] {
        self.skip_blanks();
        let rest = self.rest();
        let token = &rest[..rest
            .iter()
            .take_while(|&&byte| !is_metacharacter(byte))
            .count()];
        match &rest[token.len()..] {
            [b'\n', b' ' | b'\t', ..] => token.strip_suffix(b"\\").unwrap_or(token),
            _ => token,
        }
    }

    fn at_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        let start = self.at;
        let found = self.eat(keyword) && self.peek().is_none_or(is_metacharacter);
        self.at = start;
        found
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.keyword(keyword) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    fn expect_operator(&mut self, operator: &str) -> Parsed<()> {
        if self.operator(operator) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    /// Replaces the next word with its alias, again and again.
    fn expand_aliases(&mut self) -> bool {
        let Some(aliases) = self.dialect.aliases.clone() else {
            return false;
        };
        let mut expanded = false;
        while let Some((name, value)) = aliases.get_key_value(self.peek_token()) {
            let at = self.at;
            self.expanding.retain(|(_, end)| *end > at);
            if self.expanding.iter().any(|(active, _)| active == name) {
                break;
            }
            self.line();
            self.text.splice(at..at + name.len(), value.iter().copied());
            let ends = self.expanding.iter_mut().map(|(_, end)| end);
            for end in ends
                .chain(&mut self.alias_continues)
                .filter(|end| **end > at)
            {
                *end = (*end + value.len()).saturating_sub(name.len());
            }
            self.expanding.push((name.clone(), at + value.len()));
            if matches!(value.last(), Some(b' ' | b'\t')) {
                self.alias_continues = Some(at + value.len());
            }
            expanded = true;
        }
        expanded
    }

    fn line(&mut self) -> u32 {
        let (from, line) = self.counted;
        let between = &self.text[from.min(self.at)..from.max(self.at)];
        let newlines = between.iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.counted = (
            self.at,
            if self.at >= from {
                line + newlines
            } else {
                line - newlines
            },
        );
        self.counted.1
    }

    fn error(&mut self, message: String) -> Box<SyntaxError> {
        Box::new(SyntaxError {
            message,
            line: self.line(),
            text: None,
        })
    }

    /// The input ended inside something that opened at `start`.
    fn unclosed(&mut self, closer: char, start: usize) -> Box<SyntaxError> {
        self.rewind(start);
        self.error(format!(
            "unexpected EOF while looking for matching `{closer}'"
        ))
    }

    fn describe_token(&mut self) -> String {
        const OPERATORS: [&str; 14] = [
            ";;&", ";;", ";&", "&&", "||", "|&", "<<<", "<<", ">>", "<&", ">&", "&>", "<>", ">|",
        ];
        self.skip_blanks();
        let start = self.at;
        if let Some(operator) = OPERATORS
            .iter()
            .find(|text| self.rest().starts_with(text.as_bytes()))
        {
            return (*operator).into();
        }
        let token = match self.peek() {
            None | Some(b'\n') => "newline".into(),
            Some(byte) if is_metacharacter(byte) => char::from(byte).into(),
            Some(_) => self
                .word()
                .map(|word| show(&word.source).into())
                .unwrap_or_default(),
        };
        self.rewind(start);
        token
    }

    fn unexpected(&mut self) -> Box<SyntaxError> {
        self.skip_blanks();
        if self.peek().is_some() {
            return self.unexpected_token();
        }
        let mut error = self.error(match self.substitution_depth {
            0 => "syntax error: unexpected end of file".into(),
            _ => "unexpected EOF while looking for matching `)'".into(),
        });
        error.line += u32::from(!self.text.ends_with(b"\n"));
        error
    }

    fn unexpected_token(&mut self) -> Box<SyntaxError> {
        let token = self.describe_token();
        let mut error = self.error(format!("syntax error near unexpected token `{token}'"));
        let start = memchr::memrchr(b'\n', &self.text[..self.at]).map_or(0, |at| at + 1);
        let line = self.text[start..].split(|&byte| byte == b'\n').next();
        error.text = line.map(|line| show(line).into());
        error
    }
}
