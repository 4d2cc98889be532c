//! The tool `bash`, and `read_output` for what it had to cut.

use std::time::Duration;

use anyhow::ensure;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapebox::Command;

use super::agent::Agent;
use super::text::{PAGE, character_start, decode, end_line, middle};
use super::tools::{Call, answer, with_notices};

/// Binary output is of little use as text, and costs about a token for each byte.
const BINARY_ROOM: usize = 1000;
/// Base64 costs several times the tokens of text, too.
const BASE64_PAGE: usize = 12_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bash {
    /// The command or script.
    command: String,
    /// Seconds after which it is stopped. This can only lower the sandbox's own limit.
    timeout: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Ran {
    /// Standard output.
    stdout: String,
    /// Standard error, then the sandbox's own messages, such as why it stopped the command.
    stderr: String,
    /// The exit status: 124 after a timeout, and 137 at another limit.
    exit_code: u8,
    /// The run's number, for `read_output` and `undo`.
    run: u64,
}

impl Call for Bash {
    const NAME: &str = "bash";
    const DESCRIPTION: &str = "Runs a command in a sandboxed bash, with empty standard input. \
        There is no network, and no program but those listed below: nothing can be installed. \
        The directory, variables and functions carry over to the next call; background jobs end \
        with the call. Long output is cut in the middle, and `read_output` has the rest.";
    const READ_ONLY: bool = false;

    fn perform(self, agent: &mut Agent) -> anyhow::Result<CallToolResult> {
        let seconds = self.timeout.unwrap_or(f64::INFINITY);
        ensure!(seconds > 0.0, "the timeout must be more than 0 seconds");
        let time = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        let output = agent.run_within(Command::script(self.command), time)?;

        let (run, mut notices) = (output.run, agent.take_warnings());
        let mut show = |stream: Stream, bytes: &[u8], other: &[u8]| {
            let room = PAGE.saturating_sub(other.len()).max(PAGE / 2);
            let (text, is_lossy) = stream.show(run, bytes, room);
            notices.extend(is_lossy.then(|| stream.lossy_notice(run, 0)));
            text
        };
        let stdout = show(Stream::Stdout, &output.stdout, &output.stderr);
        let mut stderr = show(Stream::Stderr, &output.stderr, &output.stdout);
        notices.extend(output.reason.map(|reason| format!("run {run} {reason}")));
        for notice in notices {
            end_line(&mut stderr);
            stderr += &format!("tapebox: {notice}\n");
        }
        let ran = Ran {
            stdout,
            stderr,
            exit_code: output.exit_code,
            run,
        };
        let mut result = answer(ran.as_text());
        result.structured_content = Some(serde_json::to_value(ran)?);
        Ok(result)
    }
}

impl Ran {
    fn as_text(&self) -> String {
        let mut text = self.stdout.clone();
        end_line(&mut text);
        if !self.stderr.is_empty() {
            text.extend(["[stderr]\n", &self.stderr]);
            end_line(&mut text);
        }
        text + &format!("[run {}, exit code {}]", self.run, self.exit_code)
    }
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Stream {
    #[default]
    Stdout,
    Stderr,
}

impl Stream {
    fn name(self) -> &'static str {
        match self {
            Self::Stdout => "stdout",
            Self::Stderr => "stderr",
        }
    }

    /// All of the bytes, or both ends around a notice; and whether any were replaced.
    fn show(self, run: u64, bytes: &[u8], room: usize) -> (String, bool) {
        let is_binary = bytes.contains(&0) && str::from_utf8(bytes).is_err();
        let Some(cut) = middle(bytes, if is_binary { BINARY_ROOM } else { room }) else {
            let (text, is_lossy) = decode(bytes);
            return (text.into_owned(), is_lossy);
        };
        let ends = [&bytes[..cut.start], &bytes[cut.end..]];
        let [(head, is_head_lossy), (tail, is_tail_lossy)] = ends.map(decode);
        let mut text = head.into_owned();
        end_line(&mut text);
        text += &format!(
            "[tapebox: {} of {} bytes were cut here. To read them, call read_output with {}]\n",
            cut.len(),
            bytes.len(),
            self.arguments(run, cut.start as u64, is_binary)
        );
        (text + &tail, is_binary || is_head_lossy || is_tail_lossy)
    }

    fn lossy_notice(self, run: u64, offset: u64) -> String {
        format!(
            "{} has bytes that are not UTF-8, shown as \u{fffd}. For the exact bytes, call \
             read_output with {}",
            self.name(),
            self.arguments(run, offset, true)
        )
    }

    fn arguments(self, run: u64, offset: u64, base64: bool) -> serde_json::Value {
        let mut arguments = json!({ "run": run, "stream": self, "offset": offset });
        if base64 {
            arguments["base64"] = true.into();
        }
        arguments
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadOutput {
    /// The run's number.
    run: u64,
    /// Which output to read.
    #[serde(default)]
    stream: Stream,
    /// How many bytes to skip.
    #[serde(default)]
    offset: u64,
    /// Give the exact bytes in base64, for output that is not text.
    #[serde(default)]
    base64: bool,
}

impl Call for ReadOutput {
    const NAME: &str = "read_output";
    const DESCRIPTION: &str = "Reads a page of what one of your earlier runs printed, such as \
        output that was cut. Nothing is run again.";
    const READ_ONLY: bool = true;

    fn perform(self, agent: &mut Agent) -> anyhow::Result<CallToolResult> {
        let (run, stream, offset) = (agent.own_run(self.run)?.id, self.stream, self.offset);
        let page = if self.base64 { BASE64_PAGE } else { PAGE };
        // One byte more tells whether there is another page.
        let range = offset..offset.saturating_add(page as u64 + 1);
        let bytes = match stream {
            Stream::Stdout => agent.sandbox.stdout_of(run, range)?,
            Stream::Stderr => agent.sandbox.stderr_of(run, range)?,
        };
        let end = match self.base64 {
            true => page.min(bytes.len()),
            false => character_start(&bytes, page),
        };
        let (text, is_lossy) = match self.base64 {
            true => (BASE64_STANDARD.encode(&bytes[..end]).into(), false),
            false => decode(&bytes[..end]),
        };
        let notices = [
            (bytes.is_empty())
                .then(|| format!("{} has no more than {offset} bytes", stream.name())),
            is_lossy.then(|| stream.lossy_notice(run, offset)),
            (end < bytes.len()).then(|| {
                let next = stream.arguments(run, offset + end as u64, self.base64);
                format!("there is more. To go on, call read_output with {next}")
            }),
        ];
        Ok(with_notices(answer(text), notices.into_iter().flatten()))
    }
}
