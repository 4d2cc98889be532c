//! Running a script.

use std::collections::BTreeMap;
use std::io::Cursor;

use axum::Json;
use axum::body::Bytes;
use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapebox::Command;

use crate::serve::call::Call;
use crate::serve::failure::{Code, Result};

const MAX_VARIABLES: usize = 1024;
const LONGEST_SESSION: usize = 128;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    /// A bash script.
    script: String,
    /// Labels the run. A shell takes its directory, variables and functions from the session's last.
    session: Option<String>,
    /// The working directory, in the store.
    cwd: Option<String>,
    /// Variables to set.
    env: Option<BTreeMap<String, String>>,
    /// Standard input.
    stdin: Option<String>,
    /// Standard input that need not be text, in place of `stdin`.
    stdin_base64: Option<String>,
}

/// A run that has ended and is durable, whatever its exit code.
#[derive(Serialize, JsonSchema)]
pub struct Run {
    /// Its id in the store.
    run: u64,
    /// The script's own; 124 after a timeout, 130 if cancelled, 134 after a trap, 137 at a limit.
    exit_code: u8,
    #[serde(flatten)]
    printed: Printed,
    /// `exited`, `trapped`, `timed_out` or `stopped`.
    state: &'static str,
    /// Why it ended, unless it exited.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// The profile's key for the limit that stopped it, such as `timeout` or `quota`.
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Printed {
    /// With U+FFFD for whatever is not UTF-8.
    stdout: String,
    /// With U+FFFD for whatever is not UTF-8.
    stderr: String,
    /// The exact bytes, only if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    stdout_base64: Option<String>,
    /// The exact bytes, only if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    stderr_base64: Option<String>,
}

impl Printed {
    pub fn new(streams: [Vec<u8>; 2]) -> Self {
        let [(stdout, stdout_base64), (stderr, stderr_base64)] =
            streams.map(|bytes| match String::from_utf8(bytes) {
                Ok(text) => (text, None),
                Err(binary) => (
                    String::from_utf8_lossy(binary.as_bytes()).into_owned(),
                    Some(BASE64_STANDARD.encode(binary.as_bytes())),
                ),
            });
        Self {
            stdout,
            stderr,
            stdout_base64,
            stderr_base64,
        }
    }
}

pub fn run(call: &Call, Json(mut request): Json<RunRequest>) -> Result<Json<Run>> {
    request.check()?;
    let stdin = request.take_stdin()?;
    let (output, limit) = call.run(
        || Command::script(&request.script),
        |mut command| {
            for (name, value) in request.env.iter().flatten() {
                command = command.env(name, value);
            }
            let session = (request.session.iter()).map(|name| call.profile.own_session(name));
            command = session.fold(command, Command::session);
            command = request.cwd.iter().fold(command, Command::cwd);
            (stdin.iter().cloned().map(Cursor::new)).fold(command, Command::stdin)
        },
    )?;
    call.server.metrics.count_run(output.state);
    Ok(Json(Run {
        run: output.run,
        exit_code: output.exit_code,
        printed: Printed::new([output.stdout, output.stderr]),
        state: output.state.as_str(),
        reason: output.reason,
        limit,
    }))
}

impl RunRequest {
    fn check(&self) -> Result<()> {
        // A slash could spell another profile's session.
        let is_unfit = |name: &String| {
            !(1..=LONGEST_SESSION).contains(&name.len())
                || name.contains(|c: char| c == '/' || c.is_control())
        };
        let problem = if self.session.as_ref().is_some_and(is_unfit) {
            format!(
                "a session's name has 1 to {LONGEST_SESSION} bytes, and no slash or control character"
            )
        } else if self.env.as_ref().map_or(0, BTreeMap::len) > MAX_VARIABLES {
            format!("env has more than {MAX_VARIABLES} variables")
        } else {
            return Ok(());
        };
        Err(Code::InvalidRequest.because(problem))
    }

    fn take_stdin(&mut self) -> Result<Option<Bytes>> {
        match (self.stdin.take(), self.stdin_base64.take()) {
            (text, None) => Ok(text.map(Bytes::from)),
            // `base64` breaks its lines.
            (None, Some(encoded)) => (BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")))
                .map(|bytes| Some(bytes.into()))
                .map_err(|error| Code::InvalidRequest.because(format!("stdin_base64: {error}"))),
            _ => Err(Code::InvalidRequest.because("give stdin or stdin_base64, not both")),
        }
    }
}
