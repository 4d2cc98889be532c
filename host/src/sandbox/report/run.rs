//! Everything that the page holds of one run.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::budget::Budget;
use super::call::Call;
use super::changes::Changes;
use super::failures::Failures;
use super::files::Files;
use super::output::Output;
use super::processes::Processes;
use super::text::Words;
use crate::error::{Error, Result};
use crate::kernel::Stream;
use crate::sandbox::RunInfo;
use crate::sandbox::history::{RunRow, Setting};
use crate::store::{Db, PayloadId, Run, Seal};
use crate::tape::RUN_ROW;

/// A session's label and a directory are cut here, though nobody makes them so long.
const MAX_LABEL_BYTES: usize = 4 << 10;

#[derive(Default, Serialize)]
pub(super) struct RunRecord {
    id: u64,
    argv: Words,
    session: Option<Words>,
    cwd: Option<Words>,
    root: Option<Words>,
    state: &'static str,
    exit_code: Option<u8>,
    started_ms: u64,
    duration_ms: Option<u64>,
    calls: u64,
    dry_run: bool,
    collected: bool,
    processes: Processes,
    stdout: Output,
    stderr: Output,
    #[serde(flatten)]
    files: Files,
    failures: Failures,
    changes: Changes,
    /// Why the calls, the output or the changes could not be read to their end.
    calls_problem: Option<String>,
    output_problem: Option<String>,
    changes_problem: Option<String>,
    pub abridged: bool,
}

impl RunRecord {
    pub fn gather(db: &Db, run: &RunInfo, budget: &mut Budget) -> Result<Self> {
        let milliseconds = |duration: Duration| duration.as_millis() as u64;
        let since_1970 = run.started.duration_since(SystemTime::UNIX_EPOCH);
        let mut record = Self {
            id: run.id,
            session: label(run.session.as_deref(), budget),
            state: run.state.as_str(),
            exit_code: run.exit_code,
            started_ms: since_1970.map_or(0, milliseconds),
            duration_ms: run.duration.map(milliseconds),
            calls: run.calls,
            dry_run: run.dry_run,
            collected: run.collected,
            ..Self::default()
        };
        // A run that has not ended is on the tape only up to its last write to a provider.
        if run.exit_code.is_some() || run.calls > 0 {
            let run = db.run(run.id)?;
            // It may have gone on since it was listed.
            record.calls = run.seal.as_ref().map_or(0, Seal::call_count);
            record.read_tape(db, &run, budget)?;
        }
        let argv = run.argv.iter().map(String::as_bytes);
        record.argv = Words::new(argv, &mut budget.commands, usize::MAX);
        record.abridged = record.is_abridged();
        Ok(record)
    }

    fn read_tape(&mut self, db: &Db, run: &Run, budget: &mut Budget) -> Result<()> {
        let mut row = RunRow::default();
        if let Some(seal) = &run.seal {
            let row_problem = problem(RunRow::of(db, seal).map(|found| row = found))?;
            self.cwd = label(row.setting.cwd.as_deref(), budget);
            self.root = label(row.setting.root.as_deref(), budget);
            self.calls_problem =
                problem(self.read_calls(db, seal, &row.setting, budget))?.or(row_problem);
        }
        if !self.collected {
            if self.calls_problem.is_none() {
                self.output_problem = problem(self.read_output(db, budget, &row.printed))?;
            }
            self.changes_problem = problem(self.changes.load(db, run, budget))?;
        }
        if self.collected || self.changes_problem.is_some() {
            self.changes
                .load_written(db, run.id, &row.setting, budget)?;
        }
        Ok(())
    }

    fn read_calls(
        &mut self,
        db: &Db,
        seal: &Seal,
        setting: &Setting,
        budget: &mut Budget,
    ) -> Result<()> {
        let (mut number, mut is_closed) = (0, false);
        db.scan_calls(seal.calls.clone(), |_, row| {
            if row.name == RUN_ROW {
                is_closed = true;
            } else {
                number += 1;
                self.note(&Call::read(number, row)?, setting, budget)?;
            }
            Ok(None::<()>)
        })?;
        match is_closed && number == self.calls {
            true => Ok(()),
            false => Err(Error::damaged("rows of this run are missing")),
        }
    }

    fn note(&mut self, call: &Call, setting: &Setting, budget: &mut Budget) -> Result<()> {
        if let ("write", Some(stream)) = (call.name, call.parameters.stream) {
            let output = match stream {
                Stream::Stderr => &mut self.stderr,
                _ => &mut self.stdout,
            };
            output.size = output.size.saturating_add(call.bytes()?);
        }
        self.failures.note(call, &mut budget.failures);
        self.processes.note(call, &mut budget.processes)?;
        self.files.note(call, setting, budget)
    }

    fn read_output(
        &mut self,
        db: &Db,
        budget: &mut Budget,
        [stdout, stderr]: &[Vec<PayloadId>; 2],
    ) -> Result<()> {
        self.stderr.load(db, stderr, &mut budget.stderr)?;
        self.stdout.load(db, stdout, &mut budget.stdout)
    }

    fn is_abridged(&self) -> bool {
        let left_out = [
            self.stdout.left_out,
            self.stderr.left_out,
            self.files.read.left_out,
            self.files.written.left_out,
            self.failures.left_out,
        ];
        let labels = [&self.session, &self.cwd, &self.root].into_iter().flatten();
        left_out.iter().any(|&count| count > 0)
            || labels.chain([&self.argv]).any(|words| words.cut > 0)
            || self.processes.is_abridged()
            || self.changes.is_abridged()
    }
}

fn label(text: Option<&str>, budget: &mut Budget) -> Option<Words> {
    let words = [text?.as_bytes()].into_iter();
    Some(Words::new(words, &mut budget.commands, MAX_LABEL_BYTES))
}

/// What is wrong with one run goes on the page. Only a failure of SQLite or the host ends the report.
fn problem(outcome: Result<()>) -> Result<Option<String>> {
    match outcome {
        Ok(()) => Ok(None),
        Err(error @ (Error::Database { .. } | Error::Locked | Error::Host { .. })) => Err(error),
        Err(error) => Ok(Some(error.to_string())),
    }
}
