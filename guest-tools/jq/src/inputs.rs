//! The sequence of inputs, which the main loop shares with `input` and `inputs`.

use std::cell::RefCell;
use std::io::{self, BufRead, Write};
use std::vec::IntoIter;

use tapebox_toolkit::{Input, describe, text, warn};

use crate::json::Parser;
use crate::value::Value;

thread_local!(pub static INPUTS: RefCell<Inputs> = RefCell::default());

/// The files make one stream, so a line or a value may go on from one to the next.
#[derive(Default)]
pub struct Inputs {
    names: IntoIter<Vec<u8>>,
    current: Option<Input>,
    /// None for raw text.
    parser: Option<Parser>,
    slurps: bool,
    is_finished: bool,
    /// What is left of the line being read.
    unread: usize,
    pub name: Option<String>,
    pub line: usize,
    /// Whether a file could not be read.
    pub has_failed: bool,
}

impl Inputs {
    pub fn new(mut names: Vec<Vec<u8>>, parser: Option<Parser>, slurps: bool) -> Self {
        if names.is_empty() {
            names.push(b"-".into());
        }
        Self {
            names: names.into_iter(),
            parser,
            slurps,
            ..Self::default()
        }
    }

    /// `file:line`, for messages.
    pub fn position(&self) -> String {
        self.name
            .as_ref()
            .map_or("<unknown>".into(), |name| format!("{name}:{}", self.line))
    }

    /// Makes sure that some of a line is unread. False at the end of the last file.
    fn fill(&mut self) -> bool {
        while self.unread == 0 {
            match self.current.as_mut().map(Input::fill_buf) {
                Some(Ok([])) => self.current = None,
                Some(Ok(buffered)) => {
                    let newline = memchr::memchr(b'\n', buffered);
                    self.line += usize::from(newline.is_some());
                    self.unread = newline.map_or(buffered.len(), |at| at + 1);
                }
                Some(Err(error)) => {
                    warn(format_args!("error: {}", describe(&error)));
                    (self.current, self.has_failed) = (None, true);
                }
                None => match self.names.next() {
                    Some(name) => self.open(&name),
                    None => return false,
                },
            }
        }
        true
    }

    fn open(&mut self, name: &[u8]) {
        self.name = Some(if name == b"-" {
            "<stdin>".into()
        } else {
            text(name).into()
        });
        self.line = 0;
        let opened = Input::open(name);
        if let Err(error) = &opened {
            warn(format_args!(
                "error: Could not open file {}: {}",
                text(name),
                describe(error)
            ));
            self.has_failed = true;
        }
        self.current = opened.ok();
    }

    /// Offers what is left of the line, and drops as much as `take` used.
    fn offer(
        &mut self,
        take: impl FnOnce(&[u8], Option<&mut Parser>) -> Result<usize, String>,
    ) -> Result<(), String> {
        if let Some(input) = &mut self.current {
            let used = take(&input.buffered()[..self.unread], self.parser.as_mut())?;
            input.consume(used);
            self.unread -= used;
        }
        Ok(())
    }

    fn next_text(&mut self) -> Result<Option<Value>, String> {
        let mut bytes = Vec::new();
        while self.fill() {
            self.offer(|piece, _| {
                bytes.extend_from_slice(piece);
                Ok(piece.len())
            })?;
            if !self.slurps && bytes.pop_if(|last| *last == b'\n').is_some() {
                return Ok(Some(text(&bytes).as_ref().into()));
            }
        }
        let is_last =
            !std::mem::replace(&mut self.is_finished, true) && (self.slurps || !bytes.is_empty());
        Ok(is_last.then(|| text(&bytes).as_ref().into()))
    }

    fn next_json(&mut self) -> Result<Option<Value>, String> {
        loop {
            let ready = self
                .parser
                .as_mut()
                .and_then(|parser| parser.ready.pop_front());
            if ready.is_some() || self.is_finished {
                return Ok(ready);
            }
            if self.fill() {
                self.offer(|piece, parser| {
                    parser.map_or(Ok(piece.len()), |parser| parser.feed(piece))
                })?;
            } else {
                self.is_finished = true;
                self.parser.as_mut().map_or(Ok(()), Parser::finish)?;
            }
        }
    }
}

impl Iterator for Inputs {
    type Item = Result<Value, String>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = match self.parser {
            None => self.next_text(),
            Some(_) if std::mem::take(&mut self.slurps) => {
                std::iter::from_fn(|| self.next_json().transpose())
                    .collect::<Result<_, _>>()
                    .map(Some)
            }
            Some(_) => self.next_json(),
        };
        self.is_finished |= next.is_err();
        next.transpose()
    }
}

/// Writes to standard error as it is.
pub fn complain(message: &str) {
    // A tool that cannot write has nowhere to say so.
    let _ = io::stderr().write_all(message.as_bytes());
}
