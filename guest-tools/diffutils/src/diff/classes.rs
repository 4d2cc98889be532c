//! Numbers the lines so that those which count as equal get the same number.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::settings::{Overlook, Settings};
use crate::{is_space, trim_end};

/// Each line's class, and how many classes there are.
pub fn classify(settings: &Settings, lines: [&[&[u8]]; 2]) -> ([Vec<u32>; 2], usize) {
    let mut known: FxHashMap<Cow<[u8]>, u32> = FxHashMap::default();
    known.reserve(lines[0].len().max(lines[1].len()));
    let exact = settings.overlook == Overlook::default();
    let classes = lines.map(|lines| {
        let class_of = |&line| {
            let key = if exact {
                Cow::Borrowed(line)
            } else {
                Cow::Owned(essence(settings, line))
            };
            let next = known.len() as u32;
            *known.entry(key).or_insert(next)
        };
        lines.iter().map(class_of).collect()
    });
    (classes, known.len())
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
