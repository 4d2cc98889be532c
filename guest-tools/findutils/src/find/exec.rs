//! `-exec`, `-execdir`, `-ok` and `-okdir`.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;

use tapebox_process::Command;
use tapebox_toolkit::{Arguments, Failure, path, quote, warn};

use super::entry::Entry;
use super::parser::{Parsed, Parser, fail};
use super::{Outputs, file_failure};
use crate::{COMMAND_BYTES, replace_all};

const PLACEHOLDER: &[u8] = b"{}";

pub struct Exec {
    /// Without the last `{}` if files are gathered.
    words: Arguments,
    in_directory: bool,
    asks: bool,
    /// None if the command runs once for each file.
    batch: Option<Batch>,
}

#[derive(Default)]
struct Batch {
    files: Arguments,
    bytes: usize,
    directory: Vec<u8>,
    failed: bool,
}

fn has_placeholder(word: &[u8]) -> bool {
    memchr::memmem::find(word, PLACEHOLDER).is_some()
}

impl Exec {
    pub fn parse(name: &str, parser: &mut Parser) -> Parsed<Self> {
        let (asks, in_directory) = (name.starts_with("-ok"), name.ends_with("dir"));
        let mut words = Arguments::new();
        let gathers = loop {
            match parser.argument()? {
                b";" if words.is_empty() => return parser.invalid(b";"),
                b";" => break false,
                b"+" if !asks && words.last().is_some_and(|last| has_placeholder(last)) => {
                    break true;
                }
                word => words.push(word.to_vec()),
            }
        };
        if gathers {
            let last = words.pop().unwrap_or_default();
            if words.iter().any(|word| has_placeholder(word)) {
                return fail(format_args!(
                    "Only one instance of {{}} is supported with {name} ... +"
                ));
            }
            if last != PLACEHOLDER {
                let form = quote(format!("{name} ... {{}} +").as_bytes());
                let (wanted, given) = (quote(PLACEHOLDER), quote(&last));
                return fail(format_args!(
                    "In {form} the {wanted} must appear by itself, but you specified {given}"
                ));
            }
        }
        // A relative entry would run whatever program lies in the tree that is being searched.
        let search_path = in_directory.then(|| std::env::var("PATH").ok()).flatten();
        if search_path.is_some_and(|list| list.split(':').any(|entry| !entry.starts_with('/'))) {
            return fail(format_args!(
                "{name} is insecure while PATH has a relative directory; remove it from PATH"
            ));
        }
        Ok(Self {
            words,
            in_directory,
            asks,
            batch: gathers.then(Batch::default),
        })
    }

    pub fn apply(&mut self, entry: &Entry, outputs: &mut Outputs) -> Result<bool, Failure> {
        let (directory, file) = match entry.last_component() {
            _ if !self.in_directory => (&b""[..], entry.path.clone()),
            root @ b"/" => (root, root.to_vec()),
            name => (entry.parent(), [b"./", name].concat()),
        };
        let Some(batch) = &self.batch else {
            let words: Arguments = self
                .words
                .iter()
                .map(|word| replace_all(word, PLACEHOLDER, &file))
                .collect();
            outputs.flush()?;
            return Ok((!self.asks || confirm(&self.words[0], &entry.path)?)
                && self.run(words, directory)?);
        };
        let fixed: usize = self.words.iter().map(|word| word.len() + 1).sum();
        if batch.directory != directory || fixed + batch.bytes + file.len() >= COMMAND_BYTES {
            self.finish(outputs)?;
        }
        let batch = self.batch.get_or_insert_default();
        batch.bytes += file.len() + 1;
        batch.files.push(file);
        directory.clone_into(&mut batch.directory);
        Ok(true)
    }

    /// Runs the command on the files gathered so far. Returns whether every such run succeeded.
    pub fn finish(&mut self, outputs: &mut Outputs) -> Result<bool, Failure> {
        let Some(Batch {
            files,
            directory,
            mut failed,
            ..
        }) = self.batch.take()
        else {
            return Ok(true);
        };
        if !files.is_empty() {
            outputs.flush()?;
            failed |= !self.run(
                self.words.iter().cloned().chain(files).collect(),
                &directory,
            )?;
        }
        self.batch = Some(Batch {
            failed,
            ..Batch::default()
        });
        Ok(!failed)
    }

    fn run(&self, words: Arguments, directory: &[u8]) -> Result<bool, Failure> {
        let mut command = Command::new(words);
        let name = command.name.clone();
        if !directory.is_empty() {
            command = command.directory(path(directory));
        }
        // The rest of standard input holds our answers.
        let no_input = self.asks.then(|| File::open("/dev/null")).transpose()?;
        if let Some(file) = &no_input {
            command = command.descriptor(0, file.as_raw_fd());
        }
        let ending = match command.spawn() {
            Ok(child) => tapebox_process::wait_for(child)?,
            Err(error) => {
                warn(file_failure(&name, &error).message);
                return Ok(false);
            }
        };
        if ending.signal != 0 {
            warn(format_args!(
                "{} terminated by signal {}",
                quote(&name),
                ending.signal
            ));
        }
        Ok(ending.status == 0)
    }
}

fn confirm(program: &[u8], file: &[u8]) -> io::Result<bool> {
    io::stderr().write_all(&[b"< ", program, b" ... ", file, b" > ? "].concat())?;
    let answer = tapebox_process::read_until(0, b'\n', COMMAND_BYTES)?;
    Ok(matches!(answer.first(), Some(b'y' | b'Y')))
}
