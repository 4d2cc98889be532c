//! `cat`. uutils' own refuses devices on WASI, and appends a file to itself without end.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use clap::Parser;
use tapebox_sys::{Status, status_of};
use uucore::display::Quotable;

use crate::cli::{self, Context, Input, Result};

/// Write the FILEs, one after another, to standard output.
#[derive(Parser)]
#[command(name = "cat")]
struct Options {
    /// The same as -vET
    #[arg(short = 'A', long)]
    show_all: bool,
    /// Number the lines that are not empty
    #[arg(short = 'b', long)]
    number_nonblank: bool,
    /// The same as -vE
    #[arg(short = 'e')]
    ends_and_nonprinting: bool,
    /// Mark the end of each line with $
    #[arg(short = 'E', long)]
    show_ends: bool,
    /// Number every line
    #[arg(short, long)]
    number: bool,
    /// Write one empty line for several in a row
    #[arg(short, long)]
    squeeze_blank: bool,
    /// The same as -vT
    #[arg(short = 't')]
    tabs_and_nonprinting: bool,
    /// Write tabs as ^I
    #[arg(short = 'T', long)]
    show_tabs: bool,
    /// No effect: input is passed on as it arrives
    #[arg(short)]
    unbuffered: bool,
    /// Write other control bytes as ^X, and bytes above 127 as M-X
    #[arg(short = 'v', long)]
    show_nonprinting: bool,
    /// The inputs; - is standard input
    #[arg(value_name = "FILE", default_value = "-", value_parser = cli::any_path())]
    files: Vec<PathBuf>,
}

pub fn main(args: Vec<OsString>) -> i32 {
    cli::run(args, 1, run)
}

fn run(mut options: Options) -> Result {
    options.show_ends |= options.show_all || options.ends_and_nonprinting;
    options.show_tabs |= options.show_all || options.tabs_and_nonprinting;
    options.show_nonprinting |=
        options.show_all || options.ends_and_nonprinting || options.tabs_and_nonprinting;
    let numbers = options.number || options.number_nonblank;
    let marks = options.show_ends || options.show_tabs || options.show_nonprinting;
    let mut decorator = (numbers || marks || options.squeeze_blank).then(Decorator::default);

    let output = status_of(1).ok().filter(Status::is_file);
    let mut block = vec![0; cli::BLOCK_SIZE];
    for path in &options.files {
        let Some(input) = cli::report(open(path, output.is_some())) else {
            continue;
        };
        while let Some(length @ 1..) =
            cli::report(input.file().read(&mut block).context(|| path.maybe_quote()))
        {
            match &mut decorator {
                Some(decorator) => cli::write(&decorator.decorate(&block[..length], &options))?,
                None => cli::write(&block[..length])?,
            }
            // The next read of a pipe such as /dev/stdin may wait.
            if path.starts_with("/dev") {
                crate::streams::flush();
            }
        }
    }
    if decorator.is_some_and(|decorator| decorator.holds_return) {
        cli::write(b"\r")?;
    }
    Ok(())
}

fn open(path: &Path, writes_to_file: bool) -> Result<Input> {
    let input = Input::open(path).context(|| path.maybe_quote())?;
    if writes_to_file && would_read_own_output(input.file()) {
        return Err(format!("{}: input file is output file", path.maybe_quote()));
    }
    Ok(input)
}

fn would_read_own_output(mut input: &File) -> bool {
    crate::streams::flush();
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
                if if options.number_nonblank {
                    !is_empty
                } else {
                    options.number
                } {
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
