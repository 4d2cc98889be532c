//! The ways to cut text into fields.

use std::ops::Range;
use std::rc::Rc;

use tapebox_posix_regex::Regex;

use crate::characters;
use crate::regex::Pattern;

pub type Spans = Vec<Range<usize>>;

pub enum Splitter {
    Blanks,
    Characters,
    /// Either of two bytes, which differ only in paragraph mode.
    Bytes(u8, u8),
    Separator(Rc<Pattern>),
    /// `FPAT`.
    Content(Rc<Pattern>),
    /// `FIELDWIDTHS`: for each field, the characters to skip and to take.
    Widths(Vec<(usize, usize)>),
}

impl Splitter {
    /// What a value of `FS` means, unless it is a regex.
    pub fn plain(separator: &[u8], in_paragraphs: bool) -> Option<Self> {
        match *separator {
            [] => Some(Self::Characters),
            [b' '] => Some(Self::Blanks),
            [byte] => Some(Self::Bytes(byte, if in_paragraphs { b'\n' } else { byte })),
            _ => None,
        }
    }

    pub fn widths(list: &[u8]) -> Option<Self> {
        let words: Vec<&str> = str::from_utf8(list)
            .ok()?
            .split_ascii_whitespace()
            .collect();
        let widths = words.iter().enumerate().map(|(index, word)| {
            let (skip, width) = word.split_once(':').unwrap_or(("0", word));
            let width = if width == "*" && index + 1 == words.len() {
                usize::MAX
            } else {
                width.parse().ok()?
            };
            Some((skip.parse().ok()?, width)).filter(|_| width > 0)
        });
        widths.collect::<Option<_>>().map(Self::Widths)
    }

    /// Adds to `spans` until there are at least `wanted`. Returns whether that is all of them.
    pub fn split(&self, text: &[u8], ignore_case: bool, spans: &mut Spans, wanted: usize) -> bool {
        match self {
            _ if text.is_empty() => {}
            Self::Blanks => return split_at_blanks(text, spans, wanted),
            Self::Bytes(one, other) => return split_at_bytes(text, [*one, *other], spans, wanted),
            Self::Characters => split_by_widths(text, std::iter::repeat((0, 1)), spans),
            Self::Widths(widths) => split_by_widths(text, widths.iter().copied(), spans),
            Self::Separator(pattern) => split_at_matches(text, pattern.regex(ignore_case), spans),
            Self::Content(pattern) => spans.extend(pattern.regex(ignore_case).find_iter(text)),
        }
        true
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

/// Passes eight bytes at a time, as long as none is a space or a control character.
#[inline]
fn next_blank(text: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    while let Some(&bytes) = text[at..].first_chunk() {
        let word = u64::from_le_bytes(bytes);
        let low = word.wrapping_sub(ONES * 0x21) & !word & (ONES * 0x80);
        at += low.trailing_zeros() as usize / 8;
        if low != 0 {
            break;
        }
    }
    while text.get(at).is_some_and(|&byte| !is_blank(byte)) {
        at += 1;
    }
    at
}

fn split_at_blanks(text: &[u8], spans: &mut Spans, wanted: usize) -> bool {
    let mut start = spans.last().map_or(0, |last| last.end + 1);
    while spans.len() < wanted {
        match text.get(start) {
            None => return true,
            Some(&byte) if is_blank(byte) => start += 1,
            Some(_) => {
                let end = next_blank(text, start);
                spans.push(start..end);
                start = end + 1;
            }
        }
    }
    false
}

fn split_at_bytes(text: &[u8], [one, other]: [u8; 2], spans: &mut Spans, wanted: usize) -> bool {
    let mut start = spans.last().map_or(0, |last| last.end + 1);
    while spans.len() < wanted {
        let Some(length) = text[start..]
            .iter()
            .position(|&byte| byte == one || byte == other)
        else {
            spans.push(start..text.len());
            return true;
        };
        spans.push(start..start + length);
        start += length + 1;
    }
    false
}

fn split_by_widths(text: &[u8], widths: impl Iterator<Item = (usize, usize)>, spans: &mut Spans) {
    let mut end = 0;
    for (skip, width) in widths {
        if end == text.len() {
            break;
        }
        let start = end + characters::offset(&text[end..], skip);
        end = start + characters::offset(&text[start..], width);
        spans.push(start..end);
    }
}

fn split_at_matches(text: &[u8], regex: &Regex, spans: &mut Spans) {
    let mut start = 0;
    for separator in regex.find_iter(text).filter(|found| !found.is_empty()) {
        spans.push(start..separator.start);
        start = separator.end;
    }
    spans.push(start..text.len());
}
