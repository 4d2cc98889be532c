//! Assignments, subscripts and the elements of arrays.

use super::words::End;
use super::{Parsed, Parser, Quoting};
use crate::ast::{Assigned, Assignment, Element, Part, Subscript};
use crate::text::{is_name_byte, leading_name};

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

impl Parser {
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
        if leading_name(self.rest()).is_empty() {
            return Ok(None);
        }
        let mut name = String::new();
        while let Some(byte) = self.peek().filter(|&byte| is_name_byte(byte)) {
            name.push(byte.into());
            self.at += 1;
        }
        let subscript = match self.subscript() {
            Err(error) if leading => return Err(error),
            subscript => subscript.unwrap_or_default(),
        };
        let append = self.eat("+=");
        if !append && !self.eat("=") {
            self.rewind(start);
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
                self.rewind(start);
                Element {
                    subscript: None,
                    append,
                    value: self.required_word()?,
                }
            });
        }
    }
}
