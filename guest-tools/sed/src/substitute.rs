//! The replacement of an `s` command, and the table of a `y`.

use tapebox_posix_regex::{Regex, first_char, locale_is_utf8, sed_escape};

#[derive(Clone, Copy)]
enum Case {
    Upper,
    Lower,
}

enum Piece {
    Text(Vec<u8>),
    Group(usize),
    /// `\U`, `\L` and `\E`.
    CaseFromHere(Option<Case>),
    /// `\u` and `\l`.
    CaseOfNext(Case),
}

#[derive(Default)]
pub struct Replacement {
    pieces: Vec<Piece>,
    pub highest_group: usize,
}

impl Replacement {
    pub fn parse(mut rest: &[u8]) -> Self {
        let mut replacement = Self::default();
        while let [first, after @ ..] = rest {
            let (piece, used) = match (first, after) {
                (b'&', _) => (Piece::Group(0), 0),
                (b'\\', [digit @ b'0'..=b'9', ..]) => (Piece::Group(usize::from(digit - b'0')), 1),
                (b'\\', [b'U', ..]) => (Piece::CaseFromHere(Some(Case::Upper)), 1),
                (b'\\', [b'L', ..]) => (Piece::CaseFromHere(Some(Case::Lower)), 1),
                (b'\\', [b'E', ..]) => (Piece::CaseFromHere(None), 1),
                (b'\\', [b'u', ..]) => (Piece::CaseOfNext(Case::Upper), 1),
                (b'\\', [b'l', ..]) => (Piece::CaseOfNext(Case::Lower), 1),
                (b'\\', &[next, ..]) => {
                    let (byte, used) = sed_escape(after).unwrap_or((next, 1));
                    (Piece::Text(vec![byte]), used)
                }
                _ => (Piece::Text(vec![*first]), 0),
            };
            rest = &after[used..];
            if let Piece::Group(number) = piece {
                replacement.highest_group = replacement.highest_group.max(number);
            }
            match (replacement.pieces.last_mut(), piece) {
                (Some(Piece::Text(text)), Piece::Text(more)) => text.extend(more),
                (_, piece) => replacement.pieces.push(piece),
            }
        }
        replacement
    }

    /// The complaint, if it names a group that `regex` lacks.
    #[inline]
    pub fn missing_group(&self, regex: &Regex) -> Option<String> {
        let group = self.highest_group;
        (group > regex.group_count())
            .then(|| format!("invalid reference \\{group} on `s' command's RHS"))
    }

    #[inline]
    pub fn expand<'a>(&'a self, group: impl Fn(usize) -> &'a [u8], into: &mut Vec<u8>) {
        let (mut lasting, mut next) = (None, None);
        for piece in &self.pieces {
            let mut text = match *piece {
                Piece::Text(ref text) => text,
                Piece::Group(number) => group(number),
                Piece::CaseFromHere(case) => {
                    (lasting, next) = (case, None);
                    continue;
                }
                Piece::CaseOfNext(case) => {
                    next = Some(case);
                    continue;
                }
            };
            while !text.is_empty()
                && let Some(case) = next.take().or(lasting)
            {
                convert(take_character(&mut text), case, into);
            }
            into.extend_from_slice(text);
        }
    }
}

fn take_character<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let length = first_char(text)
        .filter(|_| locale_is_utf8())
        .map_or(1, char::len_utf8);
    text.split_off(..length).unwrap_or_default()
}

fn convert(character: &[u8], case: Case, into: &mut Vec<u8>) {
    // As in the C library, a character whose other case takes several stays as it is.
    fn only(mut mapped: impl ExactSizeIterator<Item = char>) -> Option<char> {
        mapped.next().filter(|_| mapped.len() == 0)
    }
    let converted = first_char(character).and_then(|c| match case {
        Case::Upper => only(c.to_uppercase()),
        Case::Lower => only(c.to_lowercase()),
    });
    match converted {
        Some(c) => into.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        None => into.extend_from_slice(character),
    }
}

/// Resolves the escapes in the text of `a`, `i`, `c` or `y`.
pub fn unescape(mut rest: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while let [first, after @ ..] = rest {
        let (byte, used) = match (first, after) {
            (b'\\', &[next, ..]) => sed_escape(after).unwrap_or((next, 1)),
            _ => (*first, 0),
        };
        text.push(byte);
        rest = &after[used..];
    }
    text
}

pub enum Transliteration {
    Bytes(Box<[u8; 256]>),
    Characters(Vec<(Vec<u8>, Vec<u8>)>),
}

impl Transliteration {
    /// None if the two differ in length.
    pub fn new(from: &[u8], to: &[u8]) -> Option<Self> {
        let characters = |mut text: &[u8]| -> Vec<Vec<u8>> {
            std::iter::from_fn(|| (!text.is_empty()).then(|| take_character(&mut text).to_vec()))
                .collect()
        };
        let (old, new) = (characters(from), characters(to));
        if old.len() != new.len() {
            return None;
        }
        if !(from.is_ascii() && to.is_ascii()) {
            return Some(Self::Characters(old.into_iter().zip(new).collect()));
        }
        let mut table = Box::new(std::array::from_fn(|byte| byte as u8));
        from.iter()
            .zip(to)
            .rev()
            .for_each(|(&old, &new)| table[usize::from(old)] = new);
        Some(Self::Bytes(table))
    }

    pub fn apply(&self, text: &mut Vec<u8>) {
        match self {
            Self::Bytes(table) => text
                .iter_mut()
                .for_each(|byte| *byte = table[usize::from(*byte)]),
            Self::Characters(pairs) => {
                let original = std::mem::replace(text, Vec::with_capacity(text.len()));
                let mut rest = &original[..];
                while !rest.is_empty() {
                    let character = take_character(&mut rest);
                    let pair = pairs.iter().find(|(old, _)| old == character);
                    text.extend_from_slice(pair.map_or(character, |(_, new)| new));
                }
            }
        }
    }
}
