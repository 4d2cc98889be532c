//! `replay`.

use std::io;

use anyhow::bail;
use clap::{ArgGroup, Args};
use tapebox::{Replay, Sandbox, Verdict};

use crate::console::{self, count};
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
    #[command(flatten)]
    pub limits: LimitOptions,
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
    let mut total = 0;
    for &id in &ids {
        let mut replay = Replay::new(id).limits(options.limits.limits());
        if !options.all {
            replay = replay
                .stdout(Stream::new(io::stdout())?)
                .stderr(Stream::new(io::stderr())?);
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
    let skipped = match skipped {
        0 => String::new(),
        _ => format!("; skipped {skipped} that executed no wasm or did not finish"),
    };
    console::say(format_args!(
        "identical: replayed {} with {}{skipped}",
        count(ids.len() as u64, "run"),
        count(total, "call")
    ));
    Ok(0)
}
