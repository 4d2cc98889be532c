//! The backtracker. Its stack is on the heap, so long texts cannot overflow the real one.

use std::ops::Range;

use crate::class::{Class, Named, Wide};
use crate::program::{Instruction, Memo, Program};
use crate::text::{cases, first_char, is_continuation, last_char};
use crate::tree::{Anchor, Probe};

pub(crate) const UNSET: usize = usize::MAX;

/// Which of the matches from one start is wanted.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    First,
    Longest,
    EndingAt(usize),
}

/// What to do after a failure.
enum Frame {
    Try {
        next: usize,
        at: usize,
    },
    /// Gives back a character of a run that stands at `at` and may shrink to `floor`.
    Shrink {
        next: usize,
        floor: usize,
        at: usize,
        wide: bool,
    },
    Restore {
        slot: usize,
        value: usize,
    },
}

/// Memory that one search leaves to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    /// The bounds of the groups, after a match.
    pub slots: Vec<usize>,
    stack: Vec<Frame>,
    /// A bit for each memo at each position from `origin` on.
    visited: Vec<u32>,
    origin: usize,
}

pub(crate) struct Search<'a> {
    program: &'a Program,
    text: &'a [u8],
    scratch: &'a mut Scratch,
}

impl<'a> Search<'a> {
    pub fn new(program: &'a Program, text: &'a [u8], scratch: &'a mut Scratch) -> Self {
        scratch.slots.clear();
        scratch.slots.resize(program.slots, UNSET);
        scratch.stack.clear();
        scratch.visited.clear();
        scratch.origin = 0;
        Self {
            program,
            text,
            scratch,
        }
    }

    /// The leftmost match at `from` or later.
    pub fn find(&mut self, from: usize, goal: Goal) -> Option<Range<usize>> {
        let mut start = from;
        loop {
            if let Some(first_bytes) = &self.program.first_bytes {
                start += self
                    .text
                    .get(start..)?
                    .iter()
                    .position(|&byte| first_bytes[usize::from(byte)])?;
            }
            let remembered = self.scratch.visited.len() as u64 * 32;
            if self.bit(start, 0) >= remembered {
                self.scratch.visited.clear();
                self.scratch.origin = start;
            }
            self.scratch.slots[0] = start;
            if let Some(end) = self.run(0, start, goal) {
                self.scratch.slots[1] = end;
                return Some(self.scratch.slots[0]..end);
            }
            if self.program.anchored || start >= self.text.len() {
                return None;
            }
            let by_character = self.program.alphabet.utf8 && self.program.first_bytes.is_none();
            start += first_char(&self.text[start..])
                .filter(|_| by_character)
                .map_or(1, char::len_utf8);
        }
    }

    fn bit(&self, at: usize, memo: usize) -> u64 {
        (at - self.scratch.origin) as u64 * self.program.memos as u64 + memo as u64
    }

    /// Returns false if the search has been here before.
    #[inline]
    fn visit(&mut self, memo: Memo, at: usize) -> bool {
        let Some(memo) = memo else { return true };
        let bit = self.bit(at, memo);
        let (index, mask) = ((bit / 32) as usize, 1 << (bit % 32));
        let visited = &mut self.scratch.visited;
        if index >= visited.len() {
            visited.resize(index + 8, 0);
        }
        let is_new = visited[index] & mask == 0;
        visited[index] |= mask;
        is_new
    }

    /// Follows the program from instruction `next` at position `at`, and returns the match's end.
    fn run(&mut self, mut next: usize, mut at: usize, goal: Goal) -> Option<usize> {
        let (program, text) = (self.program, self.text);
        let base = self.scratch.stack.len();
        let mut longest: Option<(usize, Vec<usize>)> = None;
        loop {
            next += 1;
            let reached = match program.instructions[next - 1] {
                Instruction::Text { ref bytes, fold } => {
                    let same =
                        |(&a, &b): (&u8, &u8)| a == b || (fold && a.to_ascii_lowercase() == b);
                    let end = at + bytes.len();
                    text.get(at..end)
                        .filter(|ahead| ahead.iter().zip(bytes).all(same))
                        .map(|_| end)
                }
                Instruction::Class(ref class) => class.step(text, at),
                Instruction::Run {
                    ref class,
                    min,
                    max,
                    memo,
                } => self.take_run(class, (min, max), memo, next, at),
                Instruction::Anchor(anchor) => self.holds(anchor, at).then_some(at),
                Instruction::Fork { otherwise, memo } => self.visit(memo, at).then(|| {
                    self.scratch.stack.push(Frame::Try {
                        next: otherwise,
                        at,
                    });
                    at
                }),
                Instruction::Jump(target) => {
                    next = target;
                    continue;
                }
                Instruction::Save(slot) => {
                    let value = std::mem::replace(&mut self.scratch.slots[slot], at);
                    self.scratch.stack.push(Frame::Restore { slot, value });
                    continue;
                }
                Instruction::LoopIfMoved { slot, start } => {
                    if self.scratch.slots[slot] != at {
                        next = start;
                    }
                    continue;
                }
                Instruction::BackReference { number, fold } => self.repeat_group(number, fold, at),
                Instruction::Probe { kind, after } => {
                    self.probe(kind, std::mem::replace(&mut next, after), at)
                }
                Instruction::Fail => None,
                Instruction::Match => match goal {
                    Goal::EndingAt(end) if end != at => None,
                    Goal::Longest if at < text.len() => {
                        if longest.as_ref().is_none_or(|(end, _)| *end < at) {
                            longest = Some((at, self.scratch.slots.clone()));
                        }
                        None
                    }
                    _ => return Some(at),
                },
            };
            match reached.map(|at| (next, at)).or_else(|| self.retreat(base)) {
                Some(place) => (next, at) = place,
                None => {
                    let (end, slots) = longest?;
                    self.scratch.slots = slots;
                    return Some(end);
                }
            }
        }
    }

    fn probe(&mut self, kind: Probe, body: usize, at: usize) -> Option<usize> {
        let base = self.scratch.stack.len();
        let end = match kind {
            Probe::Behind { most_bytes, .. } => (at.saturating_sub(most_bytes)..=at)
                .find_map(|start| self.run(body, start, Goal::EndingAt(at))),
            _ => self.run(body, at, Goal::First),
        };
        let untried = |frame: &mut Frame| !matches!(frame, Frame::Restore { .. });
        self.scratch
            .stack
            .extract_if(base.., untried)
            .for_each(drop);
        match kind {
            Probe::Atomic => end,
            Probe::Ahead { negated } | Probe::Behind { negated, .. } => {
                (end.is_some() != negated).then_some(at)
            }
        }
    }

    /// The instruction and position of the latest untried path above `base` on the stack.
    fn retreat(&mut self, base: usize) -> Option<(usize, usize)> {
        while self.scratch.stack.len() > base {
            match self.scratch.stack.pop()? {
                Frame::Try { next, at } => return Some((next, at)),
                Frame::Restore { slot, value } => self.scratch.slots[slot] = value,
                Frame::Shrink {
                    next,
                    floor,
                    at,
                    wide,
                } => {
                    let taken = &self.text[floor..at];
                    let wanted = match &self.program.instructions[next] {
                        Instruction::Text { bytes, fold: false } => bytes.first(),
                        _ => None,
                    };
                    let may_stop = |&byte: &u8| {
                        !(wide && is_continuation(byte)) && wanted.is_none_or(|&b| b == byte)
                    };
                    if let Some(length) = taken.iter().rposition(may_stop) {
                        let at = floor + length;
                        self.scratch.stack.push(Frame::Shrink {
                            next,
                            floor,
                            at,
                            wide,
                        });
                        return Some((next, at));
                    }
                }
            }
        }
        None
    }

    fn take_run(
        &mut self,
        class: &Class,
        (min, max): (usize, Option<usize>),
        memo: Memo,
        next: usize,
        start: usize,
    ) -> Option<usize> {
        let floor = (0..min).try_fold(start, |at, _| class.step(self.text, at))?;
        if !self.visit(memo, floor) {
            return None;
        }
        // An unbounded run that meets an earlier one has nothing new to try from there on.
        let memo = memo.filter(|_| max.is_none());
        let mut at = floor;
        for _ in min..max.unwrap_or(usize::MAX) {
            match class.step(self.text, at) {
                Some(further) if self.visit(memo, further) => at = further,
                _ => break,
            }
        }
        if at > floor {
            let wide = class.wide != Wide::None;
            self.scratch.stack.push(Frame::Shrink {
                next,
                floor,
                at,
                wide,
            });
        }
        Some(at)
    }

    fn holds(&self, anchor: Anchor, at: usize) -> bool {
        let (before, after) = self.text.split_at(at);
        let is_word = |c: Option<char>| {
            c.is_some_and(|c| {
                (self.program.alphabet.wide_words || c.is_ascii()) && Named::Word.contains(c)
            })
        };
        let ends_line = |&byte: &u8| byte == self.program.alphabet.line_end;
        // glibc's anchors read an invalid byte as Latin-1. `grep -w` does not.
        let is_glibc = !matches!(anchor, Anchor::NoWordBefore | Anchor::NoWordAfter);
        let latin1 = |byte: Option<&u8>| byte.filter(|_| is_glibc).map(|&byte| char::from(byte));
        let word_before = || is_word(last_char(before).or(latin1(before.last())));
        let word_after = || is_word(first_char(after).or(latin1(after.first())));
        match anchor {
            Anchor::TextStart => before.is_empty(),
            Anchor::TextEnd => after.is_empty(),
            Anchor::LineStart => before.last().is_none_or(ends_line),
            Anchor::LineEnd => after.first().is_none_or(ends_line),
            Anchor::WordBoundary => word_before() != word_after(),
            Anchor::NoWordBoundary => word_before() == word_after(),
            Anchor::WordStart => !word_before() && word_after(),
            Anchor::WordEnd => word_before() && !word_after(),
            Anchor::NoWordBefore => !word_before(),
            Anchor::NoWordAfter => !word_after(),
        }
    }

    fn repeat_group(&self, number: usize, fold: bool, mut at: usize) -> Option<usize> {
        let slots = &self.scratch.slots;
        let mut earlier = self.text.get(slots[2 * number]..slots[2 * number + 1])?;
        if !fold {
            return self.text[at..]
                .starts_with(earlier)
                .then_some(at + earlier.len());
        }
        while let Some(byte) = earlier.first() {
            let (old, new) = match (first_char(earlier), first_char(&self.text[at..])) {
                (Some(old), Some(new))
                    if self.program.alphabet.utf8 && cases(old).contains(&new) =>
                {
                    (old.len_utf8(), new.len_utf8())
                }
                _ if byte.eq_ignore_ascii_case(self.text.get(at)?) => (1, 1),
                _ => return None,
            };
            earlier = &earlier[old..];
            at += new;
        }
        Some(at)
    }
}
