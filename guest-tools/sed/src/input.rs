//! The lines of the input files, and the output that goes with each file.

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::vec::IntoIter;

use tapebox_toolkit::{Arguments, Failure, Input, Stdout, describe, path, text, warn};

use crate::Settings;
use crate::in_place::Rewrite;
use crate::output::Output;

struct Open {
    name: Vec<u8>,
    input: Input,
    is_stdin: bool,
}

pub struct Stream<'a> {
    settings: &'a Settings,
    names: IntoIter<Vec<u8>>,
    current: Option<Open>,
    /// A file that was opened to learn that the present line is not the last.
    upcoming: Option<Open>,
    /// With `-u`, a line that was taken from standard input for the same reason.
    peeked: Vec<u8>,
    rewrite: Option<Rewrite>,
    pub output: Output,
    pub line_number: u64,
    pub skipped_a_file: bool,
}

impl<'a> Stream<'a> {
    pub fn new(names: Arguments, settings: &'a Settings) -> Self {
        Self {
            settings,
            names: names.into_iter(),
            current: None,
            upcoming: None,
            peeked: Vec::new(),
            rewrite: None,
            output: Output::stdout(settings),
            line_number: 0,
            skipped_a_file: false,
        }
    }

    pub fn file_name(&self) -> &[u8] {
        self.current.as_ref().map_or(b"-", |open| &open.name)
    }

    /// Adds the next line to `into`, and returns whether it had an ending. None after the last.
    #[inline]
    pub fn read(&mut self, into: &mut Vec<u8>) -> Result<Option<bool>, Failure> {
        let line_end = self.settings.line_end;
        loop {
            if let Some(open) = &mut self.current {
                let taken;
                let line = if open.is_stdin && self.settings.unbuffered {
                    peek_stdin(&mut self.peeked, line_end)?;
                    taken = std::mem::take(&mut self.peeked);
                    Some(&taken[..]).filter(|line| !line.is_empty())
                } else {
                    open.input
                        .line(line_end)
                        .map_err(|error| read_error(&open.name, &error))?
                };
                if let Some(line) = line {
                    let content = line.strip_suffix(&[line_end]);
                    into.extend_from_slice(content.unwrap_or(line));
                    self.line_number += 1;
                    return Ok(Some(content.is_some()));
                }
            }
            self.finish_file()?;
            let Some(next) = self.next_file()? else {
                return Ok(None);
            };
            self.current = Some(next);
            if self.settings.separate {
                self.line_number = 0;
            }
        }
    }

    pub fn is_at_end(&mut self) -> Result<bool, Failure> {
        if let Some(open) = &mut self.current
            && has_more(open, &mut self.peeked, self.settings)?
        {
            return Ok(false);
        }
        while !self.settings.separate
            && let Some(mut open) = self.next_file()?
        {
            if has_more(&mut open, &mut self.peeked, self.settings)? {
                self.upcoming = Some(open);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn next_file(&mut self) -> Result<Option<Open>, Failure> {
        if let Some(open) = self.upcoming.take() {
            return Ok(Some(open));
        }
        for name in &mut self.names {
            if name == b"-" && self.settings.in_place.is_none() {
                return Ok(Some(Open {
                    name,
                    input: Input::stdin(),
                    is_stdin: true,
                }));
            }
            match File::open(path(&name)) {
                Ok(file) => {
                    if let Some(suffix) = &self.settings.in_place {
                        let (rewrite, output) =
                            Rewrite::start(&name, &file, suffix, self.settings)?;
                        (self.rewrite, self.output) = (Some(rewrite), output);
                    }
                    return Ok(Some(Open {
                        name,
                        input: file.into(),
                        is_stdin: false,
                    }));
                }
                Err(error) => {
                    warn(format_args!(
                        "can't read {}: {}",
                        text(&name),
                        describe(&error)
                    ));
                    self.skipped_a_file = true;
                }
            }
        }
        Ok(None)
    }

    pub fn finish_file(&mut self) -> Result<(), Failure> {
        if let Some(open) = self.current.take()
            && open.is_stdin
        {
            tapebox_toolkit::unread_stdin(open.input.buffered().len() as u64);
        }
        match self.rewrite.take() {
            Some(rewrite) => rewrite.finish(std::mem::replace(
                &mut self.output,
                Output::stdout(self.settings),
            )),
            None => Ok(()),
        }
    }
}

#[inline]
fn has_more(open: &mut Open, peeked: &mut Vec<u8>, settings: &Settings) -> Result<bool, Failure> {
    if open.is_stdin && settings.unbuffered {
        peek_stdin(peeked, settings.line_end)?;
        return Ok(!peeked.is_empty());
    }
    Ok(!open
        .input
        .fill_buf()
        .map_err(|error| read_error(&open.name, &error))?
        .is_empty())
}

/// Takes one line and no more, so that the next reader of a pipe gets the rest.
fn peek_stdin(peeked: &mut Vec<u8>, line_end: u8) -> Result<(), Failure> {
    if peeked.is_empty() {
        Stdout.flush()?;
        *peeked = tapebox_process::read_until(0, line_end, usize::MAX)
            .map_err(|error| read_error(b"-", &error))?;
    }
    Ok(())
}

pub fn read_error(name: &[u8], error: &io::Error) -> Failure {
    let name = if name == b"-" { b"stdin" } else { name };
    Failure::new(format_args!(
        "read error on {}: {}",
        text(name),
        describe(error)
    ))
}
