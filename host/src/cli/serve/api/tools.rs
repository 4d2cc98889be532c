//! The tools of a store.

use axum::Json;
use axum::body::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use tapebox::Sandbox;

use super::Changed;
use crate::serve::call::Call;
use crate::serve::failure::Result;

#[derive(Serialize, JsonSchema)]
pub struct Tools {
    /// By name.
    tools: Vec<Tool>,
}

#[derive(Serialize, JsonSchema)]
struct Tool {
    name: String,
    /// The BLAKE3 hash of its wasm, in hexadecimal.
    hash: String,
    /// Whether it comes with tapebox.
    bundled: bool,
}

pub fn list(call: &Call, (): ()) -> Result<Json<Tools>> {
    let tools = call.read(Sandbox::tools)?.into_iter().map(|tool| Tool {
        name: tool.name,
        hash: tool.hash,
        bundled: tool.bundled,
    });
    let tools = tools.collect();
    Ok(Json(Tools { tools }))
}

pub fn add(call: &Call, wasm: Bytes) -> Result<Json<Changed>> {
    let run = call.write(|sandbox, _| sandbox.add_tool(&call.parameter, &wasm))?;
    Ok(Json(Changed { run }))
}

pub fn remove(call: &Call, (): ()) -> Result<Json<Changed>> {
    call.require_store()?;
    let run = call.write(|sandbox, _| sandbox.remove_tool(&call.parameter))?;
    Ok(Json(Changed { run }))
}
