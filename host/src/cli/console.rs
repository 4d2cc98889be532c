//! What tapebox itself says. It goes to standard error, since standard output is the guest's.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{BinaryBytes, HumanCount, ProgressBar, ProgressStyle};
use tapebox::Event;

use crate::messages;

/// Smaller programs compile before anyone wonders.
const SLOW_TO_COMPILE: u64 = 200 << 10;
/// Quicker work shows no progress.
const LONG_WORK: Duration = Duration::from_secs(1);
const TERMINAL_INTERVAL: Duration = Duration::from_millis(100);
const LOG_INTERVAL: Duration = Duration::from_secs(5);

static PROGRESS: Mutex<Progress> = Mutex::new(Progress {
    next: None,
    line: None,
});

struct Progress {
    /// When to show it next.
    next: Option<Instant>,
    line: Option<ProgressBar>,
}

fn progress() -> MutexGuard<'static, Progress> {
    PROGRESS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn show(event: Event) {
    match event {
        Event::Compiling { name, bytes, .. } if bytes >= SLOW_TO_COMPILE => {
            say(format_args!(
                "compiling {name} ({}), once, into the cache...",
                BinaryBytes(bytes)
            ));
        }
        Event::Copying { files, bytes, .. } => {
            show_progress(format_args!(
                "copying: {} files, {}",
                HumanCount(files),
                BinaryBytes(bytes)
            ));
        }
        Event::Replaying {
            run, calls, total, ..
        } => {
            show_progress(format_args!(
                "replaying run {run}: {} of {} calls",
                HumanCount(calls),
                HumanCount(total)
            ));
        }
        Event::Archiving { calls, total, .. } => {
            show_progress(format_args!(
                "archiving: {} of {} calls",
                HumanCount(calls),
                HumanCount(total)
            ));
        }
        Event::Warning(message) => say(message),
        _ => {}
    }
}

/// One line that is rewritten on a terminal, and a new line now and then elsewhere.
fn show_progress(message: impl Display) {
    let (mut progress, now) = (progress(), Instant::now());
    if now < *progress.next.get_or_insert(now + LONG_WORK) {
        return;
    }
    if io::stderr().is_terminal() {
        let new_line = || ProgressBar::new_spinner().with_style(ProgressStyle::default_spinner());
        let line = progress.line.get_or_insert_with(new_line);
        line.set_message(printable(&message.to_string()).into_owned());
        line.inc(1);
        progress.next = Some(now + TERMINAL_INTERVAL);
    } else {
        progress.next = Some(now + LOG_INTERVAL);
        drop(progress);
        say(message);
    }
}

pub fn end_progress() {
    if let Some(line) = progress().line.take() {
        line.finish_and_clear();
    }
}

pub fn say(message: impl Display) {
    say_indented(format_args!("tapebox: {message}"));
}

/// A further line of a message.
pub fn say_indented(message: impl Display) {
    end_progress();
    messages::send(format!("{}\n", printable(&message.to_string())));
}

/// Says what is wrong with the command line, which clap quotes as it was typed.
pub fn reject(usage: &clap::Error) {
    let message = usage.render().to_string();
    message.trim_end().split('\n').for_each(say_indented);
}

/// Escapes whatever would drive a terminal or reorder its text. Inside a JSON string the result is
/// still JSON for the same text.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape = |c| match c {
        '\n' => "\\n".into(),
        '\t' => "\\t".into(),
        c if is_unsafe(c) => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    };
    text.chars().map(escape).collect::<String>().into()
}

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Passes on bytes from a store. On a terminal it escapes all control characters but newline and
/// tab, and whatever is not UTF-8.
pub struct Tamed<W: Write> {
    out: W,
    is_terminal: bool,
    /// The start of a character that the next write may finish.
    unfinished: Vec<u8>,
}

impl<W: Write> Tamed<W> {
    pub fn new(out: W, is_terminal: bool) -> Self {
        Self {
            out,
            is_terminal,
            unfinished: Vec::new(),
        }
    }
}

impl<W: Write> Write for Tamed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.out.write(bytes);
        }
        let pending = [&std::mem::take(&mut self.unfinished), bytes].concat();
        let mut shown = String::new();
        for chunk in pending.utf8_chunks() {
            shown += &self.unfinished.escape_ascii().to_string();
            for piece in chunk.valid().split_inclusive(['\n', '\t']) {
                let text = piece.trim_end_matches(['\n', '\t']);
                shown.extend([&printable(text), &piece[text.len()..]]);
            }
            self.unfinished = chunk.invalid().to_vec();
        }
        self.out.write_all(shown.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Write> Drop for Tamed<W> {
    fn drop(&mut self) {
        // If this cannot be printed, an earlier write has said so.
        let _ = write!(self.out, "{}", self.unfinished.escape_ascii());
    }
}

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

/// `1 run`, `2 runs`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Cuts text that has more than `bytes`, and shows that it did.
pub fn shortened(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.replace_range(text.floor_char_boundary(bytes).., "...");
    }
    text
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
