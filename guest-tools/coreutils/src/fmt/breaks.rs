//! Chooses a paragraph's line breaks by least cost. The weights are those that give GNU's breaks.

const PER_LINE: i64 = 4900;
const AFTER_SENTENCE: i64 = -2500;
const AFTER_ABBREVIATION: i64 = 360_000;
const AT_PUNCTUATION: i64 = -1600;
const STRANDED_FIRST_WORD: i64 = 40_000;
const STRANDED_LAST_WORD: i64 = 22_500;

pub struct Word {
    pub text: Vec<u8>,
    /// The width of the space after it.
    pub gap: usize,
    pub ends_sentence: bool,
}

pub fn has_full_stop(text: &[u8]) -> bool {
    let last = text.iter().rfind(|byte| !b")]'\"".contains(byte));
    matches!(last, Some(b'.' | b'?' | b'!'))
}

#[derive(Default)]
pub struct Shape {
    pub width: usize,
    pub goal: usize,
    pub first_indent: usize,
    pub other_indent: usize,
    /// The length of the paragraph's last written line, or 0.
    pub previous_length: usize,
}

/// The best line that starts at some word.
#[derive(Clone, Copy, Default)]
pub struct Line {
    /// The index of the first word that it leaves out.
    pub end: usize,
    pub length: usize,
    /// The cost of this line and all that follow.
    pub cost: i64,
}

/// The best line from each word, and an empty one from the end.
pub fn plan(words: &[Word], shape: &Shape) -> Vec<Line> {
    let miss = |a: usize, b: usize| (a.abs_diff(b).min(1 << 20) as i64).pow(2);
    let mut lines = vec![Line::default(); words.len() + 1];
    for start in (0..words.len()).rev() {
        let mut length = if start == 0 {
            shape.first_indent
        } else {
            shape.other_indent
        };
        length += words[start].text.len();
        let mut best = Line {
            cost: i64::MAX,
            ..Line::default()
        };
        for end in start + 1..=words.len() {
            let next = lines[end];
            let mut cost = next.cost;
            if end < words.len() {
                cost += 100 * miss(length, shape.goal);
                if next.end < words.len() {
                    cost += 50 * miss(length, next.length);
                }
            }
            if start == 0 && shape.previous_length > 0 {
                cost += 50 * miss(length, shape.previous_length);
            }
            if cost < best.cost {
                best = Line { end, length, cost };
            }
            length += words[end - 1].gap + words.get(end).map_or(0, |word| word.text.len());
            if length >= shape.width {
                break;
            }
        }
        best.cost += PER_LINE + cost_of_break(&words[..start], &words[start]);
        lines[start] = best;
    }
    lines
}

fn cost_of_break(before: &[Word], after: &Word) -> i64 {
    let stranded = |weight: i64, word: &Word| weight / (word.text.len() as i64 + 2);
    let ending = match before {
        [.., last] if has_full_stop(&last.text) && last.ends_sentence => AFTER_SENTENCE,
        [.., last] if has_full_stop(&last.text) => AFTER_ABBREVIATION,
        [.., last] if last.text.last().is_some_and(u8::is_ascii_punctuation) => AT_PUNCTUATION,
        [.., earlier, last] if earlier.ends_sentence => stranded(STRANDED_FIRST_WORD, last),
        _ => 0,
    };
    let beginning = match after.text.first() {
        Some(b'(' | b'[' | b'\'' | b'`' | b'"') => AT_PUNCTUATION,
        _ if after.ends_sentence => stranded(STRANDED_LAST_WORD, after),
        _ => 0,
    };
    ending + beginning
}
