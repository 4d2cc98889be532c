//! Cuts input into records.

use std::io::{self, BufRead};
use std::ops::Range;
use std::rc::Rc;

use tapebox_posix_regex::Regex;
use tapebox_toolkit::Input;

use crate::regex::Pattern;

/// What `RS` means.
pub enum Terminator {
    Byte(u8),
    BlankLines,
    Regex {
        pattern: Rc<Pattern>,
        ignore_case: bool,
    },
}

pub struct Reader {
    input: Input,
    /// How much of the last record is still in the buffer. One byte keeps `^` in `RS` from matching.
    held: usize,
}

impl From<Input> for Reader {
    fn from(input: Input) -> Self {
        Self { input, held: 0 }
    }
}

impl Reader {
    /// Reads a record and the text that ends it into two empty buffers. False at the end of the input.
    pub fn read(
        &mut self,
        terminator: &Terminator,
        record: &mut Vec<u8>,
        ending: &mut Vec<u8>,
    ) -> io::Result<bool> {
        let Self { input, held } = self;
        let mut start = std::mem::take(held);
        let found = match terminator {
            Terminator::Byte(byte) => {
                input.consume(start);
                let Some(line) = input.line(*byte)? else {
                    return Ok(false);
                };
                let content = line.strip_suffix(&[*byte]).inspect(|_| ending.push(*byte));
                record.extend_from_slice(content.unwrap_or(line));
                return Ok(true);
            }
            Terminator::BlankLines => {
                input.consume(std::mem::take(&mut start));
                while input.fill_buf()?.starts_with(b"\n") {
                    input.consume(1);
                }
                search(input, blank_lines)?
            }
            Terminator::Regex {
                pattern,
                ignore_case,
            } => search(input, |text| {
                first_match(pattern.regex(*ignore_case), text, start)
            })?,
        };
        record.extend_from_slice(&input.buffered()[start..found.start]);
        ending.extend_from_slice(&input.buffered()[found.clone()]);
        *held = found.end.min(1);
        input.consume(found.end - *held);
        Ok(found.end > start)
    }
}

/// The first match that is not empty.
fn first_match(regex: &Regex, text: &[u8], mut from: usize) -> Option<Range<usize>> {
    while from < text.len() {
        let found = regex.find_at(text, from)?;
        if !found.is_empty() {
            return Some(found);
        }
        from = regex.after_character(text, found.end);
    }
    None
}

/// Two or more newlines, or one at the end.
fn blank_lines(text: &[u8]) -> Option<Range<usize>> {
    let start = memchr::memchr_iter(b'\n', text)
        .find(|at| text.get(at + 1).is_none_or(|&next| next == b'\n'))?;
    Some(
        start
            ..start
                + text[start..]
                    .iter()
                    .take_while(|&&byte| byte == b'\n')
                    .count(),
    )
}

/// Reads until the buffer holds a terminator that more input would not lengthen.
fn search(
    input: &mut Input,
    find: impl Fn(&[u8]) -> Option<Range<usize>>,
) -> io::Result<Range<usize>> {
    /// A match this near the end of a full buffer may be the start of a longer one.
    const MARGIN: usize = 256;
    const FULL: usize = 4096;
    loop {
        let length = input.buffered().len();
        let found = find(input.buffered());
        let margin = if length >= FULL { MARGIN } else { 0 };
        if let Some(found) = found.clone().filter(|found| found.end + margin < length) {
            return Ok(found);
        }
        if !input.read_more()? {
            return Ok(found.unwrap_or(length..length));
        }
        // Doubling keeps the search of one huge record linear.
        while length >= FULL && input.buffered().len() < 2 * length && input.read_more()? {}
    }
}
