//! Changes that stand after the end of a hunk, because the counts in its header are too small.
//!
//! GNU patch skips them in silence, as it does any text between diffs. We skip them too, since
//! such text may look like changes, but say so.

use tapebox_toolkit::warn;

use super::header::Format;
use super::reader::{Reader, unindent};

/// `reader` is at the end of the hunk with this `number`.
pub fn warn_of_any(reader: &Reader, format: Format, number: usize) {
    let lines = reader.lines[reader.position..].iter();
    let mut lines = lines
        .map(|line| unindent(line, reader.wrapping.indent).1)
        .zip(reader.position + 1..);
    let is_context = |line: &[u8]| matches!(line, [b' ', ..] | b"\n" | b"\r\n");
    let Some((line, at)) = lines.find(|(line, _)| !is_context(line)) else {
        return;
    };
    let is_change = match format {
        Format::Unified => matches!(line, [b'+' | b'-', ..]) && !is_divider(line),
        Format::Context => matches!(line, [b'+' | b'-' | b'!', b' ', ..]),
        _ => matches!(line, [b'<' | b'>', b' ', ..]),
    };
    if is_change {
        warn(format_args!(
            "warning: ignoring the changes from line {at} on: the header of hunk #{number} counts too few lines"
        ));
    }
}

/// The next diff's header, a rule, or the start of a mail's signature.
fn is_divider(line: &[u8]) -> bool {
    line.starts_with(b"---") || line.starts_with(b"+++ ") || line.trim_ascii_end() == b"--"
}
