//! Replaying a run.

use std::fmt;
use std::io::{self, Write};

use super::Sandbox;
use crate::error::{Error, Result};
use crate::kernel::Sink;
use crate::machine::{self, Limits, Programs, Verdict};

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
