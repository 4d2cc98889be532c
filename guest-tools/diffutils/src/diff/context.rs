//! The context and unified formats.

use std::io::{self, Write};
use std::ops::Range;

use tapebox_toolkit::Stdout;
use tapebox_zone::format_time;

use super::changes::Change;
use super::printer::{Printer, span};
use super::settings::{Color, Format, Kind};
use super::walk::Pair;
use crate::lines::{trim_end, trim_start, without_newline};
use crate::{quote, say};

/// How much of a function's line a hunk's header shows.
const FUNCTION_BYTES: usize = 40;

struct Hunk<'a> {
    changes: &'a [Change],
    /// The lines shown from each file.
    ranges: [Range<usize>; 2],
    /// What ends the hunk's first line.
    heading: Vec<u8>,
}

impl Printer<'_> {
    pub fn with_context(&self, pair: &Pair, changes: &[Change]) -> io::Result<()> {
        let context = self.settings.context;
        let unified = self.settings.format == Format::Unified;
        self.header(pair, unified)?;
        let joined = |one: &Change, next: &Change| {
            next.old.start - one.old.end
                < if next.ignored {
                    context
                } else {
                    2 * context + 1
                }
        };
        let is_function = |line: &&&[u8]| {
            self.settings
                .function_lines
                .iter()
                .any(|regex| regex.is_match(without_newline(line)))
        };
        let (mut function, mut searched) = (None, 0);
        for changes in changes
            .chunk_by(joined)
            .filter(|hunk| hunk.iter().any(|change| !change.ignored))
        {
            let (first, last) = (&changes[0], &changes[changes.len() - 1]);
            let ranges = [
                (0, first.old.start, last.old.end),
                (1, first.new.start, last.new.end),
            ]
            .map(|(side, start, end)| {
                start.saturating_sub(context)..(end + context).min(self.lines[side].len())
            });
            if !self.settings.function_lines.is_empty() {
                function = self.lines[0][searched..ranges[0].start]
                    .iter()
                    .rfind(is_function)
                    .or(function);
                searched = ranges[0].start;
            }
            let heading = function.map_or(Vec::new(), |line| {
                let line = trim_start(line);
                [b" ", trim_end(&line[..line.len().min(FUNCTION_BYTES)])].concat()
            });
            let hunk = Hunk {
                changes,
                ranges,
                heading,
            };
            if unified {
                self.unified_hunk(&hunk)?
            } else {
                self.context_hunk(&hunk)?
            }
        }
        Ok(())
    }

    fn header(&self, pair: &Pair, unified: bool) -> io::Result<()> {
        let marks = if unified {
            [b"--- ", b"+++ "]
        } else {
            [b"*** ", b"--- "]
        };
        let layout = if !unified && !tapebox_posix_regex::locale_is_utf8() {
            "%a %b %e %T %Y"
        } else {
            "%Y-%m-%d %H:%M:%S.%9f %z"
        };
        for (index, side) in pair.sides.iter().enumerate() {
            let label = self.settings.labels.get(index).cloned().unwrap_or_else(|| {
                let time = format_time(side.modified(), &tapebox_zone::local(), layout);
                [&quote::for_header(&side.name)[..], b"\t", time.as_bytes()].concat()
            });
            self.colored(Color::Header, &[&marks[index][..], &label].concat())?;
            writeln!(Stdout)?;
        }
        Ok(())
    }

    fn unified_hunk(&self, hunk: &Hunk) -> io::Result<()> {
        let [old, new] = hunk.ranges.each_ref().map(|range| match range.len() {
            0 => format!("{},0", range.start),
            1 => range.end.to_string(),
            length => format!("{},{length}", range.start + 1),
        });
        self.colored(Color::LineNumber, format!("@@ -{old} +{new} @@").as_bytes())?;
        say(&[&hunk.heading, b"\n"])?;
        let print = |side: usize, range: Range<usize>, mark, color| {
            self.lines[side][range]
                .iter()
                .try_for_each(|line| self.marked_line(mark, line, color))
        };
        let mut next = hunk.ranges[0].start;
        for change in hunk.changes {
            print(0, next..change.old.start, b' ', None)?;
            print(0, change.old.clone(), b'-', Some(Color::Deleted))?;
            print(1, change.new.clone(), b'+', Some(Color::Added))?;
            next = change.old.end;
        }
        print(0, next..hunk.ranges[0].end, b' ', None)
    }

    fn context_hunk(&self, hunk: &Hunk) -> io::Result<()> {
        say(&[b"***************", &hunk.heading, b"\n"])?;
        let sides = [
            ("***", "****", b'-', Color::Deleted),
            ("---", "----", b'+', Color::Added),
        ];
        for (side, (before, after, own_mark, color)) in sides.into_iter().enumerate() {
            let range = &hunk.ranges[side];
            self.colored(
                Color::LineNumber,
                format!("{before} {} {after}", span(range, ',')).as_bytes(),
            )?;
            writeln!(Stdout)?;
            let own = |change: &Change| {
                if side == 0 {
                    change.old.clone()
                } else {
                    change.new.clone()
                }
            };
            if hunk.changes.iter().all(|change| own(change).is_empty()) {
                continue;
            }
            let print = |range: Range<usize>, mark| {
                self.lines[side][range]
                    .iter()
                    .try_for_each(|line| self.marked_line(mark, line, Some(color)))
            };
            let mut next = range.start;
            for change in hunk.changes {
                print(next..own(change).start, b' ')?;
                print(
                    own(change),
                    if change.kind() == Kind::Changed {
                        b'!'
                    } else {
                        own_mark
                    },
                )?;
                next = own(change).end;
            }
            print(next..range.end, b' ')?;
        }
        Ok(())
    }
}
