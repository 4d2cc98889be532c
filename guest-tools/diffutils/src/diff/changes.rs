//! Finds the changes between two lists of lines.
//!
//! Many diffs are equally short. To pick GNU's, this takes its steps: leave out the common ends, set
//! aside lines that cannot match or match too often, search the rest, and slide the results. No
//! diffing library does the second and the fourth in the same way.

use std::ops::Range;

use super::settings::{Kind, Settings};
use super::{classes, search};
use crate::lines::{trim_end, without_newline};

/// Lines of the first file that give way to lines of the second.
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Whether `-B` or `-I` covers all its lines.
    pub ignored: bool,
}

impl Change {
    pub fn kind(&self) -> Kind {
        match (self.old.is_empty(), self.new.is_empty()) {
            (true, _) => Kind::New,
            (_, true) => Kind::Old,
            _ => Kind::Changed,
        }
    }
}

pub fn find(settings: &Settings, lines: [&[&[u8]]; 2]) -> Vec<Change> {
    let [old, new] = lines;
    let start = old
        .iter()
        .zip(new)
        .take_while(|(one, other)| one == other)
        .count();
    let start = start.saturating_sub(settings.horizon);
    let from_end = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = from_end
        .take_while(|(one, other)| one == other)
        .count()
        .saturating_sub(settings.horizon);
    let (classes, class_count) = classes::classify(
        settings,
        lines.map(|lines| &lines[start..lines.len() - end]),
    );

    let mut changed = [(0, 1), (1, 0)].map(|(side, other)| match settings.minimal {
        true => vec![false; classes[side].len()],
        false => set_aside(&classes[side], &classes[other], class_count),
    });
    let kept = [0, 1].map(|side| {
        let lines = classes[side].iter().zip(&changed[side]);
        lines
            .filter_map(|(&class, &aside)| (!aside).then_some(class))
            .collect::<Vec<_>>()
    });
    for (changed, found) in
        changed
            .iter_mut()
            .zip(search::unmatched(&kept[0], &kept[1], settings.minimal))
    {
        changed
            .iter_mut()
            .filter(|aside| !**aside)
            .zip(found)
            .for_each(|(line, found)| *line = found);
    }
    let [mut deleted, mut inserted] = changed;
    slide(&mut deleted, &inserted, &classes[0]);
    slide(&mut inserted, &deleted, &classes[1]);

    let mut changes = Vec::new();
    let (mut x, mut y) = (0, 0);
    while x < deleted.len() || y < inserted.len() {
        let (x_end, y_end) = (run_end(&deleted, x), run_end(&inserted, y));
        if (x_end, y_end) != (x, y) {
            let (from, to) = (start + x..start + x_end, start + y..start + y_end);
            let mut affected = old[from.clone()].iter().chain(&new[to.clone()]);
            let ignored =
                settings.ignores_lines() && affected.all(|line| is_ignored(settings, line));
            changes.push(Change {
                old: from,
                new: to,
                ignored,
            });
        }
        (x, y) = (x_end + 1, y_end + 1);
    }
    changes
}

fn is_ignored(settings: &Settings, line: &[u8]) -> bool {
    let line = without_newline(line);
    let content = if settings.overlook.space_at_end() {
        trim_end(line)
    } else {
        line
    };
    settings.ignore_blank_lines && content.is_empty()
        || settings
            .ignored_lines
            .iter()
            .any(|regex| regex.is_match(line))
}

/// The first index from `from` on that is not marked.
fn run_end(marks: &[bool], from: usize) -> usize {
    from + marks.iter().skip(from).take_while(|&&mark| mark).count()
}

/// The start of the marked run that ends just before `end`.
fn run_start(marks: &[bool], end: usize) -> usize {
    end - marks[..end].iter().rev().take_while(|&&mark| mark).count()
}

#[derive(Clone, Copy, PartialEq)]
enum Prospect {
    /// It takes part in the search.
    Candidate,
    /// The other file has no such line.
    Hopeless,
    /// The other file has many.
    Frequent,
}

/// The largest power of two whose square is at most `number`, and at least 1.
fn rough_root(number: usize) -> usize {
    1 << (number.max(1).ilog2() / 2)
}

/// Marks the lines that are changed without a search: those that the other file lacks, and
/// frequent ones (blank lines, closing braces) that are scattered among those.
fn set_aside(classes: &[u32], other: &[u32], class_count: usize) -> Vec<bool> {
    let mut counts = vec![0; class_count];
    other.iter().for_each(|&class| counts[class as usize] += 1);
    let many = 5 * rough_root(classes.len() / 64);
    let prospect = |&class: &u32| match counts[class as usize] {
        0 => Prospect::Hopeless,
        count if count > many => Prospect::Frequent,
        _ => Prospect::Candidate,
    };
    let mut prospects: Vec<_> = classes.iter().map(prospect).collect();
    for stretch in prospects.split_mut(|&line| line == Prospect::Candidate) {
        let hopeless = |line: &Prospect| *line == Prospect::Hopeless;
        let start = stretch.iter().position(hopeless).unwrap_or(0);
        let end = stretch
            .iter()
            .rposition(hopeless)
            .map_or(0, |last| last + 1);
        stretch[..start].fill(Prospect::Candidate);
        stretch[end..].fill(Prospect::Candidate);
        reprieve_frequent(&mut stretch[start..end]);
    }
    prospects
        .iter()
        .map(|&line| line != Prospect::Candidate)
        .collect()
}

/// Returns to the search the frequent lines of `stretch` that are too many, too close together,
/// or near one of its ends.
fn reprieve_frequent(stretch: &mut [Prospect]) {
    let too_many = 4 * stretch
        .iter()
        .filter(|&&line| line == Prospect::Frequent)
        .count()
        > stretch.len();
    let longest = rough_root(stretch.len() / 4);
    for run in stretch.split_mut(|&line| line == Prospect::Hopeless) {
        if too_many || run.len() > longest {
            run.fill(Prospect::Candidate);
        }
    }
    reprieve_edge(stretch.iter_mut());
    reprieve_edge(stretch.iter_mut().rev());
}

/// An edge ends after three hopeless lines in a row, or at the first that is eight lines in.
fn reprieve_edge<'a>(lines: impl Iterator<Item = &'a mut Prospect>) {
    let mut in_a_row = 0;
    for (depth, line) in lines.enumerate() {
        if *line != Prospect::Hopeless {
            (*line, in_a_row) = (Prospect::Candidate, 0);
        } else if depth >= 8 || in_a_row == 2 {
            break;
        } else {
            in_a_row += 1;
        }
    }
}

/// Moves each run of changed lines along equal lines: first to merge with its neighbours, then as
/// far down as it goes, or to the last place where it faces a change in the other file.
fn slide(changed: &mut [bool], other: &[bool], classes: &[u32]) {
    // The n-th unchanged line of one file matches the n-th of the other, so the number of unchanged
    // lines above a run tells whether the other file has a change at the same place.
    let faces_change: Vec<bool> = other
        .split(|&mark| !mark)
        .map(|run| !run.is_empty())
        .collect();
    let (mut end, mut above) = (0, 0);
    while end < changed.len() {
        if !changed[end] {
            (end, above) = (end + 1, above + 1);
            continue;
        }
        let mut start = end;
        end = run_end(changed, end);
        let facing_end = loop {
            let length = end - start;
            while start > 0 && classes[start - 1] == classes[end - 1] {
                changed.swap(start - 1, end - 1);
                (start, end, above) = (run_start(changed, start - 1), end - 1, above - 1);
            }
            let mut facing_end = faces_change[above].then_some(end);
            while end < changed.len() && classes[start] == classes[end] {
                changed.swap(start, end);
                (start, end, above) = (start + 1, run_end(changed, end + 1), above + 1);
                facing_end = faces_change[above].then_some(end).or(facing_end);
            }
            if end - start == length {
                break facing_end;
            }
        };
        while facing_end.is_some_and(|facing_end| facing_end < end) {
            (start, end, above) = (start - 1, end - 1, above - 1);
            changed.swap(start, end);
        }
    }
}
