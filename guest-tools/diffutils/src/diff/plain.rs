//! The formats without context: normal, ed and RCS.

use std::io::{self, Write};

use tapebox_toolkit::Stdout;

use super::changes::Change;
use super::printer::{Printer, span};
use super::settings::{Color, Kind};

fn letter(change: &Change) -> char {
    match change.kind() {
        Kind::Old => 'd',
        Kind::New => 'a',
        _ => 'c',
    }
}

impl Printer<'_> {
    pub fn normal(&self, change: &Change) -> io::Result<()> {
        let command = format!(
            "{}{}{}",
            span(&change.old, ','),
            letter(change),
            span(&change.new, ',')
        );
        self.colored(Color::LineNumber, command.as_bytes())?;
        writeln!(Stdout)?;
        for line in &self.lines[0][change.old.clone()] {
            self.marked_line(b'<', line, Some(Color::Deleted))?;
        }
        if change.kind() == Kind::Changed {
            writeln!(Stdout, "---")?;
        }
        for line in &self.lines[1][change.new.clone()] {
            self.marked_line(b'>', line, Some(Color::Added))?;
        }
        Ok(())
    }

    pub fn ed(&self, change: &Change) -> io::Result<()> {
        writeln!(Stdout, "{}{}", span(&change.old, ','), letter(change))?;
        let mut inserting = !change.new.is_empty();
        for &line in &self.lines[1][change.new.clone()] {
            if !inserting {
                writeln!(Stdout, "a")?;
            }
            // A lone dot would end the text, so it goes in doubled and is then mended.
            inserting = line != b".\n";
            self.text(if inserting { line } else { b"..\n.\ns/.//\n" }, b"")?;
        }
        if inserting {
            writeln!(Stdout, ".")?;
        }
        Ok(())
    }

    pub fn forward_ed(&self, change: &Change) -> io::Result<()> {
        writeln!(Stdout, "{}{}", letter(change), span(&change.old, ' '))?;
        if !change.new.is_empty() {
            self.new_text(change)?;
            writeln!(Stdout, ".")?;
        }
        Ok(())
    }

    pub fn rcs(&self, change: &Change) -> io::Result<()> {
        if !change.old.is_empty() {
            writeln!(Stdout, "d{} {}", change.old.start + 1, change.old.len())?;
        }
        if !change.new.is_empty() {
            writeln!(Stdout, "a{} {}", change.old.end, change.new.len())?;
        }
        self.new_text(change)
    }

    fn new_text(&self, change: &Change) -> io::Result<()> {
        self.lines[1][change.new.clone()]
            .iter()
            .try_for_each(|line| self.text(line, b""))
    }
}
