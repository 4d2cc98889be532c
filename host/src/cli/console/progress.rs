//! The library's events, and how far long work has come.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{BinaryBytes, HumanCount, ProgressBar, ProgressStyle};
use tapebox::Event;

use super::{printable, say};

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
