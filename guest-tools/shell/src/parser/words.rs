//! Words, their quotes, and assignments.

use super::{Dialect, Parsed, Parser, is_metacharacter};
use crate::ast::{Arithmetic, Assigned, Assignment, Element, Part, Subscript, Word};
use crate::text::{as_name, leading_name};

/// The rules for quotes and backslashes that hold in some stretch of text.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    Double,
    Document,
    /// The word in `"${name:-word}"`.
    DoubleOperand,
    Arithmetic,
}

/// Where a stretch of text ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Word,
    /// Like a word, but in the value of an assignment, where `~` may follow a colon.
    Value,
    Regex,
    /// At one of these bytes, outside parentheses and brackets.
    Balanced(&'static [u8]),
    At(&'static [u8]),
}

/// The parts of all of `text`. A syntax error is kept for when they are expanded.
pub fn parse_text(text: &[u8], quoting: Quoting, dialect: &Dialect, line: u32) -> Vec<Part> {
    let mut parser = Parser::new(text.to_vec(), line);
    parser.dialect = dialect.clone();
    parser
        .parts(quoting, End::At(b""))
        .unwrap_or_else(|error| vec![Part::Invalid(error.message)])
}

/// Parses the text of one word again.
pub fn parse_word(source: &[u8]) -> Word {
    let mut parser = Parser::new(source.to_vec(), 1);
    parser.dialect.extglob = true;
    parser.word().unwrap_or_else(|error| Word {
        parts: vec![Part::Invalid(error.message)],
        ..Word::default()
    })
}

/// The subscript that `text` starts with, at its `[`, and its length with both brackets.
pub fn parse_subscript(text: &[u8]) -> Option<(Subscript, usize)> {
    let mut parser = Parser::new(text.to_vec(), 1);
    parser
        .subscript()
        .ok()
        .flatten()
        .map(|subscript| (subscript, parser.at))
}

/// `name` or `name[subscript]`, as builtins and namerefs are given them.
pub fn parse_reference(text: &[u8]) -> Option<(&str, Option<Subscript>)> {
    let name = leading_name(text);
    let rest = &text[name.len()..];
    match rest {
        _ if name.is_empty() => None,
        [] => Some((name, None)),
        [b'[', inside @ .., b']'] if !inside.is_empty() => {
            let subscript = match parse_subscript(rest) {
                Some((subscript, length)) if length == rest.len() => subscript,
                Some(_) => return None,
                // A key that was expanded already may hold a lone quote.
                None => Subscript {
                    parts: vec![Part::Quoted(inside.to_vec())],
                    source: inside.to_vec(),
                    ..Subscript::default()
                },
            };
            Some((name, Some(subscript)))
        }
        _ => None,
    }
}

/// The elements in `(...)`.
pub fn parse_array(text: &[u8]) -> Parsed<Vec<Element>> {
    let mut parser = Parser::new(text.to_vec(), 1);
    parser.expect_operator("(")?;
    let elements = parser.elements()?;
    if parser.is_finished() {
        Ok(elements)
    } else {
        Err(parser.unexpected())
    }
}

fn push(parts: &mut Vec<Part>, byte: u8, quoted: bool) {
    match (parts.last_mut(), quoted) {
        (Some(Part::Literal(text)), false) | (Some(Part::Quoted(text)), true) => text.push(byte),
        (_, false) => parts.push(Part::Literal(vec![byte])),
        (_, true) => parts.push(Part::Quoted(vec![byte])),
    }
}

impl Parser {
    pub(super) fn at_word(&mut self) -> bool {
        self.skip_blanks();
        self.peek().is_some_and(|byte| !is_metacharacter(byte)) || self.at_process_substitution()
    }

    fn at_process_substitution(&self) -> bool {
        matches!(self.rest(), [b'<' | b'>', b'(', ..])
    }

    pub(super) fn word(&mut self) -> Parsed<Word> {
        self.word_until(End::Word)
    }

    pub(super) fn regex_word(&mut self) -> Parsed<Word> {
        self.word_until(End::Regex)
    }

    pub(super) fn required_word(&mut self) -> Parsed<Word> {
        if self.at_word() {
            self.word()
        } else {
            Err(self.unexpected_token())
        }
    }

    fn word_until(&mut self, end: End) -> Parsed<Word> {
        let start = self.at;
        let mut braces = Vec::new();
        let parts = self.scan(Quoting::None, end, &mut braces)?;
        if braces.len() < 2 || !braces.iter().any(|&at| self.text[at] == b'{') {
            braces.clear();
        }
        braces.iter_mut().for_each(|at| *at -= start);
        let mut source = self.since(start);
        if let [Part::Literal(text)] = parts.as_slice()
            && braces.is_empty()
            && text.len() != source.len()
        {
            source.clone_from(text);
        }
        Ok(Word {
            parts,
            source,
            braces,
            assignment: None,
        })
    }

    pub(super) fn parts(&mut self, quoting: Quoting, end: End) -> Parsed<Vec<Part>> {
        self.scan(quoting, end, &mut Vec::new())
    }

    fn scan(
        &mut self,
        quoting: Quoting,
        mut end: End,
        braces: &mut Vec<usize>,
    ) -> Parsed<Vec<Part>> {
        self.check_depth()?;
        let start = self.at;
        let unquoted = quoting == Quoting::None;
        let mut parts = Vec::new();
        let mut depth = 0u32;
        let mut tilde_allowed = unquoted && !matches!(end, End::Balanced(_));
        let mut in_apostrophes = false;
        while let Some(byte) = self.peek() {
            let in_word = matches!(end, End::Word | End::Value);
            if in_word && depth == 0 && self.at_process_substitution() {
                self.at += 2;
                parts.push(Part::Process {
                    writes: byte == b'>',
                    body: self.substitution()?,
                });
                continue;
            }
            let opens = match end {
                End::Word | End::Value => {
                    byte == b'(' && (depth > 0 || self.opens_pattern_group(&parts))
                }
                End::Regex => byte == b'(',
                End::Balanced(closers) => {
                    byte == if closers == b"]" { b'[' } else { b'(' }
                        || byte == b'?' && closers == b":}"
                }
                End::At(_) => false,
            };
            let closes = match end {
                End::Balanced(b"]") => byte == b']',
                End::Balanced(b":}") => byte == b')' || byte == b':',
                _ => byte == b')',
            };
            if opens {
                depth += 1;
            } else if depth > 0 && !(byte == b'}' && end == End::Balanced(b":}")) {
                depth -= u32::from(closes);
            } else if match end {
                End::Word | End::Value => is_metacharacter(byte),
                End::Regex => is_metacharacter(byte) && byte != b'|',
                End::Balanced(closers) | End::At(closers) => {
                    closers.contains(&byte) && !in_apostrophes
                }
            } {
                return Ok(parts);
            }
            self.at += 1;
            match byte {
                b'\\' => self.backslash(quoting, &mut parts),
                b'\'' if unquoted => parts.push(Part::Quoted(self.single_quoted(false)?)),
                b'"' if quoting != Quoting::Document => parts.push(self.double_quoted()?),
                b'`' => parts.push(self.backquoted(quoting)?),
                b'$' => match self.dollar(quoting)? {
                    Some(part) => parts.push(part),
                    None => push(&mut parts, byte, !unquoted),
                },
                b'~' if tilde_allowed && let Some(tilde) = self.tilde() => parts.push(tilde),
                _ => {
                    if in_word && matches!(byte, b'{' | b',' | b'}') {
                        braces.push(self.at - 1);
                    }
                    in_apostrophes ^= byte == b'\'' && quoting == Quoting::DoubleOperand;
                    push(
                        &mut parts,
                        byte,
                        !unquoted && quoting != Quoting::DoubleOperand,
                    );
                }
            }
            tilde_allowed = byte == b':' && end == End::Value;
            if byte == b'=' && end == End::Word && as_name(&self.text[start..self.at - 1]).is_some()
            {
                (end, tilde_allowed) = (End::Value, true);
            }
        }
        if depth > 0 && !matches!(end, End::Balanced(_)) {
            return Err(self.unclosed(')', start));
        }
        Ok(parts)
    }

    fn opens_pattern_group(&self, parts: &[Part]) -> bool {
        self.dialect.extglob && !parts.is_empty() && b"?*+@!".contains(&self.text[self.at - 1])
    }

    fn backslash(&mut self, quoting: Quoting, parts: &mut Vec<Part>) {
        let escaped = self.peek_raw().filter(|&byte| match quoting {
            Quoting::None => true,
            Quoting::Document => b"$`\\".contains(&byte),
            Quoting::Double | Quoting::Arithmetic => b"$`\\\"".contains(&byte),
            Quoting::DoubleOperand => b"$`\\\"}".contains(&byte),
        });
        self.at += usize::from(escaped.is_some());
        push(parts, escaped.unwrap_or(b'\\'), true);
        if escaped.is_none() && quoting == Quoting::DoubleOperand && self.eat("'") {
            push(parts, b'\'', true);
        }
    }

    fn tilde(&mut self) -> Option<Part> {
        let is_end = |byte: u8| is_metacharacter(byte) || b"/:}".contains(&byte);
        let length = self
            .rest()
            .iter()
            .take_while(|&&byte| !is_end(byte))
            .count();
        let name = self.rest()[..length].to_vec();
        if !name
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-_.".contains(byte))
        {
            return None;
        }
        self.at += length;
        Some(Part::Tilde(name))
    }

    /// The text up to the closing apostrophe, undecoded.
    pub(super) fn single_quoted(&mut self, escapes: bool) -> Parsed<Vec<u8>> {
        let start = self.at;
        loop {
            match self.next_raw() {
                None => return Err(self.unclosed('\'', start)),
                Some(b'\'') => return Ok(self.text[start..self.at - 1].to_vec()),
                Some(b'\\') if escapes => drop(self.next_raw()),
                Some(_) => {}
            }
        }
    }

    pub(super) fn double_quoted(&mut self) -> Parsed<Part> {
        let start = self.at;
        let mut parts = self.parts(Quoting::Double, End::At(b"\""))?;
        if !self.eat("\"") {
            return Err(self.unclosed('"', start));
        }
        Ok(match parts.as_slice() {
            [] => Part::Quoted(Vec::new()),
            [Part::Quoted(_)] => parts.remove(0),
            _ => Part::DoubleQuoted(parts),
        })
    }

    fn backquoted(&mut self, quoting: Quoting) -> Parsed<Part> {
        let start = self.at;
        let mut text = Vec::new();
        loop {
            let byte = self.peek().ok_or_else(|| self.unclosed('`', start))?;
            self.at += 1;
            match (byte, self.ahead(0)) {
                (b'`', _) => return Ok(Part::Backquoted(text)),
                (b'\\', Some(b'$' | b'`' | b'\\')) => text.extend(self.next_raw()),
                (b'\\', Some(b'"')) if quoting == Quoting::Double => text.extend(self.next_raw()),
                _ => text.push(byte),
            }
        }
    }

    pub(super) fn arithmetic(&mut self, closers: &'static [u8]) -> Parsed<Arithmetic> {
        let start = self.at;
        let parts = self.parts(Quoting::Arithmetic, End::Balanced(closers))?;
        Ok(Arithmetic {
            parts,
            source: self.since(start),
            ..Arithmetic::default()
        })
    }

    /// `[subscript]`, if that is what follows.
    pub(super) fn subscript(&mut self) -> Parsed<Option<Subscript>> {
        if !self.eat("[") {
            return Ok(None);
        }
        let start = self.at;
        let parts = self.parts(Quoting::None, End::Balanced(b"]"))?;
        let source = self.since(start);
        if !self.eat("]") {
            return Err(self.unclosed(']', start));
        }
        Ok(Some(Subscript {
            parts,
            source,
            ..Subscript::default()
        }))
    }

    /// An assignment, if one starts here. One that is `leading` may have blanks in its subscript.
    pub(super) fn assignment(&mut self, leading: bool) -> Parsed<Option<Assignment>> {
        let start = self.at;
        let name = leading_name(self.rest()).to_owned();
        if name.is_empty() {
            return Ok(None);
        }
        self.at += name.len();
        let subscript = match self.subscript() {
            Err(error) if leading => return Err(error),
            subscript => subscript.unwrap_or_default(),
        };
        let append = self.eat("+=");
        if !append && !self.eat("=") {
            self.at = start;
            return Ok(None);
        }
        let value = if self.eat("(") {
            Assigned::Array(self.elements()?)
        } else {
            Assigned::Scalar(self.parts(Quoting::None, End::Value)?)
        };
        Ok(Some(Assignment {
            name,
            subscript,
            append,
            value,
            source: self.since(start),
        }))
    }

    fn elements(&mut self) -> Parsed<Vec<Element>> {
        let opening = self.at;
        let mut elements = Vec::new();
        loop {
            self.skip_newlines();
            if self.eat(")") {
                return Ok(elements);
            }
            if self.peek().is_none() {
                return Err(self.unclosed(')', opening));
            }
            let start = self.at;
            let subscript = self.subscript().unwrap_or_default();
            let append = subscript.is_some() && self.eat("+=");
            elements.push(if append || subscript.is_some() && self.eat("=") {
                Element {
                    subscript,
                    append,
                    value: self.word_until(End::Value)?,
                }
            } else {
                self.at = start;
                Element {
                    subscript: None,
                    append,
                    value: self.required_word()?,
                }
            });
        }
    }
}
