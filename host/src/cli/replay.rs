//! `replay`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::bail;
use clap::{ArgGroup, Args};
use tapebox::{Difference, Error, Replay, RunInfo, Sandbox, Verdict};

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

/// What became of the selected runs.
#[derive(Default)]
struct Tally {
    replayed: u64,
    calls: u64,
    /// Runs that started none of the new builds.
    unconcerned: u64,
    unreplayable: u64,
}

pub fn replay(sandbox: &Sandbox, options: &ReplayOptions) -> anyhow::Result<u8> {
    let runs = options.select.runs(sandbox)?;
    if runs.is_empty() && !options.all {
        bail!("no run matches the selection");
    }
    // A run that was named gets the reason why it cannot be replayed.
    let is_named = matches!(options.select.runs, Some(Runs::One(_)));
    let (runs, skipped): (Vec<_>, Vec<_>) = runs.iter().partition(|run| run.replayable || is_named);
    let tools_of = |run: &&RunInfo| match options.tool.is_empty() {
        true => Ok(Vec::new()),
        false => sandbox.tools_of(run.id),
    };
    let started: Vec<_> = runs.iter().map(tools_of).collect::<Result<_, _>>()?;
    let builds = new_builds(options, &started)?;
    let mut tally = Tally::default();
    for (run, started) in runs.iter().zip(&started) {
        let used: Vec<_> = (builds.iter())
            .filter(|build| started.contains(&build.name))
            .collect();
        if let ([], [unused, ..]) = (&used[..], &builds[..]) {
            let refused = Replay::new(run.id).tool(&unused.name, []);
            if let Some(difference) = broken_seal(sandbox, refused)? {
                return Ok(show(&difference));
            }
            tally.unconcerned += 1;
            continue;
        }
        match sandbox.replay(options.replay_of(run.id, &used)?)? {
            Verdict::Identical { calls, .. } => tally.calls += calls,
            Verdict::Different(difference) => return Ok(show(&difference)),
            other => bail!("run {}: {other:?}", run.id),
        }
        tally.replayed += 1;
    }
    for run in skipped {
        if let Some(difference) = broken_seal(sandbox, Replay::new(run.id))? {
            return Ok(show(&difference));
        }
        tally.unreplayable += 1;
    }
    console::say(tally.summary(&builds));
    Ok(0)
}

/// A replay that is refused still holds its run against the hash chain. A run that was going on when
/// it was listed may have ended or been withdrawn since.
fn broken_seal(sandbox: &Sandbox, refused: Replay) -> tapebox::Result<Option<Difference>> {
    use Error::{Invalid, NoSuchRun, NotReplayable};
    match sandbox.replay(refused) {
        Ok(Verdict::Different(difference)) => Ok(Some(difference)),
        Ok(_) | Err(Invalid { .. } | NotReplayable { .. } | NoSuchRun { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}

fn show(difference: &Difference) -> u8 {
    let Difference { run, call, .. } = difference;
    console::say(format_args!("run {run} differs at call {call}"));
    console::say_indented(format_args!("  recorded: {}", difference.recorded));
    console::say_indented(format_args!("  happened: {}", difference.happened));
    DIFFERENT
}

impl ReplayOptions {
    fn replay_of(&self, run: u64, builds: &[&NewBuild]) -> io::Result<Replay> {
        let mut replay = Replay::new(run).limits(self.limits.limits());
        for build in builds {
            replay = replay.tool(&build.name, &build.wasm[..]);
        }
        Ok(match self.all {
            true => replay,
            false => (replay.stdout(tamed(io::stdout())?)).stderr(tamed(io::stderr())?),
        })
    }
}

fn tamed(stream: impl AsFd + IsTerminal) -> io::Result<Tamed<Stream>> {
    Ok(Tamed::new(Stream::new(&stream)?, stream.is_terminal()))
}

impl Tally {
    fn summary(&self, builds: &[NewBuild]) -> String {
        let names: Vec<_> = builds.iter().map(|build| &build.name[..]).collect();
        let (runs, calls) = (count(self.replayed, "run"), count(self.calls, "call"));
        let mut summary = format!("identical: replayed {runs} with {calls}");
        if !names.is_empty() {
            summary += &format!(" on the new {}", names.join(" and "));
        }
        if let skipped @ 1.. = self.unconcerned {
            summary += &format!(
                "; skipped {skipped} that did not start {}",
                names.join(" or ")
            );
        }
        if let skipped @ 1.. = self.unreplayable {
            summary += &format!(
                "; skipped {skipped} that executed no wasm, did not finish or were collected"
            );
        }
        summary
    }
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
