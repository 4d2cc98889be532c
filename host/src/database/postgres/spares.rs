//! Connections that wait for a transaction: those that have had one, and one that logs in ahead.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use super::link::Link;
use crate::database::Outcome;
use crate::database::worker::{TICK, Watch};
use crate::lock;

const MAX_IDLE: usize = 4;
/// After longer, a firewall may have dropped the connection without a word.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Spares(Mutex<Waiting>);

/// Each with the time since when.
#[derive(Default)]
struct Waiting {
    idle: Vec<(Link, Instant)>,
    login: Option<(Receiver<Outcome<Link>>, Instant)>,
}

impl Spares {
    pub fn keep(&self, link: Link) {
        let mut waiting = self.fresh();
        if waiting.idle.len() < MAX_IDLE {
            waiting.idle.push((link, Instant::now()));
        }
    }

    /// Returns at once.
    pub fn log_in_unless_any(&self, open: impl FnOnce() -> Outcome<Link> + Send + 'static) {
        let mut waiting = self.fresh();
        if waiting.idle.is_empty() && waiting.login.is_none() {
            let (sender, login) = mpsc::channel();
            let builder = thread::Builder::new().name("database".into());
            let spawned = builder.spawn(move || drop(sender.send(open())));
            waiting.login = spawned.ok().map(|_| (login, Instant::now()));
        }
    }

    /// Waits for a login that is under way, and fails as that does.
    pub fn take(&self, watch: &Watch) -> Outcome<Option<Link>> {
        let mut waiting = self.fresh();
        if let Some((link, _)) = waiting.idle.pop() {
            return Ok(Some(link));
        }
        let Some((login, _)) = waiting.login.take() else {
            return Ok(None);
        };
        drop(waiting);
        // A failure from before says nothing of the server now.
        if let Ok(earlier) = login.try_recv() {
            return Ok(earlier.ok());
        }
        loop {
            match login.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) if watch.check().is_ok() => {}
                outcome => return outcome.ok().transpose(),
            }
        }
    }

    fn fresh(&self) -> MutexGuard<'_, Waiting> {
        let mut waiting = lock(&self.0);
        (waiting.idle).retain(|(_, since)| since.elapsed() < MAX_IDLE_TIME);
        (waiting.login).take_if(|(_, since)| since.elapsed() >= MAX_IDLE_TIME);
        waiting
    }
}
