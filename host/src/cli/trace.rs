//! `trace`.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tapebox::{Sandbox, ToolCall};

use crate::arguments::Trace;
use crate::console::{self, Listing, shortened};
use crate::values::is_below;

/// Longer results are cut in a trace for people. `--json` has them whole.
const RESULT_WIDTH: usize = 200;

#[derive(Serialize)]
#[cfg_attr(feature = "serve", derive(schemars::JsonSchema))]
pub struct TracedCall {
    /// Its number in the run, from 1.
    call: u64,
    /// Its row of `tool_calls`.
    id: u64,
    name: String,
    #[cfg_attr(feature = "serve", schemars(with = "Value"))]
    parameters: Option<Box<RawValue>>,
    #[cfg_attr(feature = "serve", schemars(with = "Value"))]
    result: Option<Box<RawValue>>,
    /// An errno's name.
    error: Option<String>,
}

impl TracedCall {
    pub fn new(number: u64, call: ToolCall) -> Self {
        Self {
            call: number,
            id: call.id,
            name: call.name,
            parameters: call.parameters.as_deref().and_then(as_json),
            result: call.result.as_deref().and_then(as_json),
            error: call.error,
        }
    }
}

/// What is not compact JSON, which only damage causes, is shown as a string.
fn as_json(text: &str) -> Option<Box<RawValue>> {
    let json = serde_json::from_str(text).ok();
    (json.filter(|_| !text.contains(['\n', '\r', '\t']))).or_else(|| to_raw_value(text).ok())
}

pub fn trace(sandbox: &Sandbox, trace: &Trace) -> anyhow::Result<u8> {
    let (mut listing, mut number, mut names) = (Listing::new(), 0, BTreeSet::new());
    sandbox.trace(trace.run, |call| {
        number += 1;
        if !names.contains(short_name(&call.name)) {
            names.insert(short_name(&call.name).to_owned());
        }
        let call = TracedCall::new(number, call);
        let parameters = parse(call.parameters.as_deref());
        match trace.shows(&call, &parameters) {
            false => ControlFlow::Continue(()),
            true if trace.json => {
                listing.line(serde_json::to_string(&call).expect("plain data becomes JSON"))
            }
            true => listing.line(call_as_text(&call, &parameters)),
        }
    })?;
    listing.finish()?;
    let run = trace.run;
    let absent = trace
        .call
        .iter()
        .filter(|name| !names.contains(short_name(name)));
    let absent = Vec::from_iter(absent.map(String::as_str)).join(" or ");
    if number == 0 {
        console::say(format_args!(
            "run {run} has no calls: it executed no wasm, or did not finish"
        ));
    } else if !absent.is_empty() {
        let names = Vec::from_iter(names).join(", ");
        console::say(format_args!(
            "run {run} has no call named {absent}, only {names}"
        ));
    }
    Ok(0)
}

fn parse(json: Option<&RawValue>) -> Value {
    let text = json.map_or("null", RawValue::get);
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

fn short_name(name: &str) -> &str {
    name.strip_prefix("sys.").unwrap_or(name)
}

impl Trace {
    fn shows(&self, call: &TracedCall, parameters: &Value) -> bool {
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

fn call_as_text(call: &TracedCall, parameters: &Value) -> String {
    let (number, result) = (call.call, parse(call.result.as_deref()));
    let fields = parameters.as_object().into_iter().flatten();
    let others =
        fields.filter(|(key, _)| !matches!(key.as_str(), "run" | "pid" | "path" | "digest"));
    let arguments = (parameters.get("path").map(Value::to_string).into_iter())
        .chain(others.map(|(key, value)| format!("{key}={value}")));
    let outcome = match (
        &call.error,
        result.as_object().map(|fields| fields.values().next()),
    ) {
        (Some(errno), _) => format!("-1 {errno}"),
        (None, Some(None)) => "0".into(),
        (None, Some(Some(first))) => first.to_string(),
        (None, None) => result.to_string(),
    };
    let outcome = shortened(outcome, RESULT_WIDTH);
    let (pid, arguments) = (&parameters["pid"], arguments.collect::<Vec<_>>().join(", "));
    format!(
        "{number:>6} [pid {pid}] {}({arguments}) = {outcome}",
        short_name(&call.name)
    )
}
