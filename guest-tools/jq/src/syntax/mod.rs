//! Parses jq's language into jaq's tree.
//!
//! jaq's own parser gives `//`, `%` and `as` other precedences than jq does, and its tree has lost
//! the parentheses that would tell us so. Hence this parser, and [`lower`] for the forms that jaq
//! would evaluate differently.

mod lexer;
mod lower;
mod parser;
mod terms;

use std::collections::BTreeMap;

use jaq_core::load::parse as tree;

use parser::Parser;

type Term = tree::Term<&'static str>;
type Pattern = tree::Pattern<&'static str>;
type Definition = tree::Def<&'static str>;
type Parsed<T> = Result<T, Mistake>;

const PRELUDE: &str = include_str!("../builtins/prelude.jq");

pub struct Mistake {
    pub message: String,
    /// The part of the program's text where it lies.
    pub at: &'static str,
}

/// Returns a program, and the definitions that it needs from the prelude.
pub fn parse(source: &'static str) -> Parsed<(Term, Vec<Definition>)> {
    let mut parser = Parser::new(source);
    let main = parser.program()?;
    let mut wanted = parser.calls;
    let mut definitions = BTreeMap::new();
    let mut unused: Vec<_> = prelude().enumerate().collect();
    while let Some(name) = wanted.pop() {
        for (position, (_, text)) in unused.extract_if(.., |(_, (defined, _))| *defined == name) {
            let mut parser = Parser::new(text);
            definitions.insert(position, parser.definition()?);
            wanted.extend(parser.calls);
        }
    }
    Ok((main, definitions.into_values().collect()))
}

/// The name of each definition in the prelude, and its text from that name on.
fn prelude() -> impl Iterator<Item = (&'static str, &'static str)> {
    PRELUDE
        .split("\ndef ")
        .skip(1)
        .map(|text| (text.split(['(', ':']).next().unwrap_or(text), text))
}

/// The name and number of parameters of each definition in the prelude.
pub fn prelude_signatures() -> impl Iterator<Item = (&'static str, usize)> {
    prelude()
        .filter_map(|(name, text)| Some((name, Parser::new(text).definition().ok()?.args.len())))
}
