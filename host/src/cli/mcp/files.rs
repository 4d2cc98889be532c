//! The tools `read_file`, `write_file` and `edit_file`.

use anyhow::ensure;
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tapebox::{Command, Output};

use super::agent::Agent;
use super::text::{PAGE, character_start, decode};
use super::tools::{Call, answer, with_notices};
use crate::console::count;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// Absolute, or relative to the shell's directory.
    path: String,
    /// The line to start at. The first is 1.
    offset: Option<u64>,
    /// The most lines to read.
    limit: Option<usize>,
    /// Bytes to skip at the start, to go on in a line that is too long for one result.
    #[serde(default)]
    skip_bytes: u64,
}

impl Call for ReadFile {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Reads a text file of the sandbox, exactly as it is. A long file \
        comes in pages, each with a notice of how to get the next.";
    const READ_ONLY: bool = true;

    fn perform(self, agent: &mut Agent) -> anyhow::Result<CallToolResult> {
        let (path, line, skip) = (&self.path, self.offset.unwrap_or(1).max(1), self.skip_bytes);
        ensure!(self.limit != Some(0), "the limit must be at least 1 line");
        // One byte more tells whether there is another page.
        let range = skip..=skip.saturating_add(PAGE as u64);
        let bytes = on_file(agent, path, Command::read_file_from_line(path, line, range))?.stdout;
        let page = &bytes[..page_end(&bytes, self.limit.unwrap_or(usize::MAX))];
        ensure!(
            !page.contains(&0),
            "{path} has NUL bytes, so it is not UTF-8 text. In bash, `file` says what it is, and \
             `xxd`, `base64` or `iconv` can show it"
        );
        let (text, is_lossy) = decode(page);
        let notices = [
            bytes.is_empty().then(|| match (line, skip) {
                (1, 0) => "the file is empty".into(),
                _ => "the file ends before that".into(),
            }),
            is_lossy.then(|| {
                "the file has bytes that are not UTF-8, shown as \u{fffd}. write_file would lose \
                 them, and edit_file keeps them"
                    .into()
            }),
            (page.len() < bytes.len()).then(|| {
                let next = match memchr::memchr_iter(b'\n', page).count() as u64 {
                    0 => json!({ "path": path, "offset": line, "skip_bytes": skip + page.len() as u64 }),
                    lines => json!({ "path": path, "offset": line + lines }),
                };
                format!("there is more. To go on, call read_file with {next}")
            }),
        ];
        Ok(with_notices(answer(text), notices.into_iter().flatten()))
    }
}

/// A page has whole lines, unless the first is too long for it.
fn page_end(bytes: &[u8], lines: usize) -> usize {
    let newlines = || memchr::memchr_iter(b'\n', &bytes[..bytes.len().min(PAGE)]);
    let last = (newlines().nth(lines - 1))
        .or_else(|| newlines().next_back().filter(|_| bytes.len() > PAGE));
    last.map_or_else(|| character_start(bytes, PAGE), |newline| newline + 1)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    /// Absolute, or relative to the shell's directory.
    path: String,
    /// All of the file's text.
    content: String,
}

impl Call for WriteFile {
    const NAME: &str = "write_file";
    const DESCRIPTION: &str =
        "Creates or replaces a file of the sandbox, and makes the directories above it.";
    const READ_ONLY: bool = false;

    fn perform(self, agent: &mut Agent) -> anyhow::Result<CallToolResult> {
        let (path, size) = (&self.path, count(self.content.len() as u64, "byte"));
        let run = on_file(agent, path, Command::write_file(path, self.content))?.run;
        Ok(changed(agent, format!("Wrote {size} to {path}"), run))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditFile {
    /// Absolute, or relative to the shell's directory.
    path: String,
    /// The exact text to replace. Give enough around it that it occurs only once.
    old_string: String,
    /// The text to put in its place.
    new_string: String,
    /// Replace every occurrence.
    #[serde(default)]
    replace_all: bool,
}

impl Call for EditFile {
    const NAME: &str = "edit_file";
    const DESCRIPTION: &str = "Replaces exact text in a file of the sandbox, and leaves every \
        other byte as it is. Nothing changes if the text is absent, or if it occurs more than \
        once without `replace_all`.";
    const READ_ONLY: bool = false;

    fn perform(self, agent: &mut Agent) -> anyhow::Result<CallToolResult> {
        let path = &self.path;
        let edit = Command::edit_file(path, self.old_string, self.new_string, self.replace_all);
        let output = on_file(agent, path, edit)?;
        let times = count(
            str::from_utf8(&output.stdout)?.trim().parse()?,
            "occurrence",
        );
        let deed = format!("Replaced {times} in {path}");
        Ok(changed(agent, deed, output.run))
    }
}

fn on_file(agent: &mut Agent, path: &str, command: Command) -> anyhow::Result<Output> {
    // Taken as it stands, it would make a directory named `~`.
    ensure!(
        !path.starts_with("~/"),
        "{path}: only the shell expands ~. Give the whole path"
    );
    let output = agent.run(command)?;
    output.check_file(path)?;
    Ok(output)
}

fn changed(agent: &Agent, deed: String, run: u64) -> CallToolResult {
    let discarded = "this sandbox discards each call's changes when the call ends";
    let notice = agent.profile.dry_run.then(|| discarded.into());
    with_notices(answer(format!("{deed}, as run {run}.")), notice)
}
