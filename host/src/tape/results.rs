//! The results that are more than a [`Reply`] as JSON: those that name payloads.

use serde::{Deserialize, Serialize};

use super::RUN_ROW;
use crate::kernel::Reply;
use crate::store::{PayloadId, Row};

/// The result of a call that only succeeded.
pub(super) const DONE: &str = "{}";

/// Bytes that a guest received: `len` of the payloads laid end to end, from `skip` on. Bytes from a
/// pipe have no payloads.
#[derive(Serialize, Deserialize)]
pub(super) struct Received {
    pub len: usize,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub data: Vec<PayloadId>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub skip: usize,
}

impl Received {
    pub fn is_in(result: &str) -> bool {
        result.starts_with("{\"len\":")
    }
}

/// The result of the row that ends a run.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct RunResult {
    pub state: String,
    pub exit_code: u8,
    pub stdout: Vec<PayloadId>,
    pub stderr: Vec<PayloadId>,
}

/// The payloads that a row names, in order.
pub(super) fn payloads(row: &Row) -> Vec<PayloadId> {
    let result = row.result.unwrap_or_default();
    let named = if row.name == RUN_ROW {
        serde_json::from_str(result).map(|run: RunResult| [run.stdout, run.stderr].concat())
    } else if Received::is_in(result) {
        serde_json::from_str(result).map(|received: Received| received.data)
    } else if result.starts_with("{\"started\":")
        && let Ok(Reply::Started(started)) = serde_json::from_str(result)
    {
        Ok(started.program.into_iter().collect())
    } else {
        Ok(Vec::new())
    };
    // A row that cannot be read was changed, which its own bytes show in the digest.
    named.unwrap_or_default()
}
