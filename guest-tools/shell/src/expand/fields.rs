//! Collects the pieces of an expanded word, and splits it into fields as they arrive.

use std::ops::Range;

use tapebox_toolkit::is_space;

use crate::quoting::push_escaped;
use crate::text::{Bytes, characters, first_character};

const PATTERN_SPECIAL: &[u8] = b"\\*?[]-!^+@()|:#%";

/// What the result is for, which decides what becomes of quoted text.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Fields,
    Text,
    Pattern,
    /// A pattern as `set -x` shows it, with a backslash before every quoted character.
    TracedPattern,
    Regex,
    /// The replacement in `${name/pattern/replacement}`, where `&` is special.
    Replacement,
}

pub struct Fields {
    pub purpose: Purpose,
    /// The field being built.
    pub text: Bytes,
    pub finished: Vec<Bytes>,
    /// The finished fields that have wildcards, by index, as patterns.
    pub patterns: Vec<(usize, Bytes)>,
    /// Counts expansions of `"$@"` that gave nothing, which take their quotes with them.
    pub empty_lists: u32,
    /// Whether there is a field, even an empty one.
    started: bool,
    /// Whether white space ended the last field, so that another separator adds no empty one.
    after_space: bool,
    has_wildcard: bool,
    /// The stretches of `text` that were quoted and would otherwise mean something in a pattern.
    protected: Vec<Range<usize>>,
}

pub fn is_separator(character: &[u8], separators: &[u8]) -> bool {
    match character {
        [byte] => separators.contains(byte),
        _ => characters(separators).any(|separator| separator == character),
    }
}

/// A quick test that passes most bytes of a field: they are whole characters, and no separators.
pub fn plain_bytes(separators: &[u8]) -> impl Fn(&&u8) -> bool + Copy + use<> {
    let lowest = separators.iter().copied().min().unwrap_or(u8::MAX);
    let highest = separators.iter().copied().max().unwrap_or(0);
    move |&&byte| byte.is_ascii() && (byte > highest || byte < lowest)
}

pub fn first_separator(separators: &[u8]) -> &[u8] {
    characters(separators).next().unwrap_or_default()
}

pub fn has_wildcard(text: &[u8]) -> bool {
    text.iter()
        .any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'('))
}

impl Fields {
    pub fn new(purpose: Purpose) -> Self {
        Self {
            purpose,
            text: Vec::new(),
            finished: Vec::new(),
            patterns: Vec::new(),
            empty_lists: 0,
            started: false,
            after_space: false,
            has_wildcard: false,
            protected: Vec::new(),
        }
    }

    pub fn quoted(&mut self, text: &[u8]) {
        let special: &[u8] = match self.purpose {
            Purpose::Pattern => PATTERN_SPECIAL,
            Purpose::TracedPattern => {
                return self
                    .text
                    .extend(characters(text).flat_map(|character| [b"\\", character].concat()));
            }
            Purpose::Regex if self.in_regex_brackets() => b"",
            Purpose::Regex => b"\\.[()*+?{|^$",
            Purpose::Replacement => b"\\&",
            Purpose::Fields | Purpose::Text => {
                let start = self.text.len();
                self.text.extend_from_slice(text);
                if self.purpose == Purpose::Fields && !text.is_empty() {
                    self.protected.push(start..self.text.len());
                }
                self.started = true;
                return;
            }
        };
        push_escaped(&mut self.text, text, special);
    }

    /// A backslash between brackets would stand for itself.
    fn in_regex_brackets(&self) -> bool {
        let mut rest = self.text.as_slice();
        let mut inside = false;
        loop {
            rest = match (inside, rest) {
                (_, []) => return inside,
                (false, [b'\\', _, rest @ ..]) => rest,
                (
                    false,
                    [b'[', b'^', b']', rest @ ..] | [b'[', b']', rest @ ..] | [b'[', rest @ ..],
                ) => {
                    inside = true;
                    rest
                }
                (true, [b':', b']', rest @ ..])
                    if self.text.windows(2).any(|pair| pair == b"[:") =>
                {
                    rest
                }
                (_, [byte, rest @ ..]) => {
                    inside &= *byte != b']';
                    rest
                }
            };
        }
    }

    /// Unquoted text that is not split.
    pub fn literal(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
        self.started |= !text.is_empty();
        self.has_wildcard |= self.purpose == Purpose::Fields && has_wildcard(text);
    }

    /// The result of an unquoted expansion.
    pub fn split(&mut self, text: &[u8], separators: &[u8]) {
        if self.purpose != Purpose::Fields {
            return self.literal(text);
        }
        let (mut start, mut at) = (0, 0);
        let is_plain = plain_bytes(separators);
        loop {
            at += text[at..].iter().take_while(is_plain).count();
            if at == text.len() {
                break;
            }
            let end = at + first_character(&text[at..]).1;
            if is_separator(&text[at..end], separators) {
                self.literal(&text[start..at]);
                let space = is_space(text[at]);
                let after_space = space && (self.started || self.after_space);
                self.started |= !space && !self.after_space;
                self.finish();
                self.after_space = after_space;
                start = end;
            }
            at = end;
        }
        self.literal(&text[start..]);
    }

    /// The elements of `$@`, or of `$*` if `star`.
    pub fn list(&mut self, values: &[Bytes], star: bool, quoted: bool, separators: &[u8]) {
        let splits = self.purpose == Purpose::Fields;
        if !splits || quoted && star || !quoted && !separators.is_empty() {
            let joined = values.join(if star || splits {
                first_separator(separators)
            } else {
                b" "
            });
            return if quoted {
                self.quoted(&joined)
            } else {
                self.split(&joined, separators)
            };
        }
        self.empty_lists += u32::from(values.is_empty());
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.finish();
            }
            if quoted {
                self.quoted(value)
            } else {
                self.literal(value)
            }
        }
    }

    /// Ends the present field, if there is one.
    pub fn finish(&mut self) {
        if self.has_wildcard {
            let mut pattern = Vec::new();
            let mut at = 0;
            for range in &self.protected {
                pattern.extend_from_slice(&self.text[at..range.start]);
                push_escaped(&mut pattern, &self.text[range.clone()], PATTERN_SPECIAL);
                at = range.end;
            }
            pattern.extend_from_slice(&self.text[at..]);
            self.patterns.push((self.finished.len(), pattern));
        }
        if self.started {
            self.finished.push(std::mem::take(&mut self.text));
        }
        self.protected.clear();
        (self.started, self.after_space, self.has_wildcard) = (false, false, false);
    }
}
