//! The end of a run: its last output, and the words for how it ended.

use std::io::{self, ErrorKind, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::kernel::{Alarm, Budget, Ending, Limit, Sink, Stdio};
use crate::store::State;

/// How long a run waits for a reader to take its last output, once its time is up.
const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(1);

/// Waits for the readers to take the run's last output, which counts towards its time.
pub(super) fn deliver(
    stdio: Stdio,
    ending: &Ending,
    alarm: &Alarm,
    budget: &Budget,
) -> io::Result<()> {
    let started = Instant::now();
    if stdio.finish(|| alarm.has_rung() && started.elapsed() >= LAST_OUTPUT_WAIT)? {
        return Ok(());
    }
    match (ending, alarm.ending(Instant::now())) {
        (Ending::Limit(Limit::Time) | Ending::Cancelled, _) => Ok(()),
        (_, Some(Ending::Cancelled)) => Err(io::Error::other("it was cancelled")),
        _ => Err(io::Error::new(
            ErrorKind::TimedOut,
            format!("the wait for its reader {}", budget.explain(Limit::Time)),
        )),
    }
}

pub(super) fn state(ending: &Ending) -> State {
    match ending {
        Ending::Exit(_) | Ending::Signal(_) => State::Exited,
        Ending::Trap(_) | Ending::StackOverflow => State::Trapped,
        Ending::Limit(Limit::Time) => State::TimedOut,
        Ending::Limit(_) | Ending::Deadlock | Ending::Cancelled => State::Stopped,
    }
}

pub(super) fn reason(ending: &Ending, budget: &Budget) -> Option<String> {
    Some(match ending {
        Ending::Exit(_) | Ending::Signal(_) => return None,
        Ending::Trap(message) => format!("trapped: {message}"),
        Ending::StackOverflow => "trapped: stack overflow".into(),
        Ending::Limit(limit) => budget.explain(*limit),
        Ending::Deadlock => "stopped at a deadlock: every process is waiting for another".into(),
        Ending::Cancelled => "was cancelled".into(),
    })
}

/// Collects a stream that the caller gave no sink for.
#[derive(Clone, Default)]
pub(super) struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    pub fn sink(&self) -> Sink {
        Box::new(self.clone())
    }

    pub fn take(self) -> Vec<u8> {
        std::mem::take(&mut crate::lock(&self.0))
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        crate::lock(&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
