//! Finds where hunks fit in a file, and builds the result.

use super::hunk::{Hunk, Line};
use super::settings::Settings;
use super::tell;
use crate::lines::without_newline;

pub struct Editor<'a> {
    settings: &'a Settings,
    lines: &'a [&'a [u8]],
    /// How many of the file's lines have been copied or dropped.
    done: i64,
    /// How far from its stated place the last hunk was found.
    pub offset: i64,
    /// How many lines the hunks so far have added.
    pub growth: i64,
    output: Vec<u8>,
}

impl<'a> Editor<'a> {
    pub fn new(settings: &'a Settings, lines: &'a [&'a [u8]]) -> Self {
        Self {
            settings,
            lines,
            done: 0,
            offset: 0,
            growth: 0,
            output: Vec::new(),
        }
    }

    /// The number of the line where the hunk's old text starts, the nearest to where it is expected.
    ///
    /// `fuzz` lines of the longer margin need not match. A hunk with a short margin was made at the
    /// start or the end of a file and must go there, unless the fuzz makes up for it.
    pub fn locate(&mut self, hunk: &Hunk, fuzz: i64) -> Option<i64> {
        let expected = hunk.old.start + self.offset;
        let (length, file_length) = (hunk.old.length(), self.lines.len() as i64);
        if length == 0 {
            return (expected != 0).then_some(expected);
        }
        let (before, after) = hunk.margins();
        let (skip_before, skip_after) = (
            fuzz + before - before.max(after),
            fuzz + after - before.max(after),
        );
        let fits = |start: &i64| {
            let compared = skip_before.max(0)..length - skip_after.max(0);
            compared
                .into_iter()
                .all(|index| self.line_matches(start + index, &hunk.old.lines[index as usize]))
        };
        let (earliest, latest) = (
            self.done + 1,
            file_length - (length - skip_after.max(0)) + 1,
        );
        let found = if skip_before < 0 && hunk.old.start <= 1 {
            Some(1)
                .filter(|start| self.done <= before && *start <= latest)
                .filter(fits)
        } else if skip_after < 0 {
            Some(latest).filter(|start| *start >= earliest).filter(fits)
        } else if expected > latest {
            (earliest..=latest).rev().find(fits)
        } else if expected < earliest {
            // A fit among the lines that are done is reported as hunks out of order.
            let mirrored = (2 * expected - earliest).max(1);
            std::iter::once(earliest)
                .chain(mirrored..=latest)
                .find(fits)
        } else {
            let distances = 0..=(latest - expected).max(expected - earliest);
            let tries = distances.flat_map(|distance| [expected + distance, expected - distance]);
            tries
                .filter(|start| (earliest..=latest).contains(start))
                .find(fits)
        }?;
        self.offset = found - hunk.old.start;
        Some(found)
    }

    fn line(&self, number: i64) -> Option<&'a [u8]> {
        self.lines.get(usize::try_from(number - 1).ok()?).copied()
    }

    fn line_matches(&self, number: i64, wanted: &Line) -> bool {
        self.line(number)
            .is_some_and(|line| match self.settings.loose_blanks {
                true => words(line).eq(words(&wanted.text)),
                false => line == wanted.text,
            })
    }

    /// Whether the file around line `near` and the hunk disagree about carriage returns.
    pub fn line_endings_differ(&self, hunk: &Hunk, near: i64) -> bool {
        let line = self.line(near.min(self.lines.len() as i64));
        let pair = line.zip(hunk.old.lines.first());
        pair.is_some_and(|(line, wanted)| line.ends_with(b"\r\n") != wanted.text.ends_with(b"\r\n"))
    }

    /// Applies the hunk at line `start`. Context comes from the file, since it may be fuzzy.
    pub fn apply(&mut self, hunk: &Hunk, start: i64) -> bool {
        let mut above = start - 1;
        for (removed, added) in hunk.steps() {
            if !removed.is_empty() || !added.is_empty() {
                if self.done > above {
                    tell("misordered hunks! output would be garbled\n");
                    return false;
                }
                self.copy_through(above);
                self.replace(removed, added);
                self.done += removed.len() as i64;
            }
            above += removed.len() as i64 + 1;
        }
        self.growth += hunk.new.length() - hunk.old.length();
        true
    }

    fn replace(&mut self, removed: &[Line], added: &[Line]) {
        let Some(name) = &self.settings.ifdef else {
            return added.iter().for_each(|line| self.write(&line.text));
        };
        let test: &[u8] = if removed.is_empty() {
            b"#ifdef "
        } else {
            b"#ifndef "
        };
        self.write(&[test, name, b"\n"].concat());
        removed.iter().for_each(|line| self.write(&line.text));
        if !removed.is_empty() && !added.is_empty() {
            self.write(b"#else\n");
        }
        added.iter().for_each(|line| self.write(&line.text));
        self.write(b"#endif\n");
    }

    fn copy_through(&mut self, last: i64) {
        for number in self.done + 1..=last.min(self.lines.len() as i64) {
            self.write(self.line(number).unwrap_or_default());
        }
        self.done = self.done.max(last);
    }

    /// Only the very last line may lack a newline.
    fn write(&mut self, line: &[u8]) {
        if self.output.last().is_some_and(|&last| last != b'\n') {
            self.output.push(b'\n');
        }
        self.output.extend_from_slice(line);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.copy_through(self.lines.len() as i64);
        self.output
    }
}

/// What stands between a line's runs of blanks. Blanks at its start count, and at its end do not.
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = without_newline(line)
        .split(|byte| b" \t".contains(byte))
        .enumerate();
    words
        .filter(|(index, word)| *index == 0 || !word.is_empty())
        .map(|(_, word)| word)
}
