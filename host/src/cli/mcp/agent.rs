//! One client's place in the store: its options, its shell's session, and the runs that are its own.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use tapebox::{
    Cancellation, Command, Error, Event, Output, Result, RunInfo, Sandbox, Selection, SqlValue,
    Undone,
};

use crate::config::Profile;
use crate::console;

/// That of [`tapebox::Limits::timeout`].
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Agent {
    pub sandbox: Sandbox,
    pub profile: Profile,
    /// Stops the call in hand.
    pub cancellation: Cancellation,
    session: String,
    /// The runs that this server has made.
    made: BTreeSet<u64>,
    /// Where its `/` is in the store, with links resolved, once a run has been there.
    root: Option<String>,
    warnings: Receiver<String>,
}

impl Agent {
    pub fn new(sandbox: Sandbox, mut profile: Profile) -> Self {
        let (warn, warnings) = mpsc::channel();
        let sandbox = sandbox.on_event(move |event| match event {
            Event::Warning(message) => drop(warn.send(message.to_owned())),
            other => console::show(other),
        });
        let (now, process) = (Timestamp::now().as_millisecond(), std::process::id());
        let session = (profile.session).get_or_insert_with(|| format!("mcp-{now}-{process}"));
        Self {
            sandbox,
            session: session.clone(),
            profile,
            cancellation: Cancellation::default(),
            made: BTreeSet::new(),
            root: None,
            warnings,
        }
    }

    pub fn run(&mut self, command: Command) -> Result<Output> {
        self.run_within(command, Duration::MAX)
    }

    /// `time` counts only if it is less than the server's limit.
    pub fn run_within(&mut self, command: Command, time: Duration) -> Result<Output> {
        let time = time.min(self.profile.timeout.unwrap_or(DEFAULT_TIMEOUT));
        let limits = self.profile.limits.clone().timeout(time);
        let command = self.profile.apply(command).limits(limits);
        let output = self.sandbox.run(command.cancellation(&self.cancellation))?;
        self.made.insert(output.run);
        // The run is made, so the agent must hear of it whatever happens here.
        if let Err(error) = self.learn_from(output.run) {
            console::say(error);
        }
        Ok(output)
    }

    fn learn_from(&mut self, run: u64) -> Result<()> {
        self.profile.leave_start_to_session(&self.sandbox, run)?;
        if self.root.is_some() == self.profile.root.is_some() {
            return Ok(());
        }
        let query = format!(
            "SELECT parameters ->> 'root' FROM main.tool_calls
             WHERE id = (SELECT last_call FROM tape_runs WHERE id = {run})"
        );
        self.sandbox.sql(&query, |_, row| {
            if let SqlValue::Text(root) = &row[0] {
                self.root = Some(root.trim_end_matches('/').to_owned());
            }
            ControlFlow::Break(())
        })
    }

    pub fn undo(&mut self, run: u64) -> Result<Undone> {
        let undone = self.sandbox.undo(&Selection::default().ids(run..=run))?;
        self.made.insert(undone.run);
        Ok(undone)
    }

    /// What the library has warned of since the last time.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.try_iter().collect()
    }

    /// Where the agent's `/` is in the store: empty for the top.
    pub fn root(&self) -> &str {
        (self.root.as_ref().or(self.profile.root.as_ref())).map_or("", String::as_str)
    }

    /// The agent's newest run with a lower id.
    pub fn run_before(&self, end: u64) -> Result<Option<RunInfo>> {
        let of_session = Selection::default().session(&self.session).ids(..end);
        let found = self.last_if_own(of_session)?;
        // An undo has no session, and under rules the session's last run may be another's.
        let start = found.as_ref().map_or(0, |run| run.id + 1);
        for &id in self.made.range(start..end).rev() {
            if let Some(run) = self.last_if_own(Selection::default().ids(id..=id))? {
                return Ok(Some(run));
            }
        }
        Ok(found)
    }

    fn last_if_own(&self, selection: Selection) -> Result<Option<RunInfo>> {
        let mut runs = match self.sandbox.runs(&selection.last(1)) {
            Err(Error::NoStore { .. }) => Vec::new(),
            runs => runs?,
        };
        Ok(runs.pop().filter(|run| self.owns(run)))
    }

    /// Another's run is refused in the same words as one that does not exist.
    pub fn own_run(&self, id: u64) -> anyhow::Result<RunInfo> {
        let run = self.last_if_own(Selection::default().ids(id..=id))?;
        run.with_context(|| format!("you have no run {id}; `history` lists yours"))
    }

    fn owns(&self, run: &RunInfo) -> bool {
        let is_made = self.made.contains(&run.id);
        match &run.session {
            Some(session) => *session == self.session && (is_made || !self.profile.is_restricted()),
            // An undo has no session. The id alone proves nothing, as the store can be replaced.
            None => is_made && run.argv.first().is_some_and(|word| word == "undo"),
        }
    }
}
