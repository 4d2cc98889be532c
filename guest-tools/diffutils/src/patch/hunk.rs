//! Reads hunks of the unified, context and normal formats into one shape.

use tapebox_toolkit::{Failure, take_number, take_prefix, text};

use super::fatal;
use super::header::Format;
use super::reader::Reader;
use crate::lines::{trim_end, without_newline};

/// Line numbers are signed, since offsets are added to them. This leaves room for that.
const LARGEST_NUMBER: u64 = 1 << 60;

#[derive(Clone)]
pub struct Line {
    /// A space for context, or else `-`, `+` or `!`.
    pub mark: u8,
    pub text: Vec<u8>,
}

#[derive(Default)]
pub struct Side {
    /// The number of the first line, or of the line that would follow if there are none.
    pub start: i64,
    pub lines: Vec<Line>,
}

/// Both sides have the same number of context lines.
#[derive(Default)]
pub struct Hunk {
    pub old: Side,
    pub new: Side,
    /// What follows the hunk's numbers, usually a function's name.
    pub heading: Vec<u8>,
}

impl Line {
    pub fn is_context(&self) -> bool {
        self.mark == b' '
    }
}

impl Side {
    fn new(first: i64, count: i64) -> Self {
        Self {
            start: first + i64::from(count == 0),
            lines: Vec::new(),
        }
    }

    pub fn length(&self) -> i64 {
        self.lines.len() as i64
    }

    fn push(&mut self, mark: u8, text: &[u8]) {
        self.lines.push(Line {
            mark,
            text: text.to_vec(),
        });
    }

    /// Takes the newline off the last line if the patch goes on to say that it has none.
    fn finish(&mut self, reader: &mut Reader) {
        if let Some(last) = self
            .lines
            .last_mut()
            .filter(|_| reader.newline_is_missing())
        {
            last.text.pop();
        }
    }

    fn context(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.is_context())
    }
}

impl Hunk {
    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
        for (side, from, to) in [(&mut self.old, b'+', b'-'), (&mut self.new, b'-', b'+')] {
            side.lines
                .iter_mut()
                .filter(|line| line.mark == from)
                .for_each(|line| line.mark = to);
        }
    }

    /// How many lines of context stand before the first change, and after the last.
    pub fn margins(&self) -> (i64, i64) {
        let pairs = || (self.old.lines.iter(), self.new.lines.iter());
        let both = |(old, new): &(&Line, &Line)| old.is_context() && new.is_context();
        let before = pairs().0.zip(pairs().1).take_while(both).count();
        let after = pairs()
            .0
            .rev()
            .zip(pairs().1.rev())
            .take_while(both)
            .count();
        (before as i64, after as i64)
    }

    /// The lines that are removed and added before each line of context, and after the last.
    pub fn steps(&self) -> impl Iterator<Item = (&[Line], &[Line])> {
        self.old
            .lines
            .split(Line::is_context)
            .zip(self.new.lines.split(Line::is_context))
    }
}

/// The next hunk, if the diff has one more.
pub fn read(reader: &mut Reader, format: Format) -> Result<Option<Hunk>, Failure> {
    let opens: fn(&[u8]) -> bool = match format {
        Format::Unified => |line| line.starts_with(b"@@ -"),
        Format::Context => |line| line.starts_with(b"********"),
        Format::Normal => |line| line.first().is_some_and(u8::is_ascii_digit),
        Format::Ed | Format::GitBinary => return Ok(None),
    };
    let Some(first) = reader.line_if(opens) else {
        return Ok(None);
    };
    match format {
        Format::Unified => unified(reader, &first),
        Format::Context => context(reader, &first),
        _ => normal(reader, &first),
    }
    .map(Some)
}

fn number(reader: &Reader, line: &[u8], rest: &mut &[u8]) -> Result<i64, Failure> {
    let (digits, at, line) = (*rest, reader.position, text(line));
    match take_number(rest) {
        None => Err(fatal(format_args!(
            "missing line number at line {at}: {line}"
        ))),
        Some(LARGEST_NUMBER..) => {
            let digits = text(&digits[..digits.len() - rest.len()]);
            Err(fatal(format_args!(
                "line number {digits} is too large at line {at}: {line}"
            )))
        }
        Some(number) => Ok(number as i64),
    }
}

/// Reads `N` or `N,M`.
fn numbers(reader: &Reader, line: &[u8], rest: &mut &[u8]) -> Result<(i64, Option<i64>), Failure> {
    let first = number(reader, line, rest)?;
    Ok((
        first,
        take_prefix(rest, b",")
            .then(|| number(reader, line, rest))
            .transpose()?,
    ))
}

fn unified(reader: &mut Reader, first: &[u8]) -> Result<Hunk, Failure> {
    let mut rest = &first[b"@@ -".len()..];
    let mut range = |follower: &[u8]| {
        let (start, count) = numbers(reader, first, &mut rest)?;
        take_prefix(&mut rest, b" ");
        take_prefix(&mut rest, follower)
            .then_some((start, count.unwrap_or(1)))
            .ok_or_else(|| reader.malformed(first))
    };
    let ((old_start, old_count), (new_start, new_count)) = (range(b"+")?, range(b"@")?);
    let heading = rest
        .strip_prefix(b"@")
        .filter(|heading| heading.starts_with(b" "))
        .unwrap_or_default();
    let (mut old, mut new) = (
        Side::new(old_start, old_count),
        Side::new(new_start, new_count),
    );
    let mut line = first.to_vec().into();
    while old.length() < old_count || new.length() < new_count {
        line = match reader.line() {
            Some(line) => line,
            // Mailers and editors drop blank lines at the end.
            None if new_count - new.length() <= 3 => b" \n".into(),
            None => return Err(fatal("unexpected end of file in patch")),
        };
        let (mark, content) = match &line[..] {
            [b'\t' | b'\n', ..] => (b' ', &line[..]),
            [b'=', content @ ..] => (b' ', content),
            [mark @ (b' ' | b'-' | b'+'), content @ ..] => (*mark, content),
            _ => return Err(reader.malformed(&line)),
        };
        let (in_old, in_new) = (mark != b'+', mark != b'-');
        if in_old && old.length() == old_count || in_new && new.length() == new_count {
            return Err(reader.malformed(&line));
        }
        let is_last =
            in_old && old.length() + 1 == old_count || in_new && new.length() + 1 == new_count;
        let content = if is_last && reader.newline_is_missing() {
            without_newline(content)
        } else {
            content
        };
        if in_old {
            old.push(mark, content);
        }
        if in_new {
            new.push(mark, content);
        }
    }
    if old.lines.iter().chain(&new.lines).all(Line::is_context) {
        return Err(reader.malformed(&line));
    }
    Ok(Hunk {
        old,
        new,
        heading: without_newline(heading).to_vec(),
    })
}

fn context(reader: &mut Reader, first: &[u8]) -> Result<Hunk, Failure> {
    let opened_at = reader.position;
    let heading = &first[first.iter().take_while(|&&byte| byte == b'*').count()..];
    let heading = if heading.starts_with(b" ") {
        without_newline(heading).to_vec()
    } else {
        Vec::new()
    };
    let (mut old, old_count) = context_side(reader, b"***", b'-')?;
    let (mut new, new_count) = context_side(reader, b"---", b'+')?;
    // A side without changes of its own is left out.
    if old.lines.is_empty() {
        old.lines = new.context().cloned().collect();
    } else if new.lines.is_empty() {
        new.lines = old.context().cloned().collect();
    }
    for (side, count) in [(&mut old, old_count), (&mut new, new_count)] {
        // One number alone may also name the line before an empty range.
        if side.lines.is_empty() && count == 1 {
            side.start += 1;
        } else if side.length() != count {
            return Err(fatal(format_args!(
                "replacement text or line numbers mangled in hunk at line {opened_at}"
            )));
        }
    }
    if old.context().count() != new.context().count() {
        return Err(fatal(format_args!(
            "context mangled in hunk at line {opened_at}"
        )));
    }
    if old.lines.iter().chain(&new.lines).all(Line::is_context) {
        return Err(fatal(format_args!(
            "no changes in hunk at line {opened_at}"
        )));
    }
    Ok(Hunk { old, new, heading })
}

/// Reads a range and its lines. Returns them, and how many the range calls for.
fn context_side(reader: &mut Reader, opener: &[u8], own_mark: u8) -> Result<(Side, i64), Failure> {
    let range = reader
        .line()
        .ok_or_else(|| fatal("unexpected end of file in patch"))?;
    let mut rest = range
        .strip_prefix(opener)
        .ok_or_else(|| reader.malformed(&range))?
        .trim_ascii_start();
    let (first, last) = numbers(reader, &range, &mut rest)?;
    let count = if first == 0 {
        0
    } else {
        last.unwrap_or(first) + 1 - first
    };
    if count < 0 {
        return Err(reader.malformed(&range));
    }
    let mut side = Side::new(first, count);
    let belongs = |line: &[u8]| match line {
        [b'\t' | b'\n', ..] => true,
        [mark, b' ' | b'\t' | b'\n', ..] => [b' ', b'!', own_mark].contains(mark),
        _ => false,
    };
    let start = reader.position;
    while side.length() < count
        && let Some(line) = reader.line_if(belongs)
    {
        match &line[..] {
            [b'\t' | b'\n', ..] => side.push(b' ', &line),
            [mark, b'\n'] => side.push(*mark, b"\n"),
            _ => side.push(line[0], &line[2..]),
        }
    }
    if side.lines.iter().all(Line::is_context) && side.length() < count {
        // The side was left out, and these lines merely follow the diff.
        side.lines.clear();
        reader.position = start;
    }
    side.finish(reader);
    Ok((side, count))
}

/// The letter of a line such as `3,4c3`.
pub fn normal_command(line: &[u8]) -> Option<u8> {
    let line = trim_end(line);
    let in_range = |byte: &u8| byte.is_ascii_digit() || *byte == b',';
    let (letter, new) = line[line.iter().position(|byte| !in_range(byte))?..].split_first()?;
    (line[0].is_ascii_digit() && b"acd".contains(letter) && new.iter().all(in_range))
        .then_some(*letter)
}

fn normal(reader: &mut Reader, first: &[u8]) -> Result<Hunk, Failure> {
    let mut rest = first;
    let old_range = numbers(reader, first, &mut rest)?;
    let letter = *rest
        .split_off_first()
        .filter(|letter| b"acd".contains(letter))
        .ok_or_else(|| reader.malformed(first))?;
    let new_range = numbers(reader, first, &mut rest)?;
    let side = |reader: &mut Reader,
                (start, last): (i64, Option<i64>),
                empty: bool,
                prefix: u8,
                mark: u8| {
        let count = if empty {
            0
        } else {
            last.unwrap_or(start) + 1 - start
        };
        if count < 0 {
            return Err(reader.malformed(first));
        }
        let mut side = Side::new(start, count);
        while side.length() < count {
            let (line, at) = (reader.line(), reader.position);
            match line.as_deref() {
                None => {
                    return Err(fatal(format_args!(
                        "unexpected end of file in patch at line {at}"
                    )));
                }
                Some([found, b' ' | b'\t', content @ ..]) if *found == prefix => {
                    side.push(mark, content)
                }
                Some(_) => {
                    let expected = char::from(prefix);
                    return Err(fatal(format_args!(
                        "'{expected}' followed by space or tab expected at line {at} of patch"
                    )));
                }
            }
        }
        side.finish(reader);
        Ok(side)
    };
    let old = side(reader, old_range, letter == b'a', b'<', b'-')?;
    if letter == b'c' && !reader.line().is_some_and(|line| line.starts_with(b"-")) {
        return Err(fatal(format_args!(
            "'---' expected at line {} of patch",
            reader.position
        )));
    }
    let new = side(reader, new_range, letter == b'd', b'>', b'+')?;
    Ok(Hunk {
        old,
        new,
        heading: Vec::new(),
    })
}
