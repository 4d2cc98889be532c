//! `log`.

use std::collections::BTreeMap;

use anyhow::bail;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use tapebox::{PathWrite, RunInfo, Sandbox};

use crate::arguments::Log;
use crate::console::Listing;

const COLUMNS: [&str; 7] = [
    "RUN",
    "STARTED (UTC)",
    "STATE",
    "EXIT",
    "TIME",
    "CALLS",
    "COMMAND",
];

pub fn log(sandbox: &Sandbox, options: Log) -> anyhow::Result<u8> {
    let (select, paths) = options.select.split()?;
    select.require_named(sandbox)?;
    let newest = options.last.unwrap_or(u64::MAX);
    let runs = match &paths[..] {
        [] => {
            let runs = sandbox.runs(&select.selection().last(newest))?;
            runs.into_iter().map(|run| (run, Vec::new())).collect()
        }
        [path] => {
            let mut runs = sandbox.writes(path, &select.selection())?;
            runs.split_off(runs.len().saturating_sub(newest as usize))
        }
        _ => bail!("give one path"),
    };
    if options.json {
        return Listing::new().all(runs.iter().map(|(run, writes)| run_as_json(run, writes)));
    }
    let lines = (runs.iter())
        .flat_map(|(run, writes)| [run_as_text(run)].into_iter().chain(writers(writes)));
    Listing::new().all(
        [log_line(COLUMNS.map(String::from))]
            .into_iter()
            .chain(lines),
    )
}

/// A line for each process.
fn writers(writes: &[PathWrite]) -> impl Iterator<Item = String> {
    let mut processes = BTreeMap::new();
    for write in writes {
        processes.entry(write.pid).or_insert((write, 0)).1 += 1;
    }
    processes.into_values().map(|(first, paths)| {
        let process = match (first.pid, &first.program) {
            (Some(pid), Some(program)) => format!("pid {pid} ({program}) "),
            _ => String::new(),
        };
        let others = match paths - 1 {
            0 => String::new(),
            others => format!(" and {others} more"),
        };
        format!("       {process}wrote {}{others}", first.path)
    })
}

fn started(run: &RunInfo) -> Timestamp {
    Timestamp::try_from(run.started).unwrap_or(Timestamp::MAX)
}

#[derive(Serialize)]
#[cfg_attr(feature = "serve", derive(schemars::JsonSchema))]
pub struct LoggedRun {
    id: u64,
    argv: Vec<String>,
    exit_code: Option<u8>,
    /// `running`, `exited`, `trapped`, `timed_out`, `stopped` or `interrupted`.
    state: &'static str,
    session: Option<String>,
    dry_run: bool,
    /// In the form of RFC 3339.
    started_at: String,
    duration_ms: Option<u64>,
    calls: u64,
    /// Whether `gc` has freed what it read and changed.
    collected: bool,
}

impl From<RunInfo> for LoggedRun {
    fn from(run: RunInfo) -> Self {
        let started = started(&run);
        Self {
            id: run.id,
            argv: run.argv,
            exit_code: run.exit_code,
            state: run.state.as_str(),
            session: run.session,
            dry_run: run.dry_run,
            started_at: started.to_string(),
            duration_ms: run.duration.map(|duration| duration.as_millis() as u64),
            calls: run.calls,
            collected: run.collected,
        }
    }
}

fn run_as_json(run: &RunInfo, writes: &[PathWrite]) -> Value {
    let mut line = json!(LoggedRun::from(run.clone()));
    if !writes.is_empty() {
        let write = |write: &PathWrite| json!({ "path": write.path, "pid": write.pid, "program": write.program });
        line["writes"] = writes.iter().map(write).collect();
    }
    line
}

fn run_as_text(run: &RunInfo) -> String {
    let session = run.session.iter().map(|name| format!("[{name}]"));
    let dry_run = run.dry_run.then(|| "(dry run)".to_owned());
    let collected = run.collected.then(|| "(collected)".to_owned());
    let words: Vec<_> = session
        .chain(dry_run)
        .chain(collected)
        .chain(run.argv.iter().map(|word| quoted(word)))
        .collect();
    log_line([
        run.id.to_string(),
        started(run).strftime("%F %T").to_string(),
        run.state.to_string(),
        run.exit_code.map_or("-".into(), |code| code.to_string()),
        run.duration.map_or("-".into(), |duration| {
            format!("{:.3}s", duration.as_secs_f64())
        }),
        run.calls.to_string(),
        words.join(" "),
    ])
}

fn log_line([id, started, state, exit, time, calls, command]: [String; 7]) -> String {
    format!("{id:>5}  {started:19}  {state:11} {exit:>4} {time:>9} {calls:>8}  {command}")
}

/// A word as one would type it in a shell.
fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c));
    if is_plain {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
