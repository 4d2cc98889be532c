//! Listing runs.

use std::time::{Duration, SystemTime};

use super::Sandbox;
use crate::error::{Error, Result};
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
    /// Whether its calls were packed by [`Sandbox::archive`].
    pub archived: bool,
    /// Whether its payloads and journal were freed by [`Sandbox::gc`].
    pub collected: bool,
    /// Whether it executed wasm, ended and was not collected, unlike a `put` or an interrupted run.
    pub replayable: bool,
}

impl RunInfo {
    pub(super) fn new(run: Run) -> Result<Self> {
        let (header, seal) = (run.header, run.seal.as_ref());
        let ending = seal.filter(|_| run.state.has_ended());
        let argv = serde_json::from_str(&header.argv);
        Ok(Self {
            id: run.id,
            argv: argv.map_err(|_| {
                Error::damaged(format!("the command of run {} cannot be read", run.id))
            })?,
            state: run.state,
            exit_code: ending.map(|seal| seal.exit_code),
            started: header.started(),
            duration: ending.map(|seal| Duration::from_millis(seal.duration_ms)),
            calls: seal.map_or(0, |seal| seal.call_count()),
            dry_run: header.dry_run,
            archived: run.archived,
            collected: run.collected,
            replayable: ending.is_some() && header.program.is_some() && !run.collected,
            session: header.session,
        })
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
}
