//! The operations of `${...}` that rewrite each value.

use super::Purpose;
use super::parameter::{Expanded, Source};
use crate::ast::{Operation, Scope};
use crate::options::{EXTGLOB, PATSUB_REPLACEMENT};
use crate::pattern::Pattern;
use crate::quoting;
use crate::shell::{Flow, Shell};
use crate::text::{Bytes, change_case, character_offset, characters, first_character};
use crate::variables::{attribute_letters, key_text};

impl Expanded {
    fn map(self, mut change: impl FnMut(&[u8]) -> Bytes) -> Self {
        match self {
            Self::Unset => Self::Unset,
            Self::One(text) => Self::One(change(&text)),
            Self::Many(values) => Self::Many(values.iter().map(|text| change(text)).collect()),
        }
    }
}

impl Shell {
    pub(super) fn operate(
        &mut self,
        operation: &Operation,
        source: &Source,
        value: Expanded,
    ) -> Flow<Expanded> {
        Ok(match operation {
            Operation::Transform(letter) => self.transform(*letter, source, value),
            _ if matches!(value, Expanded::Unset) => value,
            Operation::Remove {
                suffix,
                longest,
                pattern,
            } => {
                let text = self.expand_for(Purpose::Pattern, pattern)?;
                let pattern = self.pattern(&text, self.options.has(EXTGLOB), false)?;
                value.map(|text| match (suffix, longest) {
                    (true, _) => {
                        text[..pattern.suffix(text, *longest).unwrap_or(text.len())].to_vec()
                    }
                    (false, true) => text[pattern.longest_at(text, 0).unwrap_or(0)..].to_vec(),
                    (false, false) => text[pattern.shortest_prefix(text).unwrap_or(0)..].to_vec(),
                })
            }
            Operation::Replace {
                scope,
                pattern,
                replacement,
            } => {
                let text = self.expand_for(Purpose::Pattern, pattern)?;
                // An anchor counts even if it comes from an expansion.
                let (scope, text) = match (*scope, &text[..]) {
                    (Scope::First, [b'#', rest @ ..]) => (Scope::Prefix, rest),
                    (Scope::First, [b'%', rest @ ..]) => (Scope::Suffix, rest),
                    unanchored => unanchored,
                };
                let pattern = self.matching_pattern(text)?;
                let template = if self.options.has(PATSUB_REPLACEMENT) {
                    self.expand_for(Purpose::Replacement, replacement)?
                } else {
                    let mut escaped = Vec::new();
                    quoting::push_escaped(&mut escaped, &self.expand_text(replacement)?, b"\\&");
                    escaped
                };
                value.map(|text| replace(text, &pattern, &template, scope))
            }
            Operation::Case { sign, all, pattern } => {
                let text = if pattern.is_empty() {
                    b"?".to_vec()
                } else {
                    self.expand_for(Purpose::Pattern, pattern)?
                };
                let pattern = self.pattern(&text, self.options.has(EXTGLOB), false)?;
                value.map(|text| convert_case(text, *sign, *all, &pattern))
            }
            _ => value,
        })
    }

    fn transform(&mut self, letter: u8, source: &Source, value: Expanded) -> Expanded {
        let (name, whole) = match source {
            Source::Variable(name, _) => (
                &**name,
                source.star().is_some() && self.value(name).is_array(),
            ),
            _ => ("", false),
        };
        let letters = self
            .variables
            .get(name)
            .map(attribute_letters)
            .unwrap_or_default();
        match (letter, value) {
            (b'a', Expanded::Unset) => Expanded::One(letters),
            (b'a', value) => value.map(|_| letters.clone()),
            (b'A', _) if whole => {
                let declaration = self.declaration(name).unwrap_or_default();
                Expanded::Many(
                    declaration
                        .splitn(3, |&byte| byte == b' ')
                        .map(<[u8]>::to_vec)
                        .collect(),
                )
            }
            (b'A', Expanded::Many(values)) if name.is_empty() && !values.is_empty() => {
                let quoted = values.iter().map(|text| quoting::always(text));
                Expanded::Many(
                    [b"set".to_vec(), b"--".to_vec()]
                        .into_iter()
                        .chain(quoted)
                        .collect(),
                )
            }
            (b'A', _) if name.is_empty() => Expanded::Unset,
            (b'A', Expanded::Unset) if !letters.is_empty() => {
                Expanded::One([b"declare -", &letters[..], b" ", name.as_bytes()].concat())
            }
            (b'A', value) => {
                let prefix = if letters.is_empty() {
                    Vec::new()
                } else {
                    [b"declare -", &letters[..], b" "].concat()
                };
                value.map(|text| [&prefix, name.as_bytes(), b"=", &quoting::always(text)].concat())
            }
            (b'k' | b'K', Expanded::Many(values)) if whole => {
                let pairs = self.value(name).keys().into_iter().zip(values);
                if letter == b'k' {
                    return Expanded::Many(pairs.flat_map(<[Bytes; 2]>::from).collect());
                }
                let mut text: Bytes = pairs
                    .flat_map(|(key, text)| {
                        [&key_text(&key)[..], b" ", &quoting::double(&text), b" "].concat()
                    })
                    .collect();
                text.pop_if(|_| !self.is_associative(name));
                Expanded::One(text)
            }
            (b'E', value) => value.map(quoting::decode_ansi),
            (b'P', value) => value.map(|text| self.expand_prompt(text)),
            (b'U' | b'L', value) => value.map(|text| change_case(text, letter == b'U')),
            (b'u', value) => value.map(|text| {
                let (first, rest) = text.split_at(character_offset(text, 1));
                [&change_case(first, true), rest].concat()
            }),
            (_, value) => value.map(quoting::always),
        }
    }
}

fn convert_case(text: &[u8], sign: u8, all: bool, pattern: &Pattern) -> Bytes {
    let mut converted = Vec::with_capacity(text.len());
    for (index, character) in characters(text).enumerate() {
        if (all || index == 0) && pattern.matches(character) {
            let upper = sign == b'^'
                || sign == b'~' && first_character(character).0.is_some_and(char::is_lowercase);
            converted.extend(change_case(character, upper));
        } else {
            converted.extend_from_slice(character);
        }
    }
    converted
}

fn replace(text: &[u8], pattern: &Pattern, template: &[u8], scope: Scope) -> Bytes {
    let mut result = Vec::with_capacity(text.len());
    let mut at = 0;
    loop {
        let found = match scope {
            Scope::Prefix => pattern.longest_at(text, 0).map(|end| (0, end)),
            Scope::Suffix => pattern.suffix(text, true).map(|start| (start, text.len())),
            _ if pattern.literal() == Some(b"") => None,
            _ => pattern.find(text, at),
        };
        let Some((start, end)) = found else { break };
        result.extend_from_slice(&text[at..start]);
        let mut rest = template;
        while let Some(&byte) = rest.split_off_first() {
            match (byte, rest) {
                (b'&', _) => result.extend_from_slice(&text[start..end]),
                (b'\\', [b'&' | b'\\', ..]) => result.extend(rest.split_off_first()),
                _ => result.push(byte),
            }
        }
        at = end;
        if start == end && at < text.len() {
            at += first_character(&text[at..]).1;
            result.extend_from_slice(&text[end..at]);
        }
        if scope != Scope::All || at == text.len() {
            break;
        }
    }
    result.extend_from_slice(&text[at..]);
    result
}
