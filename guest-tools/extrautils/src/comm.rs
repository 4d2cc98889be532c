//! `comm`. uutils' own compares the newlines too, and so puts `a` after `a<TAB>b`.

use std::cmp::Ordering;

use tapebox_fileutils::common::console::{self, Context, Result};
use tapebox_fileutils::common::options::{Opt, Syntax, limit_operands};
use tapebox_toolkit::{Arguments, Failure, Input, quote_label};

#[derive(Default)]
struct Options {
    hidden: [bool; 3],
    /// By default, order matters only once the files have differed.
    checks_order: Option<bool>,
    delimiter: Option<Vec<u8>>,
    total: bool,
    zero_terminated: bool,
}

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... FILE1 FILE2\nCompare two sorted files, in three columns of lines.",
    options: &[
        Opt::flag("-1", "leave out the lines only in FILE1", |s| {
            s.hidden[0] = true
        }),
        Opt::flag("-2", "leave out the lines only in FILE2", |s| {
            s.hidden[1] = true
        }),
        Opt::flag("-3", "leave out the lines in both", |s| s.hidden[2] = true),
        Opt::flag("--check-order", "stop at a line out of order", |s| {
            s.checks_order = Some(true)
        }),
        Opt::flag("--nocheck-order", "accept any order", |s| {
            s.checks_order = Some(false)
        }),
        Opt::bytes(
            "--output-delimiter=TEXT",
            "put TEXT between columns, not a tab",
            |s, text| {
                let text = if text.is_empty() { vec![0] } else { text };
                match s.delimiter.get_or_insert_with(|| text.clone()) {
                    first if *first == text => Ok(()),
                    _ => Err(Failure::new("multiple output delimiters specified")),
                }
            },
        ),
        Opt::flag("--total", "end with the count of each column", |s| {
            s.total = true
        }),
        Opt::flag("-z --zero-terminated", "end lines with NUL", |s| {
            s.zero_terminated = true
        }),
        Opt::HELP.spelled("-h --help"),
        Opt::VERSION.spelled("-V --version"),
    ],
    notes: "\nOne FILE may be -, for standard input.\n",
};

struct Side<'a> {
    name: &'a str,
    input: Input,
    /// The last two lines that were read.
    previous: Vec<u8>,
    line: Vec<u8>,
    has_ended: bool,
    is_disordered: bool,
}

impl<'a> Side<'a> {
    fn open(name: &'a str, terminator: u8) -> Result<Self> {
        let mut side = Side {
            name,
            input: Input::open(name.as_bytes()).context(|| quote_label(name))?,
            previous: Vec::new(),
            line: Vec::new(),
            has_ended: false,
            is_disordered: false,
        };
        side.advance(terminator).map(|()| side)
    }

    fn advance(&mut self, terminator: u8) -> Result {
        let next = self.input.line(terminator);
        match next.context(|| quote_label(self.name))? {
            Some(next) => {
                std::mem::swap(&mut self.previous, &mut self.line);
                (next.strip_suffix(&[terminator]).unwrap_or(next)).clone_into(&mut self.line);
            }
            None => self.has_ended = true,
        }
        Ok(())
    }
}

/// Passes over a common start eight bytes at a time, without the cost of calling `memcmp`.
#[inline]
fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let same = 8 * words.take_while(|(a, b)| a == b).count();
    a[same..].iter().cmp(&b[same..])
}

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let names = SYNTAX.parse(arguments, &mut options)?;
    limit_operands(&names, 2)?;
    let terminator = if options.zero_terminated { 0 } else { b'\n' };
    let mut sides = match &names[..] {
        [first, second] if first == "-" && second == "-" => {
            return Err(Failure::unsupported("standard input as both files"));
        }
        [first, second] => [
            Side::open(first, terminator)?,
            Side::open(second, terminator)?,
        ],
        _ => return Err(Failure::usage("missing operand")),
    };
    let delimiter = options.delimiter.as_deref().unwrap_or(b"\t");
    let shown_before = |column| options.hidden[..column].iter().filter(|&&is| !is).count();
    let indents = [0, 1, 2].map(|column| delimiter.repeat(shown_before(column)));
    let mut counts = [0_u64; 3];
    loop {
        let column = match sides.each_ref().map(|side| side.has_ended) {
            [true, true] => break,
            [false, true] => 0,
            [true, false] => 1,
            [false, false] => match compare(&sides[0].line, &sides[1].line) {
                Ordering::Less => 0,
                Ordering::Greater => 1,
                Ordering::Equal => 2,
            },
        };
        counts[column] += 1;
        if !options.hidden[column] {
            if !indents[column].is_empty() {
                console::write(&indents[column])?;
            }
            let line = &mut sides[column % 2].line;
            line.push(terminator);
            console::write(line)?;
            line.pop();
        }
        let checks_order = options.checks_order.unwrap_or(counts[0] + counts[1] > 0);
        for (index, side) in sides.iter_mut().enumerate() {
            if column != index && column != 2 {
                continue;
            }
            side.advance(terminator)?;
            if checks_order && !side.is_disordered && compare(&side.previous, &side.line).is_gt() {
                side.is_disordered = true;
                let message = format!("file {} is not in sorted order", index + 1);
                match options.checks_order {
                    Some(_) => return Err(Failure::new(message)),
                    None => console::warn(message),
                }
            }
        }
    }
    if options.total {
        for count in counts {
            console::write(&[count.to_string().as_bytes(), delimiter].concat())?;
        }
        console::write(&[&b"total"[..], &[terminator]].concat())?;
    }
    if sides.iter().any(|side| side.is_disordered) {
        return Err(Failure::new("input is not in sorted order"));
    }
    Ok(())
}
