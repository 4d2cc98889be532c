//! Numbers the lines so that those which count as equal get the same number.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tapebox_toolkit::is_space;

use super::settings::{Overlook, Settings};
use crate::lines::trim_end;

/// Each line's class, and a number above them all. A class is the index of its first line, counting
/// through both files.
pub fn classify<'a>(settings: &Settings, [old, new]: [&[&'a [u8]]; 2]) -> ([Vec<u32>; 2], usize) {
    let mut known: FxHashMap<Cow<[u8]>, u32> = FxHashMap::default();
    known.reserve(old.len());
    let exact = settings.overlook == Overlook::default();
    let mut class_of = |line: &'a [u8], index: usize| {
        let key = if exact {
            Cow::Borrowed(line)
        } else {
            Cow::Owned(essence(settings, line))
        };
        *known.entry(key).or_insert(index as u32)
    };
    let old_classes: Vec<_> = old
        .iter()
        .zip(0..)
        .map(|(line, index)| class_of(line, index))
        .collect();
    // Most lines just continue a run of the old file, which is quicker to check than the table.
    let mut guess = 0;
    let new_class = |(line, index): (&&'a [u8], usize)| {
        if old.get(guess) != Some(line) {
            guess = class_of(line, index) as usize;
        }
        let class = old_classes.get(guess).copied().unwrap_or(guess as u32);
        guess += 1;
        class
    };
    let new_classes = new.iter().zip(old.len()..).map(new_class).collect();
    ([old_classes, new_classes], old.len() + new.len())
}

/// The line without the differences that are overlooked.
fn essence(settings: &Settings, line: &[u8]) -> Vec<u8> {
    let overlook = &settings.overlook;
    let line = if overlook.space_at_end() {
        trim_end(line)
    } else {
        line
    };
    let mut result = Vec::with_capacity(line.len());
    let mut column = 0;
    for &byte in line {
        if is_space(byte) && (overlook.all_space || overlook.space_change) {
            if !overlook.all_space && result.last() != Some(&b' ') {
                result.push(b' ');
            }
        } else if byte == b'\t' && overlook.tab_expansion {
            result.resize(result.len() + settings.tab_size - column, b' ');
            column = 0;
        } else {
            result.push(if overlook.case {
                byte.to_ascii_lowercase()
            } else {
                byte
            });
            column = match byte {
                8 => column.saturating_sub(1),
                b'\r' => 0,
                _ => (column + 1) % settings.tab_size,
            };
        }
    }
    result
}
