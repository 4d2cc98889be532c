//! Lists and patches, which go to standard output.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::ops::ControlFlow;

use super::{Tamed, printable};

/// Standard output, for what a command lists.
pub struct Listing {
    out: BufWriter<StdoutLock<'static>>,
    failure: Option<io::Error>,
}

impl Listing {
    pub fn new() -> Self {
        Self {
            out: BufWriter::new(io::stdout().lock()),
            failure: None,
        }
    }

    /// Writes a line for people. Breaks once writing has failed, which `finish` then reports.
    pub fn line(&mut self, line: impl Display) -> ControlFlow<()> {
        self.write(&printable(&line.to_string()))
    }

    /// Writes data, which only a terminal gets escaped.
    pub fn data(&mut self, text: &str) -> ControlFlow<()> {
        match self.out.get_ref().is_terminal() {
            true => text.split('\n').try_for_each(|line| self.line(line)),
            false => self.write(text),
        }
    }

    fn write(&mut self, line: &str) -> ControlFlow<()> {
        if self.failure.is_none() {
            self.failure = writeln!(self.out, "{line}").err();
        }
        match self.failure {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    /// Writes all the lines, and finishes.
    pub fn all(mut self, lines: impl IntoIterator<Item = impl Display>) -> anyhow::Result<u8> {
        let _ = lines.into_iter().try_for_each(|line| self.line(line));
        self.finish()
    }

    /// Returns the exit status of success.
    pub fn finish(mut self) -> anyhow::Result<u8> {
        self.failure.take().map_or_else(|| self.out.flush(), Err)?;
        Ok(0)
    }
}

/// Sends a patch to standard output.
pub fn patch(write: impl FnOnce(&mut dyn Write) -> tapebox::Result<()>) -> anyhow::Result<u8> {
    let stdout = io::stdout().lock();
    let is_terminal = stdout.is_terminal();
    let mut out = BufWriter::new(Tamed::new(stdout, is_terminal));
    match write(&mut out) {
        Err(tapebox::Error::Host { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => {
            Err(cause)?
        }
        other => other?,
    }
    out.flush()?;
    Ok(0)
}
