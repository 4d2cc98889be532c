//! The log and traces, a page at a time.

use std::num::NonZeroU16;
use std::ops::ControlFlow;

use axum::Json;
use axum::extract::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapebox::{Sandbox, Selection, SqlValue, ToolCall};

use crate::log::LoggedRun;
use crate::serve::call::Call;
use crate::serve::failure::Result;
use crate::trace::TracedCall;

/// A page of a listing ends with the item that takes its text past this.
const PAGE_BYTES: usize = 4 << 20;
const USUAL_RUNS: u16 = 100;
const USUAL_CALLS: u16 = 1000;
/// A script may have megabytes, so runs are fetched a few at a time.
const RUNS_AT_ONCE: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogQuery {
    /// Only the runs of this session. Another profile's is `PROFILE/NAME`.
    session: Option<String>,
    /// Only runs with a lower id.
    before: Option<u64>,
    /// Runs to list at most: 100 by default.
    limit: Option<NonZeroU16>,
}

#[derive(Serialize, JsonSchema)]
pub struct Log {
    /// The newest that match, oldest first.
    runs: Vec<LoggedRun>,
    /// If there are earlier runs, the value of `before` that lists them.
    before: Option<u64>,
}

pub fn log(call: &Call, Query(query): Query<LogQuery>) -> Result<Json<Log>> {
    let session = query.session.map(|name| match name.contains('/') {
        true => name,
        false => call.profile.own_session(&name),
    });
    let selection = (session.iter()).fold(Selection::default(), Selection::session);
    let limit = usize::from(query.limit.map_or(USUAL_RUNS, NonZeroU16::get));
    let (mut runs, mut bytes) = (Vec::new(), 0);
    let mut end = query.before.unwrap_or(u64::MAX);
    let before = call.read(|sandbox| {
        loop {
            let batch = sandbox.runs(&selection.clone().ids(..end).last(RUNS_AT_ONCE as u64))?;
            let is_last = batch.len() < RUNS_AT_ONCE;
            for run in batch.into_iter().rev() {
                if runs.len() == limit || bytes > PAGE_BYTES {
                    return Ok(Some(end));
                }
                bytes += run.argv.iter().map(String::len).sum::<usize>();
                end = run.id;
                runs.push(run.into());
            }
            if is_last {
                return Ok(None);
            }
        }
    })?;
    runs.reverse();
    Ok(Json(Log { runs, before }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TraceQuery {
    /// Calls to skip.
    #[serde(default)]
    after: u64,
    /// Calls to list at most: 1,000 by default.
    limit: Option<NonZeroU16>,
}

#[derive(Serialize, JsonSchema)]
pub struct Trace {
    /// In order of completion.
    calls: Vec<TracedCall>,
    /// If there are later calls, the value of `after` that lists them.
    after: Option<u64>,
}

pub fn trace(call: &Call, Query(query): Query<TraceQuery>) -> Result<Json<Trace>> {
    let run = call.run_id()?;
    let limit = usize::from(query.limit.map_or(USUAL_CALLS, NonZeroU16::get));
    let (mut calls, mut after, mut bytes) = (Vec::new(), None, 0);
    call.read(|sandbox| {
        trace_after(sandbox, run, query.after, |number, row| {
            if calls.len() == limit || bytes > PAGE_BYTES {
                after = Some(number - 1);
                return ControlFlow::Break(());
            }
            let texts = row.parameters.iter().chain(&row.result);
            bytes += texts.map(String::len).sum::<usize>();
            calls.push(TracedCall::new(number, row));
            ControlFlow::Continue(())
        })
    })?;
    Ok(Json(Trace { calls, after }))
}

/// [`Sandbox::trace`] with the calls' numbers, and without reading those that are skipped. A run's
/// rows have consecutive ids.
fn trace_after(
    sandbox: &Sandbox,
    run: u64,
    skipped: u64,
    mut visit: impl FnMut(u64, ToolCall) -> ControlFlow<()>,
) -> tapebox::Result<()> {
    let mut first = None;
    sandbox.trace(run, |call| {
        first = Some(call.id);
        ControlFlow::Break(())
    })?;
    let Some(first) = first else { return Ok(()) };
    let Ok(start) = i64::try_from(first.saturating_add(skipped)) else {
        return Ok(());
    };
    let query = format!(
        "SELECT id, name, parameters, result, error FROM tool_calls
         WHERE id >= {start} AND id < (SELECT last_call FROM tape_runs WHERE id = {run})
         ORDER BY id"
    );
    sandbox.sql(&query, |_, row| {
        let text = |column: usize| match &row[column] {
            SqlValue::Text(text) => Some(text.clone()),
            _ => None,
        };
        let SqlValue::Integer(id) = row[0] else {
            return ControlFlow::Break(());
        };
        let mut call = ToolCall::new(text(1).unwrap_or_default());
        (call.id, call.parameters, call.result, call.error) =
            (id as u64, text(2), text(3), text(4));
        visit(call.id - first + 1, call)
    })
}
