//! Cuts input into records.

use std::io::{self, BufRead};
use std::ops::Range;
use std::rc::Rc;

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

/// Reads a record and the text that ends it into two empty buffers. False at the end of the input.
pub fn read(
    input: &mut Input,
    terminator: &Terminator,
    record: &mut Vec<u8>,
    ending: &mut Vec<u8>,
) -> io::Result<bool> {
    let found = match terminator {
        Terminator::Byte(byte) => {
            let Some(line) = input.line(*byte)? else {
                return Ok(false);
            };
            let content = line.strip_suffix(&[*byte]).inspect(|_| ending.push(*byte));
            record.extend_from_slice(content.unwrap_or(line));
            return Ok(true);
        }
        Terminator::BlankLines => {
            while input.fill_buf()?.starts_with(b"\n") {
                input.consume(1);
            }
            search(input, blank_lines)?
        }
        Terminator::Regex {
            pattern,
            ignore_case,
        } => search(input, |text| {
            pattern
                .regex(*ignore_case)
                .find_iter(text)
                .find(|found| !found.is_empty())
        })?,
    };
    record.extend_from_slice(&input.buffered()[..found.start]);
    ending.extend_from_slice(&input.buffered()[found.clone()]);
    input.consume(found.end);
    Ok(found.end > 0)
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
