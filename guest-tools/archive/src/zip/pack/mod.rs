//! `zip`: decides what becomes of each entry and file.

mod settings;
mod sources;
mod writing;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};

use tapebox_toolkit::{
    Arguments, Failure, Glob, Stdout, describe, path, print_answer, print_error, print_version,
    text,
};

use super::{Archive, Entry};
use settings::Request;
use sources::Source;

const HELP: &str = "\
Usage: zip [OPTION]... ARCHIVE[.zip] FILE... [-x GLOB...] [-i GLOB...]
Add files to a zip archive, or replace them in it. An ARCHIVE of - is standard output.
A FILE that does not exist is a GLOB for entries. -x @LIST and -i @LIST read globs from LIST.

  -r  go into directories    -j  leave out directories    -D  store no entries for them
  -x  leave out these        -i  take only these          -@  read names from standard input
  -u  only add what is newer -d  delete entries           -m  remove the files afterwards
  -y  store symbolic links   -q  say nothing              -0 ... -9  how hard to compress
";

const DAMAGED: u8 = 3;
const NOTHING_TO_DO: u8 = 12;
const CANNOT_WRITE: u8 = 15;
const BAD_OPTION: u8 = 16;
const CANNOT_READ: u8 = 18;

#[derive(Default)]
pub struct Zip {
    letters: Vec<u8>,
    exclusions: Vec<Glob>,
    inclusions: Vec<Glob>,
    to_stdout: bool,
}

/// What goes into the new archive.
enum Step<'a> {
    Keep(&'a Entry),
    Delete(&'a Entry),
    /// A file, and the entry that it replaces.
    Add(&'a Source, Option<&'a Entry>),
}

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    match settings::parse(arguments)? {
        Request::Help => print_answer(HELP),
        Request::Version => print_version("Zip 3.0"),
        Request::Work {
            zip,
            archive,
            operands,
        } => zip.run(&archive, &operands),
    }
}

impl Zip {
    fn has(&self, letter: u8) -> bool {
        self.letters.contains(&letter)
    }

    fn say(&self, line: &str) -> io::Result<()> {
        match self.to_stdout {
            _ if self.has(b'q') => {}
            true => print_error(&format!("{line}\n")),
            false => writeln!(Stdout, "{line}")?,
        }
        Ok(())
    }

    fn wants(&self, name: &[u8]) -> bool {
        let matches = |patterns: &[Glob]| patterns.iter().any(|pattern| pattern.matches(name));
        !matches(&self.exclusions) && (self.inclusions.is_empty() || matches(&self.inclusions))
    }

    fn run(&self, name: &[u8], operands: &[Vec<u8>]) -> Result<u8, Failure> {
        let existing = tapebox_sys::status(path(name))
            .ok()
            .filter(|_| !self.to_stdout);
        let opened = existing
            .as_ref()
            .map(|_| File::open(path(name)).and_then(Archive::open))
            .transpose();
        let (mut old, entries) = opened
            .map_err(|error| Failure::io(name, &error).with_status(DAMAGED))?
            .unzip();
        let entries = entries.unwrap_or_default();
        let (sources, doomed) = if self.has(b'd') {
            (Vec::new(), self.doomed(operands, &entries)?)
        } else {
            (
                self.sources(operands, &entries, existing.as_ref())?,
                BTreeSet::new(),
            )
        };
        let steps = self.plan(&entries, &sources, &doomed);
        if steps.iter().all(|step| matches!(step, Step::Keep(_))) {
            if !self.has(b'u') {
                writeln!(Stdout, "\nzip error: Nothing to do! ({})", text(name))?;
            }
            self.remove_moved(&sources)?;
            return Ok(NOTHING_TO_DO);
        }
        let mut write = |output: &mut dyn Write| self.write(&steps, old.as_mut(), output);
        let written = if self.to_stdout {
            write(&mut Stdout)
        } else {
            writing::replace(name, existing, write)
        };
        written.map_err(|error| Failure::io(name, &error).with_status(CANNOT_WRITE))?;
        self.remove_moved(&sources)?;
        Ok(0)
    }

    fn plan<'a>(
        &self,
        entries: &'a [Entry],
        sources: &'a [Source],
        doomed: &BTreeSet<Vec<u8>>,
    ) -> Vec<Step<'a>> {
        let mut fresh: BTreeMap<_, _> = sources
            .iter()
            .map(|source| (&source.name, source))
            .collect();
        let mut steps = Vec::new();
        for entry in entries {
            steps.push(match fresh.remove(&entry.name) {
                Some(source)
                    if !self.has(b'u')
                        || source.status.modified.seconds > entry.modified.seconds =>
                {
                    Step::Add(source, Some(entry))
                }
                _ if doomed.contains(&entry.name) => Step::Delete(entry),
                _ => Step::Keep(entry),
            });
        }
        steps.extend(
            sources
                .iter()
                .filter(|source| fresh.contains_key(&source.name))
                .map(|source| Step::Add(source, None)),
        );
        steps
    }

    fn remove_moved(&self, sources: &[Source]) -> io::Result<()> {
        for source in sources.iter().rev().filter(|_| self.has(b'm')) {
            match fs::remove_file(path(&source.path))
                .or_else(|_| fs::remove_dir(path(&source.path)))
            {
                Err(error) if !source.status.is_dir() => self.say(&format!(
                    "\tzip warning: error deleting {}: {}",
                    text(&source.path),
                    describe(&error)
                ))?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// `name` without a leading `/` or `./`.
fn relative(mut name: &[u8]) -> &[u8] {
    while let Some(rest) = name.strip_prefix(b"/").or(name.strip_prefix(b"./")) {
        name = rest;
    }
    name
}
