//! The table of tools.

use std::sync::Arc;

use anyhow::Context;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tapebox::Error;

use super::agent::Agent;
use super::bash::{Bash, Ran, ReadOutput};
use super::files::{EditFile, ReadFile, WriteFile};
use super::history::{History, Undo};

/// A tool's arguments. The comments on their fields are what the model reads.
pub trait Call: DeserializeOwned + JsonSchema + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    const READ_ONLY: bool;

    fn perform(self, agent: &mut Agent) -> anyhow::Result<CallToolResult>;
}

type Perform = fn(&mut Agent, JsonObject) -> CallToolResult;
type Entry = (&'static str, fn() -> Tool, Perform);

const TOOLS: &[Entry] = &[
    entry::<Bash>(),
    entry::<ReadFile>(),
    entry::<WriteFile>(),
    entry::<EditFile>(),
    entry::<ReadOutput>(),
    entry::<History>(),
    entry::<Undo>(),
];

const fn entry<T: Call>() -> Entry {
    (T::NAME, definition::<T>, perform::<T>)
}

/// `surroundings` goes on from the description of `bash`.
pub fn list(surroundings: String) -> Vec<Tool> {
    let complete = |mut tool: Tool| {
        if tool.name == Bash::NAME {
            tool.description = Some(format!("{}\n\n{surroundings}", Bash::DESCRIPTION).into());
            tool = tool.with_output_schema::<Ran>();
        }
        (tool.output_schema.iter_mut())
            .chain([&mut tool.input_schema])
            .for_each(|schema| simplify(Arc::make_mut(schema)));
        tool
    };
    (TOOLS.iter().map(|(_, define, _)| complete(define()))).collect()
}

pub fn named(name: &str) -> Option<Perform> {
    (TOOLS.iter()).find_map(|&(known, _, perform)| (known == name).then_some(perform))
}

pub fn answer(text: impl Into<String>) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}

/// A notice has a block of its own, so that the text before it is exact.
pub fn with_notices(
    mut result: CallToolResult,
    notices: impl IntoIterator<Item = String>,
) -> CallToolResult {
    let block = |notice| ContentBlock::text(format!("[tapebox: {notice}]"));
    result.content.extend(notices.into_iter().map(block));
    result
}

fn definition<T: Call>() -> Tool {
    Tool::new(T::NAME, T::DESCRIPTION, JsonObject::new())
        .with_input_schema::<T>()
        .with_annotations(ToolAnnotations::new().read_only(T::READ_ONLY))
}

/// Leaves only what every client and model takes: one type for each property, and none of Rust's
/// formats, such as `uint64`.
fn simplify(schema: &mut JsonObject) {
    schema.shift_remove("$schema");
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    let properties = properties.into_iter().flat_map(JsonObject::values_mut);
    for property in properties.filter_map(Value::as_object_mut) {
        property.shift_remove("format");
        if let Some(types @ Value::Array(_)) = property.get_mut("type") {
            *types = types[0].take();
        }
    }
}

/// A failure is a result, and not an error of the protocol, so that the model gets to read it.
fn perform<T: Call>(agent: &mut Agent, arguments: JsonObject) -> CallToolResult {
    let call = serde_json::from_value::<T>(arguments.into()).context("the arguments are wrong");
    let outcome = call.and_then(|call| call.perform(agent));
    let result = outcome.unwrap_or_else(|error| {
        CallToolResult::error(vec![ContentBlock::text(match error.downcast_ref() {
            Some(Error::Path { path, reason, .. }) => format!("{path}: {reason}"),
            _ => format!("{error:#}"),
        })])
    });
    with_notices(result, agent.take_warnings())
}
