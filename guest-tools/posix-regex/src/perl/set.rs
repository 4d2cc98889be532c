//! Brackets and the classes that escapes name, all as ranges of characters.

use super::Parser;
use crate::Error;
use crate::class::{Class, Members, Named};
use crate::tree::Node;

type Ranges = Vec<(char, char)>;

const OPEN_BRACKET: Error = Error("missing terminating ] for character class");
const HORIZONTAL_SPACE: &str = "\t \u{a0}\u{1680}\u{180e}\u{202f}\u{205f}\u{3000}";

pub(super) enum Element {
    Character(char),
    Set(Ranges),
}

impl Element {
    pub fn set(mut ranges: Ranges, negated: bool) -> Self {
        if !negated {
            return Self::Set(ranges);
        }
        ranges.sort_unstable();
        let (mut gaps, mut next) = (Vec::new(), Some('\0'));
        for (low, high) in ranges {
            let Some(start) = next else { break };
            gaps.extend((start..low).next_back().map(|end| (start, end)));
            next = (high..=char::MAX).nth(1).map(|after| after.max(start));
        }
        gaps.extend(next.map(|start| (start, char::MAX)));
        Self::Set(gaps)
    }
}

impl Parser<'_> {
    /// Ignoring case widens the characters that are written out, but no set such as `\p{Lu}`.
    pub(super) fn class(&self, written: Ranges, sets: Ranges, negated: bool) -> Node {
        let members = Members {
            ranges: written,
            exact: sets,
            negated,
            ignore_case: self.flags.fold,
            named: Vec::new(),
        };
        Node::Class(Class::new(members, self.utf8))
    }

    /// Reads what follows a `[`.
    pub(super) fn bracket(&mut self) -> Result<Node, Error> {
        if self.posix_name().is_some() {
            return Err(Error(
                "POSIX named classes are supported only within a class",
            ));
        }
        let negated = self.eat("^");
        let (mut ranges, mut sets) = (Vec::new(), Vec::new());
        while ranges.is_empty() && sets.is_empty() || self.quoting || !self.eat("]") {
            let low = self.element()?;
            let is_range = !self.quoting && !self.rest.starts_with(b"-]") && self.eat("-");
            match (low, is_range.then(|| self.element()).transpose()?) {
                (Element::Set(more), None) => sets.extend(more),
                (Element::Character(c), None) => ranges.push((c, c)),
                (Element::Character(low), Some(Element::Character(high))) if low <= high => {
                    ranges.push((low, high))
                }
                (Element::Character(_), Some(Element::Character(_))) => {
                    return Err(Error("range out of order in character class"));
                }
                _ => return Err(Error("invalid range in character class")),
            }
        }
        Ok(self.class(ranges, sets, negated))
    }

    fn element(&mut self) -> Result<Element, Error> {
        self.follow_quotes();
        let element = match self.character().ok_or(OPEN_BRACKET)? {
            '\\' if !self.quoting => self.escaped_element()?,
            '[' if !self.quoting
                && let Some((name, negated)) = self.posix_name() =>
            {
                Element::set(self.named(&name)?, negated)
            }
            c => Element::Character(c),
        };
        self.follow_quotes();
        Ok(element)
    }

    /// Takes `:name:]` or `:^name:]` if it comes next, and tells which.
    fn posix_name(&mut self) -> Option<(Vec<u8>, bool)> {
        let after = self.rest.strip_prefix(b":")?;
        let negated = after.starts_with(b"^");
        let after = &after[usize::from(negated)..];
        let (name, rest) =
            after.split_at(after.iter().position(|byte| !byte.is_ascii_lowercase())?);
        self.rest = rest.strip_prefix(b":]")?;
        Some((name.to_vec(), negated))
    }

    fn named(&self, name: &[u8]) -> Result<Ranges, Error> {
        let named = match name {
            b"ascii" => return Ok(vec![('\0', '\x7f')]),
            b"word" => Named::Word,
            b"lower" | b"upper" if self.flags.fold && !self.wide_classes => Named::Alpha,
            _ => Named::from_name(name).ok_or(Error("unknown POSIX class name"))?,
        };
        let mut ranges: Ranges = ('\0'..='\x7f')
            .filter(|&c| named.contains(c))
            .map(|c| (c, c))
            .collect();
        let categories: &[&str] = match named {
            _ if !self.wide_classes => &[],
            Named::Alnum | Named::Word => &["L", "N"],
            Named::Alpha => &["L"],
            Named::Digit => &["Nd"],
            Named::Lower => &["Ll"],
            Named::Upper => &["Lu"],
            Named::Space => &["Z"],
            Named::Blank => &["Zs"],
            Named::Cntrl => &["Cc"],
            Named::Punct => &["P"],
            Named::Graph => &["L", "M", "N", "P", "S"],
            Named::Print => &["L", "M", "N", "P", "S", "Zs"],
            Named::Xdigit => &[],
        };
        for category in categories {
            ranges.extend(property(category)?);
        }
        Ok(ranges)
    }

    pub(super) fn escaped_set(&mut self, letter: char) -> Result<Element, Error> {
        let mut negated = letter.is_ascii_uppercase();
        let ranges = match letter.to_ascii_lowercase() {
            'd' => self.named(b"digit")?,
            's' => self.named(b"space")?,
            'w' => self.named(b"word")?,
            'h' => HORIZONTAL_SPACE
                .chars()
                .map(|c| (c, c))
                .chain([('\u{2000}', '\u{200a}')])
                .collect(),
            'p' => {
                let name = if self.eat("{") {
                    negated ^= self.eat("^");
                    self.through(b'}')
                } else {
                    self.rest.split_off(..1)
                };
                property(&String::from_utf8_lossy(
                    name.ok_or(Error("malformed \\P or \\p sequence"))?,
                ))?
            }
            'l' | 'u' => {
                return Err(Error(
                    "PCRE2 does not support \\F, \\L, \\l, \\N{name}, \\U, or \\u",
                ));
            }
            _ => return Err(Error("unrecognized character follows \\")),
        };
        Ok(Element::set(ranges, negated))
    }
}

#[cfg(feature = "unicode-properties")]
fn property(name: &str) -> Result<Ranges, Error> {
    use regex_syntax::hir::{self, HirKind};

    let name = if name == "L&" { "LC" } else { name };
    let parse = |prefix| regex_syntax::parse(&format!("\\p{{{prefix}{name}}}")).ok();
    // A script's name also covers the characters that it shares with others, such as punctuation.
    match parse("scx=").or_else(|| parse("")).map(hir::Hir::into_kind) {
        Some(HirKind::Class(hir::Class::Unicode(class))) => Ok(class
            .iter()
            .map(|range| (range.start(), range.end()))
            .collect()),
        Some(HirKind::Literal(only)) => Ok(String::from_utf8_lossy(&only.0)
            .chars()
            .map(|c| (c, c))
            .collect()),
        _ => Err(Error("unknown property after \\P or \\p")),
    }
}

#[cfg(not(feature = "unicode-properties"))]
fn property(_name: &str) -> Result<Ranges, Error> {
    Err(Error("this tool was built without Unicode properties"))
}
