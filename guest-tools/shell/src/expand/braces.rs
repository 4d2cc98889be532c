//! Brace expansion, which works on a word's source text.

use crate::ast::Word;
use crate::text::{Bytes, MOST_NESTING, decimal, stack_is_low};

/// More words than this would not fit in memory.
const MOST_WORDS: usize = 1 << 24;

/// The source of each resulting word, or nothing if there are too many or the braces nest too deeply.
pub fn expand(word: &Word) -> Option<Vec<Bytes>> {
    word.braces
        .iter()
        .try_fold(0, |depth: u32, &at| match word.source[at] {
            b'{' => (depth < MOST_NESTING).then_some(depth + 1),
            b'}' => Some(depth.saturating_sub(1)),
            _ => Some(depth),
        })?;
    stretch(&word.source, &word.braces, 0, word.source.len())
}

/// Expands `source[start..end]`, whose unquoted braces and commas are at `marks`.
fn stretch(source: &[u8], mut marks: &[usize], mut start: usize, end: usize) -> Option<Vec<Bytes>> {
    if stack_is_low() {
        return None;
    }
    let mut words = vec![Vec::new()];
    while let Some(&open) = marks.first() {
        let Some(dividers) = dividers(source, marks) else {
            marks = &marks[1..];
            continue;
        };
        let last = dividers[dividers.len() - 1];
        let mut choices = Vec::new();
        if dividers.len() > 2 {
            for pair in dividers.windows(2) {
                choices.extend(stretch(
                    source,
                    &marks[pair[0] + 1..pair[1]],
                    marks[pair[0]] + 1,
                    marks[pair[1]],
                )?);
                if choices.len() > MOST_WORDS {
                    return None;
                }
            }
        } else if let Some(sequence) = Sequence::parse(&source[open + 1..marks[last]]) {
            choices = sequence.words()?;
        } else {
            marks = &marks[1..];
            continue;
        }
        words
            .len()
            .checked_mul(choices.len())
            .filter(|&count| count <= MOST_WORDS)?;
        let between = &source[start..open];
        words = words
            .iter()
            .flat_map(|word| {
                choices
                    .iter()
                    .map(move |choice| [word, between, choice].concat())
            })
            .collect();
        start = marks[last] + 1;
        marks = &marks[last + 1..];
    }
    for word in &mut words {
        word.extend_from_slice(&source[start..end]);
    }
    Some(words)
}

/// If the first mark opens a pair of braces, the indices of those and of the commas between.
fn dividers(source: &[u8], marks: &[usize]) -> Option<Vec<usize>> {
    let mut found = Vec::new();
    let mut depth = 0;
    for (index, &at) in marks.iter().enumerate() {
        depth += i32::from(source[at] == b'{');
        match depth {
            0 => return None,
            1 => found.push(index),
            _ => {}
        }
        depth -= i32::from(source[at] == b'}');
        if depth == 0 {
            return Some(found);
        }
    }
    None
}

struct Sequence {
    first: i64,
    last: i64,
    step: u64,
    /// How many digits to pad numbers to. Letters have none.
    width: Option<usize>,
}

impl Sequence {
    fn parse(text: &[u8]) -> Option<Self> {
        let terms: Vec<&str> = str::from_utf8(text).ok()?.split("..").collect();
        let (first, last, step) = match terms[..] {
            [first, last] => (first, last, 1),
            [first, last, step] => (first, last, step.parse::<i64>().ok()?.unsigned_abs().max(1)),
            _ => return None,
        };
        if let (&[first], &[last]) = (first.as_bytes(), last.as_bytes())
            && first.is_ascii_alphabetic()
            && last.is_ascii_alphabetic()
        {
            return Some(Self {
                first: first.into(),
                last: last.into(),
                step,
                width: None,
            });
        }
        let padded = |term: &str| matches!(term.as_bytes(), [b'0', _, ..] | [b'-', b'0', _, ..]);
        let width = if padded(first) || padded(last) {
            first.len().max(last.len())
        } else {
            0
        };
        Some(Self {
            first: first.parse().ok()?,
            last: last.parse().ok()?,
            step,
            width: Some(width),
        })
    }

    fn words(&self) -> Option<Vec<Bytes>> {
        let steps = Some(self.first.abs_diff(self.last) / self.step)
            .filter(|&steps| steps < MOST_WORDS as u64)?;
        let word = |index: u64| {
            let distance = index * self.step;
            let value = if self.first <= self.last {
                self.first.wrapping_add_unsigned(distance)
            } else {
                self.first.wrapping_sub_unsigned(distance)
            };
            match self.width {
                Some(width) => zero_padded(value, width),
                None if (value as u8).is_ascii_alphabetic() => vec![value as u8],
                None if value as u8 == b'\\' => b"''".to_vec(),
                None => vec![b'\\', value as u8],
            }
        };
        Some((0..=steps).map(word).collect())
    }
}

/// `format!` takes no width above 65,535.
fn zero_padded(value: i64, width: usize) -> Bytes {
    let mut text = decimal(value);
    let (sign, zeros) = (usize::from(value < 0), width.saturating_sub(text.len()));
    text.splice(sign..sign, std::iter::repeat_n(b'0', zeros));
    text
}
