//! Shell patterns, with `extglob`'s groups. A backslash in a pattern quotes the next character.

use crate::text::{Bytes, characters, first_character, in_case};

/// How deep groups may nest. Matching cannot fail, so it has to fit in the stack's reserve.
const DEEPEST_GROUP: usize = 64;

pub struct Pattern {
    tokens: Vec<Token>,
    ignore_case: bool,
}

enum Token {
    Literal(Bytes),
    Any,
    Star,
    Set {
        negated: bool,
        members: Vec<Member>,
    },
    /// One of `?*+@!`, and the alternatives.
    Group(u8, Vec<Vec<Token>>),
}

enum Member {
    Range(u32, u32),
    Class(fn(char) -> bool),
}

/// A character's number and length. Stray bytes get numbers beyond Unicode's.
fn code(text: &[u8]) -> (u32, usize) {
    let (character, length) = first_character(text);
    (
        character.map_or(0x11_0000 + u32::from(text[0]), u32::from),
        length,
    )
}

fn class(name: &[u8]) -> fn(char) -> bool {
    match name {
        b"alnum" => char::is_alphanumeric,
        b"alpha" => char::is_alphabetic,
        b"ascii" => |c| c.is_ascii(),
        b"blank" => |c| c == ' ' || c == '\t',
        b"cntrl" => char::is_control,
        b"digit" => |c| c.is_ascii_digit(),
        b"graph" => |c| !c.is_control() && !c.is_whitespace(),
        b"lower" => char::is_lowercase,
        b"print" => |c| !c.is_control(),
        b"punct" => |c| !c.is_control() && !c.is_whitespace() && !c.is_alphanumeric(),
        b"space" => |c| c.is_whitespace() && c != '\u{a0}',
        b"upper" => char::is_uppercase,
        b"word" => |c| c.is_alphanumeric() || c == '_',
        b"xdigit" => |c| c.is_ascii_hexdigit(),
        _ => |_| false,
    }
}

/// The set whose `[` came just before `text`, and what follows it.
fn parse_set(mut text: &[u8]) -> Option<(Token, &[u8])> {
    fn endpoint(text: &mut &[u8]) -> Option<u32> {
        if let [b'[', b'.' | b'=', byte, b'.' | b'=', b']', rest @ ..] = *text {
            *text = rest;
            return Some((*byte).into());
        }
        *text = text.strip_prefix(b"\\").unwrap_or(text);
        text.first()?;
        let (number, length) = code(text);
        *text = &text[length..];
        Some(number)
    }
    let negated = matches!(text, [b'!' | b'^', ..]);
    text = &text[usize::from(negated)..];
    let mut members = Vec::new();
    while members.is_empty() || *text.first()? != b']' {
        if let Some(rest) = text.strip_prefix(b"[:")
            && let Some(length) = memchr::memmem::find(rest, b":]")
        {
            members.push(Member::Class(class(&rest[..length])));
            text = &rest[length + 2..];
            continue;
        }
        let low = endpoint(&mut text)?;
        let mut high = low;
        if matches!(text, [b'-', next, ..] if *next != b']') {
            text = &text[1..];
            high = endpoint(&mut text)?;
        }
        members.push(Member::Range(low, high));
    }
    Some((Token::Set { negated, members }, &text[1..]))
}

/// The alternatives of the group whose `(` came just before `text`, and what follows it.
fn split_group(text: &[u8]) -> Option<(Vec<&[u8]>, &[u8])> {
    let (mut alternatives, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0);
    loop {
        match *text.get(at)? {
            b'\\' => at += 1,
            b'[' if let Some((_, rest)) = parse_set(&text[at + 1..]) => {
                at = text.len() - rest.len() - 1
            }
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            byte @ (b'|' | b')') if depth == 0 => {
                alternatives.push(&text[start..at]);
                start = at + 1;
                if byte == b')' {
                    return Some((alternatives, &text[start..]));
                }
            }
            _ => {}
        }
        at += 1;
    }
}

fn parse(mut text: &[u8], extended: bool, depth: usize) -> Option<Vec<Token>> {
    if depth > DEEPEST_GROUP {
        return None;
    }
    let mut tokens = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        match byte {
            b'?' | b'*' | b'+' | b'@' | b'!'
                if extended
                    && let Some((alternatives, rest)) =
                        text.strip_prefix(b"(").and_then(split_group) =>
            {
                let parsed = alternatives.iter().map(|text| parse(text, true, depth + 1));
                tokens.push(Token::Group(byte, parsed.collect::<Option<_>>()?));
                text = rest;
            }
            b'?' => tokens.push(Token::Any),
            b'*' if matches!(tokens.last(), Some(Token::Star)) => {}
            b'*' => tokens.push(Token::Star),
            b'[' if let Some((set, rest)) = parse_set(text) => {
                tokens.push(set);
                text = rest;
            }
            _ => {
                let byte = if byte == b'\\' {
                    *text.split_off_first().unwrap_or(&byte)
                } else {
                    byte
                };
                match tokens.last_mut() {
                    Some(Token::Literal(literal)) => literal.push(byte),
                    _ => tokens.push(Token::Literal(vec![byte])),
                }
            }
        }
    }
    Some(tokens)
}

/// Each position from `start` on at which a character starts, and the end.
fn boundaries(text: &[u8], start: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(start), |&at| {
        (at < text.len()).then(|| at + first_character(&text[at..]).1)
    })
}

impl Pattern {
    /// None if its groups nest too deeply.
    pub fn new(text: &[u8], extended: bool, ignore_case: bool) -> Option<Self> {
        Some(Self {
            tokens: parse(text, extended, 0)?,
            ignore_case,
        })
    }

    /// The text of a pattern that has no wildcards.
    pub fn literal(&self) -> Option<&[u8]> {
        match self.tokens.as_slice() {
            [] => Some(b""),
            [Token::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether the pattern spells out a leading dot, as it must to match a hidden file.
    pub fn starts_with_dot(&self) -> bool {
        fn dotted(tokens: &[Token]) -> bool {
            let is_optional = |token: &&Token| matches!(token, Token::Group(b'?' | b'*', _));
            let optional = tokens.iter().take_while(is_optional).count();
            tokens.iter().take(optional + 1).any(|token| match token {
                Token::Literal(text) => text[0] == b'.',
                Token::Group(kind, alternatives) if *kind != b'!' => {
                    alternatives.iter().any(|tokens| dotted(tokens))
                }
                _ => false,
            })
        }
        dotted(&self.tokens)
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        if self
            .tokens
            .iter()
            .any(|token| matches!(token, Token::Group(..)))
        {
            return self.longest_at(text, 0) == Some(text.len());
        }
        // Only the latest star ever needs to take more.
        let (mut index, mut at, mut star) = (0, 0, None);
        loop {
            match self.tokens.get(index) {
                Some(Token::Star) if index + 1 == self.tokens.len() => return true,
                Some(Token::Star) => star = Some((index, at)),
                Some(token) if let Some(next) = self.step(token, text, at) => at = next,
                None if at == text.len() => return true,
                _ => match star {
                    Some((star_index, from)) if from < text.len() => {
                        (index, at) = (star_index, from + first_character(&text[from..]).1);
                        star = Some((index, at));
                    }
                    _ => return false,
                },
            }
            index += 1;
        }
    }

    /// Where the longest match that starts at `start` ends.
    pub fn longest_at(&self, text: &[u8], start: usize) -> Option<usize> {
        let (rest, at) = self.fixed_prefix(text, start)?;
        if rest.is_empty() {
            Some(at)
        } else {
            self.ends(rest, text, vec![at]).pop()
        }
    }

    pub fn shortest_prefix(&self, text: &[u8]) -> Option<usize> {
        let (rest, at) = self.fixed_prefix(text, 0)?;
        if let [Token::Star, last @ Token::Literal(_)] = rest {
            return boundaries(text, at).find_map(|at| self.step(last, text, at));
        }
        self.ends(rest, text, vec![at]).first().copied()
    }

    /// Where the longest or the shortest matching suffix starts.
    pub fn suffix(&self, text: &[u8], longest: bool) -> Option<usize> {
        let matches = |&start: &usize| self.matches(&text[start..]);
        if longest {
            boundaries(text, 0).find(matches)
        } else if text.is_ascii() {
            (0..=text.len()).rfind(matches)
        } else {
            boundaries(text, 0)
                .collect::<Vec<_>>()
                .into_iter()
                .rfind(matches)
        }
    }

    /// The leftmost longest match from `start` on.
    pub fn find(&self, text: &[u8], start: usize) -> Option<(usize, usize)> {
        let tries = if matches!(self.tokens.first(), Some(Token::Star)) {
            1
        } else {
            usize::MAX
        };
        boundaries(text, start)
            .take(tries)
            .find_map(|at| Some((at, self.longest_at(text, at)?)))
    }

    /// Matches the leading tokens that leave no choice, and returns the others.
    fn fixed_prefix(&self, text: &[u8], mut at: usize) -> Option<(&[Token], usize)> {
        let mut tokens = self.tokens.as_slice();
        while let [
            token @ (Token::Literal(_) | Token::Any | Token::Set { .. }),
            rest @ ..,
        ] = tokens
        {
            at = self.step(token, text, at)?;
            tokens = rest;
        }
        Some((tokens, at))
    }

    fn fold(&self, number: u32) -> u32 {
        char::from_u32(number)
            .filter(|_| self.ignore_case)
            .map_or(number, |character| in_case(character, false).into())
    }

    fn step(&self, token: &Token, text: &[u8], at: usize) -> Option<usize> {
        let rest = text.get(at..).filter(|rest| !rest.is_empty())?;
        match token {
            Token::Literal(literal) if !self.ignore_case => {
                (rest[0] == literal[0] && rest.starts_with(literal)).then_some(at + literal.len())
            }
            Token::Literal(literal) => {
                let mut found = characters(rest);
                characters(literal).try_fold(at, |at, wanted| {
                    let (number, length) = code(found.next()?);
                    (self.fold(number) == self.fold(code(wanted).0)).then_some(at + length)
                })
            }
            Token::Set { negated, members } => {
                let (number, length) = code(rest);
                let found = members.iter().any(|member| match *member {
                    Member::Range(low, high) => {
                        (self.fold(low)..=self.fold(high)).contains(&self.fold(number))
                    }
                    Member::Class(test) => char::from_u32(number).is_some_and(test),
                });
                (found != *negated).then_some(at + length)
            }
            _ => Some(at + code(rest).1),
        }
    }

    /// Every position, in order, that `tokens` can reach from one of `positions`.
    fn ends(&self, tokens: &[Token], text: &[u8], mut positions: Vec<usize>) -> Vec<usize> {
        for token in tokens {
            let Some(&first) = positions.first() else {
                break;
            };
            positions = match token {
                Token::Star => boundaries(text, first).collect(),
                Token::Group(kind, alternatives) => {
                    self.group_ends(*kind, alternatives, text, positions)
                }
                _ => positions
                    .iter()
                    .filter_map(|&at| self.step(token, text, at))
                    .collect(),
            };
        }
        positions
    }

    fn group_ends(
        &self,
        kind: u8,
        alternatives: &[Vec<Token>],
        text: &[u8],
        starts: Vec<usize>,
    ) -> Vec<usize> {
        let once = |starts: &[usize]| -> Vec<usize> {
            alternatives
                .iter()
                .flat_map(|tokens| self.ends(tokens, text, starts.to_vec()))
                .collect()
        };
        let mut reached = std::collections::BTreeSet::new();
        if kind == b'!' {
            for start in starts {
                let mut matched = once(&[start]);
                matched.sort_unstable();
                reached.extend(
                    boundaries(text, start).filter(|end| matched.binary_search(end).is_err()),
                );
            }
            return reached.into_iter().collect();
        }
        let mut fresh = once(&starts);
        while !fresh.is_empty() {
            // Going on from a start again would double the work at each level of nesting.
            fresh.retain(|&end| reached.insert(end) && starts.binary_search(&end).is_err());
            fresh.sort_unstable();
            fresh = if b"*+".contains(&kind) {
                once(&fresh)
            } else {
                Vec::new()
            };
        }
        if b"?*".contains(&kind) {
            reached.extend(starts);
        }
        reached.into_iter().collect()
    }
}
