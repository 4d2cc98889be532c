//! The way of tapebox's own messages to standard error. A guest can fill that, and its reader may
//! never come, so a thread writes them and neither a run nor its end waits without bound.

use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// Long enough to keep a message in its place among the output, if that is being read.
const WAIT: Duration = Duration::from_millis(200);

struct Backlog {
    messages: usize,
    deadline: Option<Instant>,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog {
    messages: 0,
    deadline: None,
});
static WRITTEN: Condvar = Condvar::new();
/// None if no thread was to be had.
static WRITER: LazyLock<Option<Sender<String>>> = LazyLock::new(|| {
    let (writer, messages) = mpsc::channel::<String>();
    let work = move || {
        for message in messages {
            write(&message);
            backlog().messages -= 1;
            WRITTEN.notify_all();
        }
    };
    thread::Builder::new().spawn(work).ok().map(|_| writer)
});

fn write(message: &str) {
    // If this cannot be printed, nothing can.
    let _ = io::stderr().write_all(message.as_bytes());
}

fn backlog() -> MutexGuard<'static, Backlog> {
    BACKLOG.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn send(message: String) {
    let Some(writer) = &*WRITER else {
        return write(&message);
    };
    let mut backlog = backlog();
    backlog.messages += 1;
    writer.send(message).expect("the thread never ends");
    // Behind a message that is stuck, there is no use in waiting.
    if backlog.messages == 1 {
        wait(backlog, WAIT);
    }
}

/// Sets when [`finish`] gives up. At first it never does.
pub fn wait_until(deadline: Option<Instant>) {
    backlog().deadline = deadline;
}

/// Waits for the reader to take what is left.
pub fn finish() {
    let backlog = backlog();
    let left = |deadline: Instant| deadline.saturating_duration_since(Instant::now());
    let time = backlog.deadline.map_or(Duration::MAX, left);
    wait(backlog, time.max(WAIT));
}

fn wait(backlog: MutexGuard<Backlog>, time: Duration) {
    drop(WRITTEN.wait_timeout_while(backlog, time, |backlog| backlog.messages > 0));
}
