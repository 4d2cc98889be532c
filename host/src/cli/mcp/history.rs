//! The tools `history` and `undo`. Both reach only the agent's own runs, and name only paths that
//! it may know of.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{anyhow, ensure};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tapebox::{Diff, Error, RunInfo, Selection, State};

use super::agent::Agent;
use super::text::PAGE;
use super::tools::{Call, answer, with_notices};
use crate::changes::named_runs;
use crate::console::{printable, shortened};

const DEFAULT_RUNS: usize = 20;
const COMMAND_BYTES: usize = 300;
const CHANGES_OF_A_RUN: usize = 10;
const NAMES_IN_AN_UNDO: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// The most runs to list: 20 unless given.
    limit: Option<usize>,
    /// List only runs with a lower number.
    before: Option<u64>,
}

impl Call for History {
    const NAME: &str = "history";
    const DESCRIPTION: &str = "Lists your runs, newest first: each one's number, outcome and \
        command, and the files that it added (A), modified (M) or deleted (D).";
    const READ_ONLY: bool = true;

    fn perform(self, agent: &mut Agent) -> anyhow::Result<CallToolResult> {
        let limit = self.limit.unwrap_or(DEFAULT_RUNS);
        ensure!(limit > 0, "the limit must be at least 1 run");
        let (mut text, mut end) = (String::new(), self.before.unwrap_or(u64::MAX));
        for listed in 0.. {
            let Some(run) = &agent.run_before(end)? else {
                break;
            };
            end = run.id;
            if listed == limit || text.len() >= PAGE {
                let next = json!({ "before": run.id + 1 });
                let notice = format!("there are older runs. To go on, call history with {next}");
                return Ok(with_notices(answer(text), [notice]));
            }
            writeln!(text, "run {} ({}): {}", run.id, outcome(run), command(run))?;
            text += &match changes(agent, run.id) {
                Ok(changes) => indented(changes, CHANGES_OF_A_RUN),
                Err(_) => "  its changes are no longer known\n".into(),
            };
        }
        Ok(answer(if text.is_empty() { "No runs." } else { &text }))
    }
}

fn outcome(run: &RunInfo) -> String {
    let ending = match (run.state, run.exit_code) {
        (State::Exited, Some(code)) => format!("exit code {code}"),
        (state, _) => state.as_str().replace('_', " "),
    };
    ending + if run.dry_run { ", discarded" } else { "" }
}

/// On one line, in the words of the tool that was called.
fn command(run: &RunInfo) -> String {
    let words = match Vec::from_iter(run.argv.iter().map(String::as_str))[..] {
        ["bash", "-c", script] => script.to_owned(),
        [name, path, ..] if let Some(verb) = name.strip_prefix("file:") => {
            format!("{verb}_file {path}")
        }
        _ => run.argv.join(" "),
    };
    printable(&shortened(words, COMMAND_BYTES)).into_owned()
}

/// A line for each path, as the agent names it.
fn changes(agent: &Agent, run: u64) -> tapebox::Result<Vec<String>> {
    let diff = Diff::new(Selection::default().ids(run..=run)).relative_to(agent.root());
    let lines = agent.sandbox.changes(&diff)?.into_iter().map(|change| {
        let path = change.path.trim_start_matches('/');
        format!("{} /{path}", change.kind.letter())
    });
    Ok(lines.collect())
}

fn indented(lines: Vec<String>, most: usize) -> String {
    let more = (lines.len() > most).then(|| format!("and {} more", lines.len() - most));
    let shown = lines.into_iter().take(most).chain(more);
    shown.fold(String::new(), |text, line| {
        text + "  " + &printable(&line) + "\n"
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Undo {
    /// The run's number.
    run: u64,
}

impl Call for Undo {
    const NAME: &str = "undo";
    const DESCRIPTION: &str = "Reverts what one of your runs did to files, as a new run that can \
        be undone too. If later work touched the same files, nothing changes: undo the newest run \
        first. The shell's variables, and what an application has accepted, are not taken back.";
    const READ_ONLY: bool = false;

    fn perform(self, agent: &mut Agent) -> anyhow::Result<CallToolResult> {
        let RunInfo { id, dry_run, .. } = agent.own_run(self.run)?;
        ensure!(!dry_run, "the changes of run {id} were discarded already");
        let undone = match agent.undo(id) {
            Err(Error::Conflict {
                names, mut later, ..
            }) => {
                let mut names = indented(conflicts(agent, id, &names)?, NAMES_IN_AN_UNDO);
                later.retain(|&run| agent.own_run(run).is_ok());
                if !later.is_empty() {
                    writeln!(names, "That work includes your {}.", named_runs(&later))?;
                }
                return Err(anyhow!(
                    "Nothing was undone: since run {id}, later work has touched\n{names}"
                ));
            }
            undone => undone?,
        };
        let mut text = format!("Undid run {id}, as run {}.\n", undone.run);
        text += &match changes(agent, undone.run) {
            Ok(changes) if changes.is_empty() => "No file of the sandbox changed.\n".into(),
            changes => indented(changes.unwrap_or_default(), NAMES_IN_AN_UNDO),
        };
        if !undone.effects.is_empty() {
            let lines = undone.effects.iter().map(|effect| {
                let path = inside(agent, &effect.path).unwrap_or(&effect.path);
                let doubt = if effect.confirmed {
                    ""
                } else {
                    ", if it happened"
                };
                format!("{} {path}{doubt}", effect.action)
            });
            text += "These effects outside the sandbox could not be taken back:\n";
            text += &indented(lines.collect(), NAMES_IN_AN_UNDO);
        }
        Ok(answer(text))
    }
}

/// Later work may be another agent's. Which paths a rule hides depends on links, so with any such
/// rule only those that the run wrote itself are named.
fn conflicts(agent: &Agent, run: u64, names: &[String]) -> tapebox::Result<Vec<String>> {
    let mut written = None;
    if !agent.profile.hidden.is_empty() {
        let files = agent.sandbox.files(&Selection::default().ids(run..=run))?;
        let files = files.into_iter().filter(|file| !file.written_by.is_empty());
        written = Some(BTreeSet::from_iter(files.map(|file| file.path)));
    }
    let describe = |name: &String| match &written {
        // A key or a tool.
        _ if !name.starts_with('/') => Some(name.clone()),
        Some(written) if !written.contains(name) => {
            let mut above = name.rmatch_indices('/').map(|(end, _)| &name[..end]);
            let directory = above.find(|&path| written.contains(path))?;
            Some(format!("something in {}", inside(agent, directory)?))
        }
        _ => inside(agent, name).map(str::to_owned),
    };
    let elsewhere = || "a file of that run, under another name".into();
    let described = names
        .iter()
        .map(|name| describe(name).unwrap_or_else(elsewhere));
    Ok(BTreeSet::from_iter(described).into_iter().collect())
}

/// A path of the store as the agent names it, unless it lies outside its root.
fn inside<'a>(agent: &Agent, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(agent.root())? {
        "" => Some("/"),
        rest => rest.starts_with('/').then_some(rest),
    }
}
