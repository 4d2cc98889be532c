//! What follows a backslash.

use super::set::Element;
use super::{NO_SUCH_GROUP, Parser, UNSUPPORTED, probe};
use crate::Error;
use crate::tree::{Anchor, Node, Probe};

const VERTICAL_SPACE: &[(char, char)] =
    &[('\n', '\r'), ('\u{85}', '\u{85}'), ('\u{2028}', '\u{2029}')];

impl Parser<'_> {
    /// Outside brackets.
    pub(super) fn escape(&mut self) -> Result<Node, Error> {
        let before = self.rest;
        let text = |bytes: &[u8]| Node::Text {
            bytes: bytes.to_vec(),
            fold: false,
        };
        let fold = self.flags.fold;
        // Any other number is an octal escape.
        if matches!(before, [b'1'..=b'9', ..])
            && let Some(number) = self.number(10, usize::MAX)
            && (number < 10 || number <= self.groups)
        {
            return Ok(Node::BackReference { number, fold });
        }
        self.rest = before;
        Ok(match self.character() {
            Some('b') => Node::Anchor(Anchor::WordBoundary),
            Some('B') => Node::Anchor(Anchor::NoWordBoundary),
            Some('A') => Node::Anchor(Anchor::TextStart),
            Some('z') => Node::Anchor(Anchor::TextEnd),
            Some('Z') => {
                let ending = Node::Sequence(vec![
                    Node::Choice(vec![text(b"\n"), Node::EMPTY]),
                    Node::Anchor(Anchor::TextEnd),
                ]);
                probe(Probe::Ahead { negated: false }, ending)
            }
            Some('K') => Node::Restart,
            Some('N') => self.dot(false),
            Some('R') => probe(
                Probe::Atomic,
                Node::Choice(vec![
                    text(b"\r\n"),
                    self.class(Vec::new(), VERTICAL_SPACE.into(), false),
                ]),
            ),
            Some('G' | 'C' | 'X') => return Err(UNSUPPORTED),
            Some('k') => match self.character() {
                Some('<') => self.named_reference(b'>')?,
                Some('{') => self.named_reference(b'}')?,
                _ => self.named_reference(b'\'')?,
            },
            Some('g') => self.general_reference()?,
            _ => {
                self.rest = before;
                match self.escaped_element()? {
                    Element::Character(c) => self.literal(c),
                    Element::Set(ranges) => self.class(Vec::new(), ranges, false),
                }
            }
        })
    }

    /// `\g1`, `\g{-1}` or `\g{name}`.
    fn general_reference(&mut self) -> Result<Node, Error> {
        let (braced, relative) = (self.eat("{"), self.eat("-"));
        let Some(count) = self.number(10, usize::MAX) else {
            return if braced {
                self.named_reference(b'}')
            } else {
                Err(UNSUPPORTED)
            };
        };
        let number = if relative {
            (self.groups + 1).saturating_sub(count)
        } else {
            count
        };
        if number == 0 || (braced && !self.eat("}")) {
            return Err(NO_SUCH_GROUP);
        }
        Ok(Node::BackReference {
            number,
            fold: self.flags.fold,
        })
    }

    /// The escapes that brackets may hold too.
    pub(super) fn escaped_element(&mut self) -> Result<Element, Error> {
        let code = match self.number(8, 3) {
            Some(code) => code,
            None => match self.character().ok_or(Error("\\ at end of pattern"))? {
                'a' => 7,
                'b' => 8,
                't' => 9,
                'n' => 10,
                'f' => 12,
                'r' => 13,
                'e' => 27,
                'c' => {
                    self.character()
                        .ok_or(Error("\\c at end of pattern"))?
                        .to_ascii_uppercase() as usize
                        ^ 0x40
                }
                letter @ ('x' | 'o') if self.eat("{") => {
                    let code = self.number(if letter == 'x' { 16 } else { 8 }, usize::MAX);
                    code.filter(|_| self.eat("}"))
                        .ok_or(Error("digits missing in \\x{} or \\o{} or \\N{U+}"))?
                }
                'x' => self.number(16, 2).unwrap_or(0),
                'v' => return Ok(Element::Set(VERTICAL_SPACE.into())),
                'V' => return Ok(Element::set(VERTICAL_SPACE.into(), true)),
                letter if letter.is_ascii_alphabetic() => return self.escaped_set(letter),
                other => other as usize,
            },
        };
        let character = u32::try_from(code)
            .ok()
            .and_then(char::from_u32)
            .filter(|_| self.utf8 || code < 0x100);
        character.map(Element::Character).ok_or(Error(
            "character code point value in \\x{} or \\o{} is too large",
        ))
    }
}
