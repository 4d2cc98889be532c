//! Idempotency keys: a retry gets the first run's output from the tape, and runs nothing.

use std::io::{self, Cursor, ErrorKind, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::fingerprint::fingerprint;
use super::history::RunRow;
use super::{Command, Output, Sandbox};
use crate::error::{Error, OnHost, Result};
use crate::kernel::{Alarm, Budget, Ending, Limit, Source, size};
use crate::store::requests::Claim;
use crate::store::{Db, Hash, Journal};

const MAX_KEY: usize = 255;
/// Input is part of the command, so all of it is read before anything runs.
const MAX_INPUT: u64 = 64 << 20;
const POLL: Duration = Duration::from_millis(20);

/// A command that has an idempotency key.
pub(super) struct Request {
    key: String,
    fingerprint: Hash,
    writes_through: bool,
}

impl Request {
    /// None for a command without a key.
    pub fn of(command: &mut Command, budget: &Budget) -> Result<Option<Self>> {
        let Some(key) = command.idempotency_key.clone() else {
            return Ok(None);
        };
        if !(1..=MAX_KEY).contains(&key.len()) {
            return Err(Error::invalid(format!(
                "an idempotency key has 1 to {MAX_KEY} bytes, not {}",
                key.len()
            )));
        }
        let mut input = None;
        if let Some(source) = command.stdin.take() {
            let bytes = read_whole(source, &command.cancellation.alarm(budget.time))?;
            input = (!bytes.is_empty()).then(|| blake3::hash(&bytes));
            command.stdin = Some(Box::new(Cursor::new(bytes)));
        }
        Ok(Some(Self {
            key,
            fingerprint: fingerprint(command, input),
            writes_through: (command.mounts.iter()).any(|(_, mount)| mount.writes_through()),
        }))
    }

    /// The earlier run that had this key, if one did. The writer lock is held.
    pub fn recall(&self, db: &Db) -> Result<Option<Claim>> {
        match db.claim_on(&self.key)? {
            Some(claim) if claim.command != self.fingerprint => Err(Error::KeyReused {
                key: self.key.clone(),
                run: claim.run,
            }),
            claim => Ok(claim),
        }
    }

    /// Comes first in the run's transaction, so that whatever commits any of the run has the key.
    pub fn claim(&self, journal: Journal) -> Result<()> {
        journal.claim_key(&self.key, &self.fingerprint)
    }

    /// Notes how the run ended. One that was cancelled before it had any effect may be run again.
    pub fn settle(&self, journal: Journal, ending: &Ending, reason: Option<&str>) -> Result<()> {
        if matches!(ending, Ending::Cancelled) && !self.writes_through {
            journal.release_key_if_idle(&self.key)?;
        }
        let stopped_by = match ending {
            Ending::Limit(limit) => Some(limit.cause()),
            _ => None,
        };
        reason.map_or(Ok(()), |reason| {
            journal.explain_claim(&self.key, stopped_by, reason)
        })
    }
}

impl Command {
    /// Refuses what would show outside before the run is kept, or again if it is repeated.
    #[cfg(feature = "s3")]
    pub(crate) fn require_repeatable(&mut self) -> Result<()> {
        let provider = self.mounts.iter().find(|(_, mount)| mount.writes_through());
        if let Some((path, _)) = provider {
            return Err(Error::invalid(format!(
                "the provider at {path} must be read-only for a store in a bucket, since a run that \
                 loses a race is repeated"
            )));
        }
        if self.sinks.iter().any(Option::is_some) {
            return Err(Error::invalid(
                "output cannot be streamed from a store in a bucket, since a run counts only once \
                 it is there",
            ));
        }
        Ok(())
    }
}

impl Sandbox {
    /// Gives a retry what the first run gave: all of standard output, then all of standard error.
    pub(super) fn repeat(&self, first: Claim, command: Command, budget: &Budget) -> Result<Output> {
        let store = self.read()?;
        let run = store.db.run(first.run)?;
        let lost = |why: &str| Error::HistoryLost {
            run: run.id,
            reason: format!("it has this idempotency key, so it is not run again, but {why}"),
        };
        let seal = match run.seal.as_ref().filter(|_| run.state.has_ended()) {
            None => return Err(lost("it was interrupted after it had outside effects")),
            Some(_) if run.collected => return Err(lost("gc has freed its output")),
            Some(seal) => seal,
        };
        let undelivered = |cause| Error::Undelivered {
            run: run.id,
            exit_code: seal.exit_code,
            cause,
        };
        let (mut captures, mut captured) = ([Vec::new(), Vec::new()], 0);
        let streams = (RunRow::of(&store.db, seal)?.printed.into_iter()).zip(command.sinks);
        for ((payloads, mut sink), capture) in streams.zip(&mut captures) {
            for id in payloads {
                let block = store.db.load_payload(id)?;
                if let Some(sink) = &mut sink {
                    match sink.write_all(&block).and_then(|()| sink.flush()) {
                        // A reader that has left wants no more, and no complaint.
                        Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
                        written => written.map_err(undelivered)?,
                    }
                    continue;
                }
                captured += block.len() as u64;
                if captured > budget.captured {
                    let most = size(budget.captured);
                    let cause = format!("no more than {most} of it can be captured");
                    return Err(undelivered(io::Error::other(cause)));
                }
                capture.extend(block);
            }
        }
        let [stdout, stderr] = captures;
        Ok(Output {
            run: run.id,
            state: run.state,
            exit_code: seal.exit_code,
            limit: first.stopped_by.as_deref().and_then(Limit::with_cause),
            reason: first.reason,
            stdout,
            stderr,
        })
    }
}

/// Reads on another thread, so that a source that stalls is subject to the run's alarm.
fn read_whole(source: Source, alarm: &Alarm) -> Result<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    let read = move || {
        let mut bytes = Vec::new();
        let outcome = source.take(MAX_INPUT + 1).read_to_end(&mut bytes);
        // The run may have given up meanwhile.
        let _ = sender.send(outcome.map(|_| bytes));
    };
    (thread::Builder::new().spawn(read)).on_host("the thread for standard input")?;
    let outcome = loop {
        match receiver.recv_timeout(POLL) {
            Ok(outcome) => break outcome,
            Err(RecvTimeoutError::Timeout) if !alarm.has_rung() => {}
            Err(_) => break Err(io::Error::other("it did not end, so nothing was run")),
        }
    };
    let bytes = outcome.on_host("standard input")?;
    if bytes.len() as u64 > MAX_INPUT {
        return Err(Error::invalid(format!(
            "a command with an idempotency key takes at most {} of input",
            size(MAX_INPUT)
        )));
    }
    Ok(bytes)
}
