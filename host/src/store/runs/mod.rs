//! `tape_runs`: a row for each run, committed as a marker before the run and sealed with it.

mod interim;
mod selection;
mod state;

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use rusqlite::types::ValueRef;
use rusqlite::{params, params_from_iter};

pub use self::selection::Selection;
pub use self::state::State;
use self::state::StoredState;
use super::db::Durability;
use super::{Db, Hash};
use crate::error::{Error, Result};

/// What is known of a run before it starts.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// A JSON array of strings.
    pub argv: String,
    pub session: Option<String>,
    /// The first process's wasm, unless the run executes none.
    pub program: Option<Hash>,
    pub dry_run: bool,
    pub started_ms: u64,
}

impl Header {
    /// The header of a run that starts now.
    pub fn new(argv: &[String]) -> Self {
        Self {
            argv: crate::to_json(&argv),
            session: None,
            program: None,
            dry_run: false,
            started_ms: milliseconds(SystemTime::now()),
        }
    }

    /// The first word of `argv`, or nothing if that is damaged.
    pub fn command(&self) -> String {
        let argv: Vec<String> = serde_json::from_str(&self.argv).unwrap_or_default();
        argv.into_iter().next().unwrap_or_default()
    }

    pub fn started(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.started_ms)
    }
}

/// What is known of a run once it has ended, or has been committed in part.
#[derive(Clone, Debug)]
pub(crate) struct Seal {
    pub exit_code: u8,
    pub duration_ms: u64,
    /// Its rows of `tool_calls`, of which the last is the one named `run`.
    pub calls: RangeInclusive<u64>,
    pub digest: Hash,
    pub chain: Hash,
}

#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub id: u64,
    pub header: Header,
    pub state: State,
    pub seal: Option<Seal>,
    /// Its rows were moved to `tape_archive`.
    pub archived: bool,
    /// Its payloads and journal were freed.
    pub collected: bool,
}

impl Db {
    /// Commits the marker of a new run, and returns its id. The caller holds the writer lock.
    pub fn mark_run(&self, header: &Header) -> Result<u64> {
        // The marker need not outlive a power cut, since nothing of the run would.
        self.transaction_with(Durability::Process, || {
            self.mark_interrupted()?;
            let sql = "INSERT INTO tape_runs (argv, session, program, dry_run, started_ms, state)
                       VALUES (?, ?, ?, ?, ?, 'running')";
            let Header {
                argv,
                session,
                program,
                dry_run,
                started_ms,
            } = header;
            self.insert(sql, params![argv, session, program, dry_run, started_ms])
        })
    }

    /// Under the writer lock, a run that is still marked as running has died.
    fn mark_interrupted(&self) -> Result<()> {
        let sql = "UPDATE tape_runs SET state = 'interrupted'
                   WHERE id = (SELECT max(id) FROM tape_runs) AND state = 'running'";
        self.execute(sql, []).map(drop)
    }

    /// Takes back the marker of a run, unless part of the run has been committed.
    pub fn unmark_run(&self, id: u64) -> Result<()> {
        if self.run(id)?.seal.is_some() {
            return Ok(());
        }
        self.execute("DELETE FROM tape_requests WHERE run = ?", [id])?;
        self.execute("DELETE FROM tape_runs WHERE id = ?", [id])
            .map(drop)
    }

    /// A run that has not ended stays marked as running.
    pub fn seal_run(&self, id: u64, state: State, seal: &Seal) -> Result<()> {
        let sql = "UPDATE tape_runs SET state = ?, exit_code = ?, duration_ms = ?, first_call = ?,
                                        last_call = ?, digest = ?, chain = ?
                   WHERE id = ?";
        let (state, exit_code) = match state.has_ended() {
            true => (state, Some(seal.exit_code)),
            false => (State::Running, None),
        };
        let values = params![
            state.as_str(),
            exit_code,
            seal.duration_ms,
            seal.calls.start(),
            seal.calls.end(),
            seal.digest,
            seal.chain,
            id,
        ];
        self.execute(sql, values).map(drop)
    }

    /// Names the payload from which the next shell of the run's session resumes.
    pub fn set_shell_state(&self, id: u64, state: &Hash) -> Result<()> {
        let sql = "UPDATE tape_runs SET shell_state = ? WHERE id = ?";
        self.execute(sql, params![state, id]).map(drop)
    }

    pub fn shell_state(&self, session: &str) -> Result<Option<Hash>> {
        let sql = "SELECT shell_state FROM tape_runs
                   WHERE session = ? AND shell_state NOT NULL AND NOT dry_run
                   ORDER BY id DESC LIMIT 1";
        self.value(sql, [session])
    }

    /// The head of the hash chain as it stood before run `id`.
    pub fn chain_before(&self, id: u64) -> Result<Option<Hash>> {
        let sql = "SELECT id, chain FROM tape_runs
                   WHERE id < ? AND (state NOT IN ('running', 'interrupted')
                                     OR chain NOT NULL AND exit_code IS NULL)
                   ORDER BY id DESC LIMIT 1";
        let (before, chain): (u64, _) = self
            .row(sql, [id], |row| row.try_into())?
            .unwrap_or_default();
        // An export bridges the runs that it left out, and no others.
        let sql = "SELECT previous_chain FROM tape_runs WHERE id = ? AND follows = ?";
        Ok(self.value(sql, [id, before])?.unwrap_or(chain))
    }

    /// The runs that have a seal, for work that needs at least one.
    pub fn finished_runs(&self, selection: &Selection) -> Result<Vec<Run>> {
        let mut runs = self.runs(selection)?;
        runs.retain(|run| run.seal.is_some());
        if runs.is_empty() {
            return Err(Error::invalid("no finished run matches the selection"));
        }
        Ok(runs)
    }

    pub fn run(&self, id: u64) -> Result<Run> {
        let found = self.runs(&Selection::default().ids(id..=id))?.pop();
        found.ok_or(Error::NoSuchRun { run: id })
    }

    pub fn runs(&self, selection: &Selection) -> Result<Vec<Run>> {
        let (clauses, values) = selection.clauses();
        let sql = format!(
            "SELECT id, argv, session, program, dry_run, started_ms, state, exit_code, duration_ms,
                    first_call, last_call, digest, chain, archived, collected
             FROM tape_runs {clauses}"
        );
        let mut runs = self.rows(&sql, params_from_iter(values), read_run)?;
        runs.sort_by_key(|run| run.id);
        Ok(runs)
    }
}

fn read_run(row: &rusqlite::Row) -> rusqlite::Result<Run> {
    let StoredState(state) = row.get(6)?;
    let is_null = |column| row.get_ref(column).map(|value| value == ValueRef::Null);
    let exit_code = match state.has_ended() {
        true => Some(row.get(7)?),
        false => (is_null(7)? && !is_null(12)?).then_some(State::NO_EXIT_CODE),
    };
    let seal = match exit_code {
        None => None,
        Some(exit_code) => Some(Seal {
            exit_code,
            duration_ms: row.get(8)?,
            calls: row.get(9)?..=row.get(10)?,
            digest: row.get(11)?,
            chain: row.get(12)?,
        }),
    };
    let header = Header {
        argv: row.get(1)?,
        session: row.get(2)?,
        program: row.get(3)?,
        dry_run: row.get(4)?,
        started_ms: row.get(5)?,
    };
    Ok(Run {
        id: row.get(0)?,
        header,
        state,
        seal,
        archived: row.get(13)?,
        collected: row.get(14)?,
    })
}

fn milliseconds(time: SystemTime) -> u64 {
    let since_1970 = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    u64::try_from(since_1970.as_millis()).unwrap_or(u64::MAX)
}

impl Seal {
    /// The run's rows, without the one that ends it.
    pub fn call_count(&self) -> u64 {
        self.calls.end().saturating_sub(*self.calls.start())
    }
}
