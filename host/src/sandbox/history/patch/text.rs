//! The hunks of a text file.

use std::io::{self, Write};
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

const CONTEXT_LINES: usize = 3;

pub(super) fn write_hunks(old: &[u8], new: &[u8], out: &mut dyn Write) -> io::Result<()> {
    let [old, new] =
        [old, new].map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n')));
    let edits = capture_diff_slices(Algorithm::Myers, &old, &new);
    for hunk in group_diff_ops(edits, CONTEXT_LINES) {
        let Some(first) = hunk.first() else { continue };
        let span = |range: fn(&similar::DiffOp) -> Range<usize>| {
            let len = hunk.iter().map(|edit| range(edit).len()).sum();
            position(range(first).start, len)
        };
        let (from, to) = (span(|edit| edit.old_range()), span(|edit| edit.new_range()));
        writeln!(out, "@@ -{from} +{to} @@")?;
        for edit in &hunk {
            if edit.tag() == DiffTag::Equal {
                write_lines(b' ', &old[edit.old_range()], out)?;
            } else {
                write_lines(b'-', &old[edit.old_range()], out)?;
                write_lines(b'+', &new[edit.new_range()], out)?;
            }
        }
    }
    Ok(())
}

/// An empty range goes by the line before it.
fn position(start: usize, len: usize) -> String {
    match len {
        0 => format!("{start},0"),
        1 => format!("{}", start + 1),
        _ => format!("{},{len}", start + 1),
    }
}

fn write_lines(sign: u8, lines: &[&[u8]], out: &mut dyn Write) -> io::Result<()> {
    for line in lines {
        out.write_all(&[sign])?;
        out.write_all(line)?;
        if !line.ends_with(b"\n") {
            out.write_all(b"\n\\ No newline at end of file\n")?;
        }
    }
    Ok(())
}
