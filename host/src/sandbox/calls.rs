//! Reading `tool_calls`: a run's system calls, an application's own calls, and SQL.

use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use super::Sandbox;
use crate::error::{Error, Result};
use crate::store::{Row, SqlValue};
use crate::tape::{CALL_PREFIX, RUN_ROW};

/// A row of `tool_calls`. The table keeps times in whole seconds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolCall {
    /// The row's id, which the store assigns.
    pub id: u64,
    /// The name of the tool, or `sys.` and that of a system call.
    pub name: String,
    /// JSON.
    pub parameters: Option<String>,
    /// JSON.
    pub result: Option<String>,
    /// Why the call failed. For a system call, an errno's name.
    pub error: Option<String>,
    /// When the call was made.
    pub started: SystemTime,
    /// None for a call that is still pending.
    pub completed: Option<SystemTime>,
}

impl ToolCall {
    /// A call that starts and completes now. Set its other fields before recording it.
    pub fn new(name: impl Into<String>) -> Self {
        let now = SystemTime::now();
        Self {
            id: 0,
            name: name.into(),
            parameters: None,
            result: None,
            error: None,
            started: now,
            completed: Some(now),
        }
    }

    fn from_row(id: u64, row: &Row) -> Self {
        let time = |seconds: i64| {
            SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.try_into().unwrap_or(0))
        };
        Self {
            id,
            name: row.name.to_owned(),
            parameters: row.parameters.map(str::to_owned),
            result: row.result.map(str::to_owned),
            error: row.error.map(str::to_owned),
            started: time(row.started_at),
            completed: row.completed_at.map(time),
        }
    }

    fn to_row(&self) -> Result<Row<'_>> {
        if self.name.is_empty() || self.name == RUN_ROW || self.name.starts_with(CALL_PREFIX) {
            return Err(Error::invalid(format!(
                "a call cannot be named {:?}: the tape has that name",
                self.name
            )));
        }
        for (what, json) in [("parameters", &self.parameters), ("result", &self.result)] {
            json.as_deref()
                .map(|json| super::keys::require_json(what, json))
                .transpose()?;
        }
        let outcome = match (&self.error, &self.result) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid("a call has a result or an error, not both"));
            }
            (Some(error), None) => Err(error.as_str()),
            (None, result) => Ok(result.as_deref()),
        };
        let completed = self
            .completed
            .ok_or_else(|| Error::invalid("only a completed call can be recorded"))?;
        let seconds = |time: SystemTime| {
            time.duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default()
                .as_secs() as i64
        };
        Ok(Row::new(
            &self.name,
            self.parameters.as_deref(),
            outcome,
            seconds(self.started)..=seconds(completed),
        ))
    }
}

impl Sandbox {
    /// Gives `visit` each system call of a run, in order of completion.
    pub fn trace(
        &self,
        run: u64,
        mut visit: impl FnMut(ToolCall) -> ControlFlow<()>,
    ) -> Result<()> {
        let store = self.read()?;
        if let Some(seal) = store.db.run(run)?.seal {
            let calls = *seal.calls.start()..=seal.calls.end().saturating_sub(1);
            store.db.scan_calls(calls, |id, row| {
                Ok(visit(ToolCall::from_row(id, row)).break_value())
            })?;
        }
        Ok(())
    }

    /// Adds one of the application's own calls to `tool_calls`, and returns its id. The names `run`
    /// and `sys.*` belong to the tape.
    pub fn record_tool_call(&self, call: &ToolCall) -> Result<u64> {
        let row = call.to_row()?;
        let store = self.write()?;
        let id = store.db.transaction(|| store.db.add_call(&row))?;
        self.close(store);
        Ok(id)
    }

    /// The application's own calls, whether recorded here or by an AgentFS SDK, oldest first.
    pub fn tool_calls(&self) -> Result<Vec<ToolCall>> {
        let mut calls = Vec::new();
        self.read()?
            .db
            .scan_application_calls(|id, row| calls.push(ToolCall::from_row(id, row)))?;
        Ok(calls)
    }

    /// Runs one read-only SQL statement, and gives `visit` the column names and each row.
    pub fn sql(
        &self,
        query: &str,
        visit: impl FnMut(&[String], &[SqlValue]) -> ControlFlow<()>,
    ) -> Result<()> {
        self.read()?.db.query(query, visit)
    }
}
