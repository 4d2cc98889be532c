//! The lines of the patch.

use std::borrow::Cow;

use tapebox_toolkit::{Failure, text};

use super::{fatal, tell};

/// What was done to a diff on its way here, and has to be undone on each line.
#[derive(Clone, Copy, Default)]
pub struct Wrapping {
    pub indent: usize,
    /// How many times a mail forwarder put `- ` before lines that start with a dash.
    pub dash_quotes: usize,
    pub carriage_returns: bool,
}

#[derive(Clone)]
pub struct Reader<'a> {
    pub lines: &'a [&'a [u8]],
    /// The index of the next line, which is the number of the last one read.
    pub position: usize,
    pub wrapping: Wrapping,
}

/// Splits off up to `most` columns of indentation. An `X` counts, as in shell archives.
pub fn unindent(mut line: &[u8], most: usize) -> (usize, &[u8]) {
    let mut indent = 0;
    while let [first @ (b' ' | b'\t' | b'X'), rest @ ..] = line
        && indent < most
    {
        indent = if *first == b'\t' {
            (indent + 8) & !7
        } else {
            indent + 1
        };
        line = rest;
    }
    (indent, line)
}

impl<'a> Reader<'a> {
    /// The next line that is not a comment.
    pub fn line(&mut self) -> Option<Cow<'a, [u8]>> {
        std::iter::from_fn(|| self.any_line()).find(|line| !line.starts_with(b"#"))
    }

    pub fn any_line(&mut self) -> Option<Cow<'a, [u8]>> {
        let line = self.lines.get(self.position)?;
        if !line.ends_with(b"\n") {
            tell("patch unexpectedly ends in middle of line\n");
            return None;
        }
        self.position += 1;
        let (_, mut line) = unindent(line, self.wrapping.indent);
        for _ in 0..self.wrapping.dash_quotes {
            line = line.strip_prefix(b"- ").unwrap_or(line);
        }
        Some(
            match line
                .strip_suffix(b"\r\n")
                .filter(|_| self.wrapping.carriage_returns)
            {
                Some(content) => Cow::Owned([content, b"\n"].concat()),
                None => Cow::Borrowed(line),
            },
        )
    }

    /// The next line if it passes `test`. Otherwise nothing is consumed.
    pub fn line_if(&mut self, test: impl Fn(&[u8]) -> bool) -> Option<Cow<'a, [u8]>> {
        let start = self.position;
        let line = self.line().filter(|line| test(line));
        if line.is_none() {
            self.position = start;
        }
        line
    }

    /// Consumes a `\ No newline at end of file`, if that is next.
    pub fn newline_is_missing(&mut self) -> bool {
        let missing = self
            .lines
            .get(self.position)
            .is_some_and(|line| line.starts_with(b"\\"));
        self.position += usize::from(missing);
        missing
    }

    pub fn malformed(&self, line: &[u8]) -> Failure {
        fatal(format_args!(
            "malformed patch at line {}: {}",
            self.position,
            text(line)
        ))
    }
}
