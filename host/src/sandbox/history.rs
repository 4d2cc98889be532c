//! Listing and replaying runs.

use std::fmt;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use super::Sandbox;
use crate::error::{Error, Result};
use crate::kernel::Sink;
use crate::machine::{self, Limits, Programs, Verdict};
use crate::store::{Run, Selection, State};

/// A line of the log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunInfo {
    /// Runs are numbered from 1, in the order in which they held the store.
    pub id: u64,
    /// The command, with any bytes that are not UTF-8 replaced.
    pub argv: Vec<String>,
    /// The label that the run was given.
    pub session: Option<String>,
    /// Where the run stands, or how it ended.
    pub state: State,
    /// None while it runs, or if it was interrupted.
    pub exit_code: Option<u8>,
    /// When it started.
    pub started: SystemTime,
    /// None while it runs, or if it was interrupted.
    pub duration: Option<Duration>,
    /// How many system calls it has on the tape.
    pub calls: u64,
    /// Whether its changes were discarded.
    pub dry_run: bool,
    /// Whether it executed wasm and ended, unlike a `put` or an interrupted run.
    pub replayable: bool,
}

impl RunInfo {
    fn new(run: Run) -> Result<Self> {
        let (header, seal) = (run.header, run.seal.as_ref());
        let argv = serde_json::from_str(&header.argv);
        Ok(Self {
            id: run.id,
            argv: argv.map_err(|_| {
                Error::damaged(format!("the command of run {} cannot be read", run.id))
            })?,
            state: run.state,
            exit_code: seal.map(|seal| seal.exit_code),
            started: header.started(),
            duration: seal.map(|seal| Duration::from_millis(seal.duration_ms)),
            calls: seal.map_or(0, |seal| seal.call_count()),
            dry_run: header.dry_run,
            replayable: seal.is_some() && header.program.is_some(),
            session: header.session,
        })
    }
}

/// A run to replay. By default its output is checked and not written anywhere.
#[must_use]
pub struct Replay {
    run: u64,
    limits: Limits,
    sinks: [Sink; 2],
}

impl Replay {
    /// The replay of the run with this id.
    pub fn new(run: u64) -> Self {
        Self {
            run,
            limits: Limits::default(),
            sinks: [Box::new(io::sink()), Box::new(io::sink())],
        }
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Writes the run's standard output again.
    pub fn stdout(mut self, sink: impl Write + Send + 'static) -> Self {
        self.sinks[0] = Box::new(sink);
        self
    }

    /// Writes the run's standard error again.
    pub fn stderr(mut self, sink: impl Write + Send + 'static) -> Self {
        self.sinks[1] = Box::new(sink);
        self
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Replay")
            .field("run", &self.run)
            .finish_non_exhaustive()
    }
}

impl Sandbox {
    /// The selected runs, oldest first.
    pub fn runs(&self, selection: &Selection) -> Result<Vec<RunInfo>> {
        let store = self.read()?;
        let mut runs = store.db.runs(selection)?;
        // Only the last run can still have a marker.
        if let Some(last) = runs.last_mut().filter(|run| run.state == State::Running)
            && !store.has_writer()
        {
            // Its writer may have finished since this read began.
            drop(store);
            *last = self
                .read()?
                .db
                .run(last.id)
                .unwrap_or_else(|_| last.clone());
            if last.state == State::Running {
                last.state = State::Interrupted;
            }
        }
        runs.into_iter().map(RunInfo::new).collect()
    }

    /// Executes a run's wasm again, against its tape alone. Nothing in the store changes.
    pub fn replay(&self, replay: Replay) -> Result<Verdict> {
        let store = self.read()?;
        let run = store.db.run(replay.run)?;
        let refuse = |reason: &str| Error::NotReplayable {
            run: run.id,
            reason: reason.into(),
        };
        let program = run
            .header
            .program
            .ok_or_else(|| refuse("it executed no wasm"))?;
        let seal = run
            .seal
            .as_ref()
            .ok_or_else(|| refuse("it did not finish, so its calls were not kept"))?;
        let programs = Programs::new(&self.runtime, &store.db, &*self.observer);
        machine::replay(
            &store.db,
            &programs,
            (&run, seal, &program),
            &replay.limits,
            replay.sinks,
        )
    }
}
