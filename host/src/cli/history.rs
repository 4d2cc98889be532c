//! `log` and `trace`.

use std::ops::ControlFlow;

use jiff::Timestamp;
use serde_json::{Value, json};
use tapebox::{RunInfo, Sandbox, ToolCall};

use crate::arguments::Trace;
use crate::console::{self, Listing};
use crate::select::Select;

/// Longer results are cut in a trace for people. `--json` has them whole.
const RESULT_WIDTH: usize = 200;

pub fn log(sandbox: &Sandbox, select: &Select, json: bool) -> anyhow::Result<u8> {
    let runs = select.runs(sandbox)?;
    if json {
        return Listing::new().all(runs.iter().map(run_as_json));
    }
    let header = log_line(
        [
            "RUN",
            "STARTED (UTC)",
            "STATE",
            "EXIT",
            "TIME",
            "CALLS",
            "COMMAND",
        ]
        .map(String::from),
    );
    Listing::new().all([header].into_iter().chain(runs.iter().map(run_as_text)))
}

fn started(run: &RunInfo) -> Timestamp {
    Timestamp::try_from(run.started).unwrap_or(Timestamp::MAX)
}

fn run_as_json(run: &RunInfo) -> Value {
    json!({
        "id": run.id,
        "argv": run.argv,
        "exit_code": run.exit_code,
        "state": run.state.as_str(),
        "session": run.session,
        "dry_run": run.dry_run,
        "started_at": started(run).to_string(),
        "duration_ms": run.duration.map(|duration| duration.as_millis() as u64),
        "calls": run.calls,
    })
}

fn run_as_text(run: &RunInfo) -> String {
    let session = run.session.iter().map(|name| format!("[{name}]"));
    let dry_run = run.dry_run.then(|| "(dry run)".to_owned());
    let words: Vec<_> = session
        .chain(dry_run)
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

pub fn trace(sandbox: &Sandbox, trace: &Trace) -> anyhow::Result<u8> {
    let (mut listing, mut number) = (Listing::new(), 0);
    sandbox.trace(trace.run, |call| {
        number += 1;
        let (parameters, result) = (parse(&call.parameters), parse(&call.result));
        match trace.shows(&call, &parameters) {
            false => ControlFlow::Continue(()),
            true if trace.json => listing.line(json!({
                "call": number,
                "id": call.id,
                "name": call.name,
                "parameters": parameters,
                "result": result,
                "error": call.error,
            })),
            true => listing.line(call_as_text(number, &call, &parameters, &result)),
        }
    })?;
    if number == 0 {
        console::say(format_args!(
            "run {} has no calls: it executed no wasm, or did not finish",
            trace.run
        ));
    }
    listing.finish()
}

/// What is not JSON, which only damage causes, is shown as a string.
fn parse(json: &Option<String>) -> Value {
    json.as_deref().map_or(Value::Null, |json| {
        serde_json::from_str(json).unwrap_or_else(|_| json.into())
    })
}

fn short_name(name: &str) -> &str {
    name.strip_prefix("sys.").unwrap_or(name)
}

impl Trace {
    fn shows(&self, call: &ToolCall, parameters: &Value) -> bool {
        let is_under = |wanted: &String| {
            let mut paths = ["path", "to"]
                .into_iter()
                .filter_map(|key| parameters[key].as_str());
            paths.any(|path| {
                std::path::Path::new(path).starts_with(std::path::Path::new("/").join(wanted))
            })
        };
        (self.call.is_empty()
            || self
                .call
                .iter()
                .any(|name| short_name(name) == short_name(&call.name)))
            && self.path.as_ref().is_none_or(is_under)
            && self.pid.is_none_or(|pid| parameters["pid"] == pid)
            && (!self.failed || call.error.is_some())
    }
}

fn call_as_text(number: u64, call: &ToolCall, parameters: &Value, result: &Value) -> String {
    let fields = parameters.as_object().into_iter().flatten();
    let others =
        fields.filter(|(key, _)| !matches!(key.as_str(), "run" | "pid" | "path" | "digest"));
    let arguments = (parameters.get("path").map(Value::to_string).into_iter())
        .chain(others.map(|(key, value)| format!("{key}={value}")));
    let mut outcome = match (
        &call.error,
        result.as_object().map(|fields| fields.values().next()),
    ) {
        (Some(errno), _) => format!("-1 {errno}"),
        (None, Some(None)) => "0".into(),
        (None, Some(Some(first))) => first.to_string(),
        (None, None) => result.to_string(),
    };
    if outcome.len() > RESULT_WIDTH {
        outcome.replace_range(outcome.floor_char_boundary(RESULT_WIDTH).., "...");
    }
    let (pid, arguments) = (&parameters["pid"], arguments.collect::<Vec<_>>().join(", "));
    format!(
        "{number:>6} [pid {pid}] {}({arguments}) = {outcome}",
        short_name(&call.name)
    )
}
