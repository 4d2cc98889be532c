//! Which tools a run started. A tool's name is the last part of its path, without `.wasm`, so the
//! commands that share a bundled module are told apart.

use serde::Deserialize;

use crate::store::{Row, Run};

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn tool_name(path: &str) -> &str {
    let file = file_name(path);
    file.strip_suffix(".wasm").unwrap_or(file)
}

pub(crate) fn first_tool(run: &Run) -> String {
    tool_name(&run.header.command()).to_owned()
}

/// The tool that a row started, if it did.
pub(crate) fn started_tool(row: &Row) -> Option<String> {
    #[derive(Deserialize)]
    struct Paths {
        path: String,
        interpreter: Option<String>,
    }
    if !matches!(row.name, "sys.spawn" | "sys.exec") || row.error.is_some() {
        return None;
    }
    let paths: Paths = serde_json::from_str(row.parameters?).ok()?;
    Some(tool_name(&paths.interpreter.unwrap_or(paths.path)).to_owned())
}
