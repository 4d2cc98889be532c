//! `cat`. uutils' own refuses devices on WASI, and appends a file to itself without end.

use std::fs::File;
use std::io::Seek;
use std::os::fd::AsRawFd;
use std::path::Path;

use tapebox_sys::status_of;
use tapebox_toolkit::{Arguments, Failure};

use crate::cli::{self, Context, Opt, Result, Syntax, label};
use crate::input::{BLOCK_SIZE, Operand, or_standard_input};

#[derive(Default, PartialEq)]
struct Options {
    number_nonblank: bool,
    show_ends: bool,
    number: bool,
    squeeze_blank: bool,
    show_tabs: bool,
    show_nonprinting: bool,
}

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nWrite the FILEs, one after another, to standard output.",
    options: &[
        Opt::flag("-A --show-all", "the same as -vET", |s| {
            (s.show_nonprinting, s.show_ends, s.show_tabs) = (true, true, true)
        }),
        Opt::flag(
            "-b --number-nonblank",
            "number the lines that are not empty",
            |s| s.number_nonblank = true,
        ),
        Opt::flag("-e", "the same as -vE", |s| {
            (s.show_nonprinting, s.show_ends) = (true, true)
        }),
        Opt::flag("-E --show-ends", "mark the end of each line with $", |s| {
            s.show_ends = true
        }),
        Opt::flag("-n --number", "number every line", |s| s.number = true),
        Opt::flag(
            "-s --squeeze-blank",
            "write one empty line for several",
            |s| s.squeeze_blank = true,
        ),
        Opt::flag("-t", "the same as -vT", |s| {
            (s.show_nonprinting, s.show_tabs) = (true, true)
        }),
        Opt::flag("-T --show-tabs", "write tabs as ^I", |s| s.show_tabs = true),
        Opt::flag("-u", "no effect: input is passed on as it arrives", |_| {}),
        Opt::flag(
            "-v --show-nonprinting",
            "write control bytes as ^X, and high ones as M-X",
            |s| s.show_nonprinting = true,
        ),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nWith no FILE, or with -, the input is standard input.\n",
};

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let paths = or_standard_input(SYNTAX.parse_paths(&[], arguments, &mut options)?);
    let mut decorator = (options != Options::default()).then(Decorator::default);

    let writes_to_file = status_of(1).is_ok_and(|output| output.is_file());
    let mut block = Vec::new();
    for path in &paths {
        let Some(input) = cli::report(open(path, writes_to_file)) else {
            continue;
        };
        let read = |block: &mut _| input.read_into(block, BLOCK_SIZE).context(|| label(path));
        while let Some(1..) = cli::report(read(&mut block)) {
            match &mut decorator {
                Some(decorator) => cli::write(&decorator.decorate(&block, &options))?,
                None => cli::write(&block)?,
            }
            block.clear();
        }
    }
    if decorator.is_some_and(|decorator| decorator.holds_return) {
        cli::write(b"\r")?;
    }
    Ok(())
}

fn open(path: &Path, writes_to_file: bool) -> Result<Operand> {
    let input = Operand::open(path).context(|| label(path))?;
    if writes_to_file && would_read_own_output(input.file()) {
        return Err(Failure::new(format!(
            "{}: input file is output file",
            label(path)
        )));
    }
    Ok(input)
}

fn would_read_own_output(mut input: &File) -> bool {
    cli::flush();
    let (Ok(source), Ok(output)) = (status_of(input.as_raw_fd()), status_of(1)) else {
        return false;
    };
    source.is_same_file(&output) && input.stream_position().is_ok_and(|at| at < output.size)
}

/// What carries over from one block, and one file, to the next.
#[derive(Default)]
struct Decorator {
    line_number: u64,
    is_inside_line: bool,
    follows_empty_line: bool,
    /// With `-E`, a carriage return shows as `^M` only if a newline follows it.
    holds_return: bool,
}

impl Decorator {
    fn decorate(&mut self, block: &[u8], options: &Options) -> Vec<u8> {
        let mut text = Vec::with_capacity(block.len() * 2);
        for &byte in block {
            if !self.is_inside_line {
                let is_empty = byte == b'\n';
                if is_empty && self.follows_empty_line && options.squeeze_blank {
                    continue;
                }
                self.follows_empty_line = is_empty;
                let is_numbered = match options.number_nonblank {
                    true => !is_empty,
                    false => options.number,
                };
                if is_numbered {
                    self.line_number += 1;
                    text.extend(format!("{:6}\t", self.line_number).bytes());
                }
            }
            self.is_inside_line = byte != b'\n';
            if std::mem::take(&mut self.holds_return) {
                text.extend(if byte == b'\n' { "^M" } else { "\r" }.bytes());
            }
            match byte {
                b'\n' if options.show_ends => text.extend(b"$\n"),
                b'\t' if options.show_tabs => text.extend(b"^I"),
                b'\n' | b'\t' => text.push(byte),
                _ if options.show_nonprinting => spell(byte, &mut text),
                b'\r' if options.show_ends => self.holds_return = true,
                _ => text.push(byte),
            }
        }
        text
    }
}

fn spell(byte: u8, text: &mut Vec<u8>) {
    if !byte.is_ascii() {
        text.extend(b"M-");
    }
    match byte & 0x7f {
        control if control.is_ascii_control() => text.extend([b'^', control ^ 0x40]),
        plain => text.push(plain),
    }
}
