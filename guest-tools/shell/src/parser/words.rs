//! Words and their quotes.

use super::{Dialect, Parsed, Parser, is_metacharacter};
use crate::ast::{Arithmetic, Part, Word};
use crate::text::leading_name;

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
    Parser::new(text.to_vec(), line).all_parts(quoting, dialect.clone())
}

/// Parses the text of one word again.
pub fn parse_word(source: &[u8]) -> Word {
    Parser::new(source.to_vec(), 1).lone_word()
}

fn push(parts: &mut Vec<Part>, byte: u8, quoted: bool) {
    match (parts.last_mut(), quoted) {
        (Some(Part::Literal(text)), false) | (Some(Part::Quoted(text)), true) => text.push(byte),
        (_, false) => parts.push(Part::Literal(vec![byte])),
        (_, true) => parts.push(Part::Quoted(vec![byte])),
    }
}

/// Whether a word that has `text` before its `=` looks like an assignment.
fn is_target(text: &[u8]) -> bool {
    let text = text.strip_suffix(b"+").unwrap_or(text);
    let name = leading_name(text);
    !name.is_empty() && matches!(text[name.len()..], [] | [b'[', .., b']'])
}

impl Parser {
    pub(super) fn all_parts(&mut self, quoting: Quoting, dialect: Dialect) -> Vec<Part> {
        self.dialect = dialect;
        self.parts(quoting, End::At(b""))
            .unwrap_or_else(|error| vec![Part::Invalid(error.message)])
    }

    pub(super) fn lone_word(&mut self) -> Word {
        self.dialect.extglob = true;
        self.word().unwrap_or_else(|error| Word {
            parts: vec![Part::Invalid(error.message)],
            ..Word::default()
        })
    }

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

    pub(super) fn word_until(&mut self, end: End) -> Parsed<Word> {
        let start = self.at;
        let mut braces = Vec::new();
        let parts = self.nested(|parser| parser.scan(Quoting::None, end, &mut braces))?;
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
        self.nested(|parser| parser.scan(quoting, end, &mut Vec::new()))
    }

    fn scan(
        &mut self,
        quoting: Quoting,
        mut end: End,
        braces: &mut Vec<usize>,
    ) -> Parsed<Vec<Part>> {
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
            if byte == b'=' && end == End::Word && is_target(&self.text[start..self.at - 1]) {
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
}
