//! `replay`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::bail;
use clap::{ArgGroup, Args};
use tapebox::{Replay, Sandbox, Verdict};

use crate::console::{self, Tamed, count};
use crate::run::read_within;
use crate::run_options::LimitOptions;
use crate::select::Select;
use crate::stream::Stream;
use crate::values::Runs;

const DIFFERENT: u8 = 1;

#[derive(Args)]
#[command(group = ArgGroup::new("which").args(["runs", "all", "session", "since", "until"]).required(true).multiple(true))]
pub struct ReplayOptions {
    #[command(flatten)]
    pub select: Select,
    /// Every run, without writing its output again
    #[arg(long, conflicts_with = "runs")]
    pub all: bool,
    /// Run this new build in place of the tool NAME, in the runs that started it. NAME defaults to
    /// the file's name, or else to the one program that the runs have
    #[arg(long, value_name = "[NAME=]FILE")]
    pub tool: Vec<String>,
    #[command(flatten)]
    pub limits: LimitOptions,
}

/// A program to run in place of a recorded one.
struct NewBuild {
    name: String,
    wasm: Vec<u8>,
}

pub fn replay(sandbox: &Sandbox, options: &ReplayOptions) -> anyhow::Result<u8> {
    let runs = options.select.runs(sandbox)?;
    if runs.is_empty() && !options.all {
        bail!("no run matches the selection");
    }
    // A run that was named gets the reason why it cannot be replayed.
    let is_named = matches!(options.select.runs, Some(Runs::One(_)));
    let ids: Vec<_> = runs
        .iter()
        .filter(|run| run.replayable || is_named)
        .map(|run| run.id)
        .collect();
    let skipped = runs.len() - ids.len();
    let tools_of = |&id| match options.tool.is_empty() {
        true => Ok(Vec::new()),
        false => sandbox.tools_of(id),
    };
    let started: Vec<_> = ids.iter().map(tools_of).collect::<Result<_, _>>()?;
    let builds = new_builds(options, &started)?;
    let (mut replayed, mut total) = (0, 0);
    for (&id, started) in ids.iter().zip(&started) {
        let used: Vec<_> = (builds.iter())
            .filter(|build| started.contains(&build.name))
            .collect();
        if used.is_empty() && !builds.is_empty() {
            continue;
        }
        replayed += 1;
        let mut replay = Replay::new(id).limits(options.limits.limits());
        for build in used {
            replay = replay.tool(&build.name, &build.wasm[..]);
        }
        if !options.all {
            replay = replay
                .stdout(Tamed::new(
                    Stream::new(io::stdout())?,
                    io::stdout().is_terminal(),
                ))
                .stderr(Tamed::new(
                    Stream::new(io::stderr())?,
                    io::stderr().is_terminal(),
                ));
        }
        match sandbox.replay(replay)? {
            Verdict::Identical { calls, .. } => total += calls,
            Verdict::Different(difference) => {
                console::say(format_args!("run {id} differs at call {}", difference.call));
                console::say_indented(format_args!("  recorded: {}", difference.recorded));
                console::say_indented(format_args!("  happened: {}", difference.happened));
                return Ok(DIFFERENT);
            }
            other => bail!("run {id}: {other:?}"),
        }
    }
    let names: Vec<_> = builds.iter().map(|build| &build.name[..]).collect();
    let mut summary = format!(
        "identical: replayed {} with {}",
        count(replayed, "run"),
        count(total, "call")
    );
    if !names.is_empty() {
        summary += &format!(" on the new {}", names.join(" and "));
    }
    if let unused @ 1.. = ids.len() as u64 - replayed {
        summary += &format!(
            "; skipped {unused} that did not start {}",
            names.join(" or ")
        );
    }
    if skipped > 0 {
        summary +=
            &format!("; skipped {skipped} that executed no wasm, did not finish or were collected");
    }
    console::say(summary);
    Ok(0)
}

/// Reads what `--tool` names. `started` has the tools of each run.
fn new_builds(options: &ReplayOptions, started: &[Vec<String>]) -> anyhow::Result<Vec<NewBuild>> {
    let known: BTreeSet<_> = started.iter().flatten().map(String::as_str).collect();
    let listed = || match Vec::from_iter(known.iter().copied()) {
        names if names.is_empty() => "nothing".into(),
        names => names.join(", "),
    };
    let mut builds = Vec::<NewBuild>::new();
    for given in &options.tool {
        let named = given
            .split_once('=')
            .filter(|(name, _)| !name.contains('/'));
        let file = named.map_or(given.as_str(), |(_, file)| file);
        let wasm = read_within(Path::new(file), options.limits.max_wasm)?;
        let name = named.map_or(file, |(name, _)| name);
        let name = name.rsplit('/').next().unwrap_or(name);
        let name = name.strip_suffix(".wasm").unwrap_or(name);
        let name = match (known.first(), known.len()) {
            _ if known.contains(name) => name,
            // A script that started nothing is more likely the wrong run than a test of the shell.
            (Some(&only), 1) if named.is_none() && !matches!(only, "bash" | "sh") => only,
            _ if named.is_some() => {
                bail!("no selected run started {name}; they started {}", listed())
            }
            _ => bail!(
                "which tool does {file} replace? The selected runs started {}: say --tool NAME={file}",
                listed()
            ),
        };
        if builds.iter().any(|build| build.name == name) {
            bail!("--tool gives {name} twice");
        }
        let name = name.to_owned();
        builds.push(NewBuild { name, wasm });
    }
    Ok(builds)
}
