//! Replaying a run.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use super::Sandbox;
use crate::error::{Error, Result};
use crate::kernel::Sink;
use crate::machine::{Cancellation, Difference, Limits, Playback, Verdict};
use crate::store::{Db, Hash, Run, Seal};
use crate::tape::{RUN_ROW, first_tool, started_tool, tool_name, verify};

/// A run to replay. By default its output is checked and not written anywhere.
#[must_use]
pub struct Replay {
    run: u64,
    limits: Limits,
    cancellation: Cancellation,
    tools: Vec<(String, Vec<u8>)>,
    sinks: [Sink; 2],
}

impl Replay {
    /// The replay of the run with this id.
    pub fn new(run: u64) -> Self {
        Self {
            run,
            limits: Limits::default(),
            cancellation: Cancellation::default(),
            tools: Vec::new(),
            sinks: [Box::new(io::sink()), Box::new(io::sink())],
        }
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Lets another thread stop the replay, which then fails with [`Error::Cancelled`].
    pub fn cancellation(mut self, cancellation: &Cancellation) -> Self {
        self.cancellation = cancellation.clone();
        self
    }

    /// Runs `wasm` wherever the run started the tool `name`, which must be one of
    /// [`Sandbox::tools_of`]. The verdict then says whether the new build does just what the old one
    /// did.
    pub fn tool(mut self, name: &str, wasm: impl Into<Vec<u8>>) -> Self {
        let name = tool_name(name);
        self.tools.retain(|(other, _)| other != name);
        self.tools.push((name.to_owned(), wasm.into()));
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
    ///
    /// A run that is not [replayable](crate::RunInfo::replayable) is still held against the hash
    /// chain. It is different if that fails, and otherwise the error is [`Error::NotReplayable`].
    /// So is one that did not start a [tool](Replay::tool), whose error is [`Error::Invalid`].
    pub fn replay(&self, replay: Replay) -> Result<Verdict> {
        let store = self.read()?;
        let run = store.db.run(replay.run)?;
        let refuse = |refusal| {
            let difference = broken_seal(&store.db, &run)?;
            difference.map(Verdict::Different).ok_or(refusal)
        };
        let (program, seal) = match replayable(&run) {
            Ok(parts) => parts,
            Err(refusal) => return refuse(refusal),
        };
        let budget = (replay.limits).for_replay(Duration::from_millis(seal.duration_ms))?;
        let started = match replay.tools.is_empty() {
            true => Vec::new(),
            false => tools_of(&store.db, &run, seal)?,
        };
        let alarm = replay.cancellation.alarm(Duration::MAX);
        let mut substitutes = Vec::new();
        for (name, wasm) in replay.tools {
            if !started.contains(&name) {
                return refuse(Error::invalid(format!(
                    "run {} did not start {name}, only {}",
                    run.id,
                    started.join(", ")
                )));
            }
            let (label, hash) = (format!("the new {name}"), blake3::hash(&wasm).into());
            let program = self.compile_given(&label, &hash, &wasm, &budget, &alarm)?;
            substitutes.push((name, program));
        }
        let playback = Playback {
            runtime: &self.runtime,
            db: &store.db,
            observer: &*self.observer,
            run: &run,
            seal,
            program,
            budget,
            alarm,
        };
        playback.verdict(&substitutes, replay.sinks)
    }

    /// The tools that a run started: that of its first process, and then the others by name. A
    /// tool's name is the last part of its path, without `.wasm`; a script counts as its interpreter.
    pub fn tools_of(&self, run: u64) -> Result<Vec<String>> {
        let store = self.read()?;
        let run = store.db.run(run)?;
        tools_of(&store.db, &run, replayable(&run)?.1)
    }
}

/// The run's first program and its seal, unless it cannot be replayed.
fn replayable(run: &Run) -> Result<(&Hash, &Seal)> {
    let reason = match (&run.header.program, &run.seal) {
        (None, _) => "it executed no wasm",
        (_, Some(_)) if !run.state.has_ended() => "it did not finish",
        (_, None) => "it did not finish, so its calls were not kept",
        _ if run.collected => "gc has collected it, so what it read is gone",
        (Some(program), Some(seal)) => return Ok((program, seal)),
    };
    Err(Error::NotReplayable {
        run: run.id,
        reason: reason.into(),
    })
}

/// The seal comes after the calls, as it does in a replay.
fn broken_seal(db: &Db, run: &Run) -> Result<Option<Difference>> {
    let Some(seal) = &run.seal else {
        return Ok(None);
    };
    let fault = match verify(db, run, seal) {
        Err(damage @ Error::Damaged { .. }) => Some(damage.to_string()),
        verified => verified?.map(String::from),
    };
    Ok(fault.map(|happened| Difference {
        run: run.id,
        call: seal.call_count().saturating_add(1),
        recorded: format!("{RUN_ROW} {}", run.header.argv),
        happened,
    }))
}

fn tools_of(db: &Db, run: &Run, seal: &Seal) -> Result<Vec<String>> {
    let (first, mut others) = (first_tool(run), BTreeSet::new());
    db.scan_calls(seal.calls.clone(), |_, row| {
        others.extend(started_tool(row).filter(|tool| *tool != first));
        Ok(None::<()>)
    })?;
    Ok([first].into_iter().chain(others).collect())
}
