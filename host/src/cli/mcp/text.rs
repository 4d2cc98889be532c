//! Bytes as text of a size that a model can take.

use std::borrow::Cow;
use std::ops::Range;

/// The most bytes of output or of a file in one result. Clients refuse results from about 25,000
/// tokens.
pub const PAGE: usize = 30_000;
/// How far a cut moves to fall between lines.
const LINE_REACH: usize = 200;

/// The text, and whether any bytes had to be replaced.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let text = String::from_utf8_lossy(bytes);
    let is_lossy = matches!(text, Cow::Owned(_));
    (text, is_lossy)
}

/// The start of the character that has the byte at `index`, or the end if that is beyond it.
pub fn character_start(bytes: &[u8], index: usize) -> usize {
    let index = index.min(bytes.len());
    let is_start = |&at: &usize| bytes.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let mut candidates = (index.saturating_sub(3)..=index).rev();
    candidates.find(is_start).unwrap_or(index)
}

/// What to leave out so that about `room` bytes stay, half at each end. None if all of it fits.
pub fn middle(bytes: &[u8], room: usize) -> Option<Range<usize>> {
    if bytes.len() <= room {
        return None;
    }
    let start = character_start(bytes, room / 2);
    let end = character_start(bytes, bytes.len() - room / 2);
    let is_newline = |&byte: &u8| byte == b'\n';
    let back = bytes[..start]
        .iter()
        .rev()
        .take(LINE_REACH)
        .position(is_newline);
    let ahead = bytes[end..].iter().take(LINE_REACH).position(is_newline);
    Some(start - back.unwrap_or(0)..end + ahead.map_or(0, |newline| newline + 1))
}

/// Ends the last line, if there is one.
pub fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}
