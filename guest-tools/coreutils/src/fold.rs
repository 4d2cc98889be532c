//! `fold`. uutils' own holds a whole line, so `tr -dc a-z < /dev/urandom | fold` never answers.

use tapebox_toolkit::{Arguments, Failure};

use crate::cli::{self, Context, Opt, Result, Syntax, label};
use crate::input::{BLOCK_SIZE, Operand, or_standard_input};

struct Folder {
    width: u64,
    counts_bytes: bool,
    breaks_at_blanks: bool,
    /// What is not yet written of the present line.
    line: Vec<u8>,
    column: u64,
}

const SYNTAX: Syntax<Folder> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nBreak the lines of each FILE that are too wide.",
    options: &[
        Opt::flag("-b --bytes", "count tabs and the like as one column", |s| {
            s.counts_bytes = true
        }),
        Opt::flag("-s --spaces", "break after a blank", |s| {
            s.breaks_at_blanks = true
        }),
        Opt::value("-w --width=COLS", "the width, 80 by default", |s, text| {
            s.width = text.parse().unwrap_or(0);
            Ok(())
        }),
        Opt::dashed("-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", |s, word| {
            let digits = word.trim_start_matches(['-', 'b', 's']);
            s.width = digits.parse().unwrap_or(0);
        }),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nWith no FILE, or with -, the input is standard input.\n",
};

pub fn run(arguments: Arguments) -> Result {
    let mut folder = Folder {
        width: 80,
        counts_bytes: false,
        breaks_at_blanks: false,
        line: Vec::new(),
        column: 0,
    };
    let paths = or_standard_input(SYNTAX.parse_paths(&[], arguments, &mut folder)?);
    if folder.width == 0 {
        return Err(Failure::new("invalid number of columns"));
    }
    let mut block = Vec::new();
    for path in &paths {
        let Some(input) = cli::report(Operand::open(path).context(|| label(path))) else {
            continue;
        };
        let read = |block: &mut _| input.read_into(block, BLOCK_SIZE).context(|| label(path));
        while let Some(1..) = cli::report(read(&mut block)) {
            block.drain(..).try_for_each(|byte| folder.add(byte))?;
        }
        cli::write(&std::mem::take(&mut folder.line))?;
        folder.column = 0;
    }
    Ok(())
}

impl Folder {
    fn add(&mut self, byte: u8) -> Result {
        if byte == b'\n' {
            return self.break_at(self.line.len());
        }
        while self.advance(self.column, byte) > self.width && !self.line.is_empty() {
            let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
            let blank = self
                .breaks_at_blanks
                .then(|| self.line.iter().rposition(is_blank));
            self.break_at(blank.flatten().map_or(self.line.len(), |blank| blank + 1))?;
        }
        self.column = self.advance(self.column, byte);
        self.line.push(byte);
        Ok(())
    }

    fn break_at(&mut self, length: usize) -> Result {
        cli::write(&self.line[..length])?;
        self.line.drain(..length);
        self.column = (self.line.iter()).fold(0, |column, &byte| self.advance(column, byte));
        cli::write(b"\n")
    }

    fn advance(&self, column: u64, byte: u8) -> u64 {
        match byte {
            _ if self.counts_bytes => column + 1,
            b'\x08' => column.saturating_sub(1),
            b'\r' => 0,
            b'\t' => column + 8 - column % 8,
            _ => column + 1,
        }
    }
}
