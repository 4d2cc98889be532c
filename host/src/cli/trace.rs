//! `trace`.

use std::ops::ControlFlow;

use serde_json::{Value, json};
use tapebox::{Sandbox, ToolCall};

use crate::arguments::Trace;
use crate::console::{self, Listing};
use crate::values::is_below;

/// Longer results are cut in a trace for people. `--json` has them whole.
const RESULT_WIDTH: usize = 200;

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
        let is_under = |top: &String| {
            let paths = ["path", "to"].map(|key| parameters[key].as_str());
            paths.into_iter().flatten().any(|path| is_below(path, top))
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
