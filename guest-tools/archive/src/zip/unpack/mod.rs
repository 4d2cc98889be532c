//! `unzip`: its command line, and the choice of entries.

mod extraction;
mod listing;

use std::fs::File;
use std::io::Write;

use tapebox_toolkit::{
    Arguments, Failure, Stdout, path, print_answer, print_error, print_version, text,
};

use super::{Archive, Entry, pattern};

const HELP: &str = "\
Usage: unzip [OPTION]... ARCHIVE[.zip] [GLOB]... [-x GLOB...] [-d DIR]
Extract the files of a zip archive that match a GLOB and none after -x.

  -l  list    -v  list in detail    -Z1  list only names    -t  test
  -p  extract to standard output    -c  likewise, with names
  -d DIR  extract into DIR          -j  leave out directories
  -o  overwrite    -n  never overwrite    -u  overwrite older files    -f  only do that
  -q  say less     -C  match either case  -D  keep no times of directories (-DD: nor files)
";

const WARNING: u8 = 1;
const DAMAGED: u8 = 2;
const NO_ARCHIVE: u8 = 9;
const BAD_OPTION: u8 = 10;
const NO_MATCH: u8 = 11;
const CANNOT_WRITE: u8 = 50;
const CANNOT_DECODE: u8 = 81;

#[derive(Default)]
struct Unzip {
    letters: Vec<u8>,
    /// Empty, or with a slash at its end.
    directory: Vec<u8>,
    status: u8,
    /// Whether the question about overwriting has been put, and gone unanswered.
    asked: bool,
    /// Links are made last, so that nothing is written through them. Each has its target.
    links: Vec<(Vec<u8>, Vec<u8>)>,
}

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    if arguments.iter().all(|only| only == b"-v") {
        return print_answer(HELP);
    }
    let mut unzip = Unzip::default();
    let (mut operands, mut exclusions, mut excluding) = (Vec::new(), Vec::new(), false);
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        match &argument[..] {
            b"--help" | b"-h" => return print_answer(HELP),
            b"--version" => return print_version("UnZip 6.0"),
            b"-x" if !operands.is_empty() => excluding = true,
            [b'-', letters @ ..] if operands.is_empty() || letters.starts_with(b"d") => {
                let mut parts = letters.splitn(2, |&letter| letter == b'd');
                unzip.letters.extend(parts.next().unwrap_or_default());
                if let Some(attached) = parts.next() {
                    if !unzip.directory.is_empty() {
                        return Err(Failure::new("-d is given twice").with_status(BAD_OPTION));
                    }
                    let directory = Some(attached.to_vec())
                        .filter(|name| !name.is_empty())
                        .or_else(|| arguments.next());
                    let directory = directory.ok_or_else(|| {
                        Failure::new("-d needs a directory").with_status(BAD_OPTION)
                    })?;
                    unzip.directory =
                        [directory.strip_suffix(b"/").unwrap_or(&directory), b"/"].concat();
                }
            }
            _ if excluding => exclusions.push(argument),
            _ => operands.push(argument),
        }
    }
    // Before the archive's name, `-x` only means to extract.
    let known =
        |letter: &&u8| b"CDcfjlnopqtuvx1".contains(letter) || **letter == b'Z' && unzip.has(b'1');
    if let Some(&letter) = unzip.letters.iter().find(|letter| !known(letter)) {
        return Err(
            Failure::unsupported(format_args!("-{}", char::from(letter))).with_status(BAD_OPTION),
        );
    }
    let Some((name, wanted)) = operands.split_first() else {
        return Err(Failure::usage("no archive is named").with_status(BAD_OPTION));
    };
    unzip.run(&text(name), wanted, &exclusions)?;
    Ok(unzip.status)
}

impl Unzip {
    fn count(&self, letter: u8) -> usize {
        self.letters
            .iter()
            .filter(|&&given| given == letter)
            .count()
    }

    fn has(&self, letter: u8) -> bool {
        self.count(letter) > 0
    }

    fn is_quiet(&self) -> bool {
        b"qpZ".iter().any(|&letter| self.has(letter))
    }

    fn trouble(&mut self, status: u8, message: &str) {
        print_error(message);
        self.status = self.status.max(status);
    }

    fn run(
        &mut self,
        given: &str,
        wanted: &[Vec<u8>],
        exclusions: &[Vec<u8>],
    ) -> Result<(), Failure> {
        let mut names = ["", ".zip", ".ZIP"]
            .into_iter()
            .map(|suffix| format!("{given}{suffix}"));
        let Some(name) = names.find(|name| path(name.as_bytes()).is_file()) else {
            self.trouble(
                NO_ARCHIVE,
                &format!("unzip:  cannot find or open {given}, {given}.zip or {given}.ZIP.\n"),
            );
            return Ok(());
        };
        if !self.is_quiet() {
            writeln!(Stdout, "Archive:  {name}")?;
        }
        let opened = File::open(&name).and_then(Archive::open);
        let (mut archive, mut entries) = opened.map_err(|error| {
            Failure::new(format_args!("{name} is not a zipfile: {error}")).with_status(NO_ARCHIVE)
        })?;
        if entries.is_empty() {
            let warning = format!("warning [{name}]:  zipfile is empty\n");
            match (self.has(b'Z'), self.has(b't')) {
                (true, _) => writeln!(Stdout, "Empty zipfile.")?,
                (_, true) => write!(Stdout, "{warning}")?,
                _ => print_error(&warning),
            }
            self.status = WARNING;
            return Ok(());
        }
        let unmatched = self.select(&mut entries, wanted, true);
        let idle_exclusions = self.select(&mut entries, exclusions, false);
        if self.has(b'Z') {
            entries
                .iter()
                .try_for_each(|entry| writeln!(Stdout, "{}", text(&entry.name)))?;
        } else if (self.has(b'l') || self.has(b'v')) && !self.has(b't') {
            self.status = if entries.is_empty() { NO_MATCH } else { 0 };
            return Ok(self.list(&entries)?);
        } else {
            self.unpack(&mut archive, &entries)?;
        }
        if entries.is_empty() || !unmatched.is_empty() {
            self.status = self.status.max(NO_MATCH);
        }
        for (what, patterns) in [("", unmatched), ("excluded ", idle_exclusions)] {
            for pattern in patterns {
                let line = format!("caution: {what}filename not matched:  {}\n", text(pattern));
                match self.has(b't') {
                    true => write!(Stdout, "{line}")?,
                    false => print_error(&line),
                }
            }
        }
        let is_partial = !wanted.is_empty() || !exclusions.is_empty();
        match self.status {
            0 if self.has(b't') && self.count(b'q') < 2 && is_partial => {
                writeln!(
                    Stdout,
                    "No errors detected in {name} for the {} tested.",
                    files(entries.len())
                )?;
            }
            0 if self.has(b't') && self.count(b'q') < 2 => {
                writeln!(Stdout, "No errors detected in compressed data of {name}.")?
            }
            1.. if self.has(b't') => {
                writeln!(Stdout, "At least one error was detected in {name}.")?
            }
            _ => {}
        }
        Ok(())
    }

    /// Keeps the entries that match any of `texts`, or with `keep` false drops them. Returns the
    /// patterns that matched none.
    fn select<'a>(
        &self,
        entries: &mut Vec<Entry>,
        texts: &'a [Vec<u8>],
        keep: bool,
    ) -> Vec<&'a Vec<u8>> {
        let patterns: Vec<_> = (texts.iter())
            .map(|text| pattern(text, self.has(b'C')))
            .collect();
        let unmatched = (texts.iter().zip(&patterns))
            .filter(|(_, pattern)| !entries.iter().any(|entry| pattern.matches(&entry.name)))
            .map(|(text, _)| text)
            .collect();
        if !patterns.is_empty() {
            entries.retain(|entry| {
                patterns.iter().any(|pattern| pattern.matches(&entry.name)) == keep
            });
        }
        unmatched
    }
}

fn files(count: usize) -> String {
    format!("{count} file{}", if count == 1 { "" } else { "s" })
}
