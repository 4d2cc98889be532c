//! `diff`, `files`, `undo` and `fork`.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use serde_json::json;
use tapebox::{Change, Diff, Effect, Error, FileUse, Sandbox, Selection};

use crate::console::{self, Listing, count};
use crate::select::{Select, SelectWithPaths};
use crate::values::{self, Point};

const CONFLICT: u8 = 1;
/// More runs than this are counted, not listed.
const LISTED_RUNS: usize = 4;

#[derive(Args)]
pub struct DiffOptions {
    #[command(flatten)]
    select: SelectWithPaths,
    /// List the paths, each after A, M or D and a tab
    #[arg(long)]
    name_status: bool,
    /// Only what is below this directory, with paths relative to it
    #[arg(long, value_name = "DIR")]
    relative: Option<String>,
    /// Say only that binary files differ
    #[arg(long, conflicts_with = "name_status")]
    no_binary: bool,
}

pub fn diff(sandbox: &Sandbox, options: DiffOptions) -> anyhow::Result<u8> {
    let (select, paths) = options.select.split()?;
    let mut diff = Diff::new(select.required(sandbox)?);
    diff = paths.iter().fold(diff, |diff, path| diff.path(path));
    diff = (options.relative.iter()).fold(diff, |diff, path| diff.relative_to(path));
    if options.name_status {
        return list(&sandbox.changes(&diff)?);
    }
    if options.no_binary {
        diff = diff.without_binary();
    }
    console::patch(|out| sandbox.diff(&diff, out))
}

pub fn list(changes: &[Change]) -> anyhow::Result<u8> {
    let mut listing = Listing::new();
    let _ = changes.iter().try_for_each(|change| {
        let path = console::printable(&change.path);
        listing.data(&format!("{}\t{path}", change.kind.letter()))
    });
    listing.finish()
}

#[derive(Args)]
pub struct FilesOptions {
    #[command(flatten)]
    select: SelectWithPaths,
    /// Write JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn files(sandbox: &Sandbox, options: FilesOptions) -> anyhow::Result<u8> {
    let (select, paths) = options.select.split()?;
    select.require_named(sandbox)?;
    let mut files = sandbox.files(&select.selection())?;
    files.retain(|file| {
        paths.is_empty() || paths.iter().any(|top| values::is_below(&file.path, top))
    });
    if options.json {
        let line = |file: &FileUse| json!({ "path": file.path, "read_by": file.read_by, "written_by": file.written_by });
        return Listing::new().all(files.iter().map(line));
    }
    let line = |read: &str, written: &str, path: &str| format!("{read:14} {written:14} {path}");
    let lines =
        (files.iter()).map(|file| line(&ids(&file.read_by), &ids(&file.written_by), &file.path));
    Listing::new().all(
        [line("READ BY", "WRITTEN BY", "PATH")]
            .into_iter()
            .chain(lines),
    )
}

fn ids(runs: &[u64]) -> String {
    match runs.len() {
        0 => "-".into(),
        1..=LISTED_RUNS => Vec::from_iter(runs.iter().map(u64::to_string)).join(","),
        many => count(many as u64, "run"),
    }
}

pub fn undo(sandbox: &Sandbox, select: &Select) -> anyhow::Result<u8> {
    match sandbox.undo(&select.required(sandbox)?) {
        Ok(undone) => {
            let reverted = match undone.reverted[..] {
                [one] => format!("run {one}"),
                _ => count(undone.reverted.len() as u64, "run"),
            };
            console::say(format_args!("undid {reverted}, as run {}", undone.run));
            name_effects(&undone.effects);
            Ok(0)
        }
        Err(Error::Conflict {
            run, names, later, ..
        }) => {
            let authors = match later.is_empty() {
                true => String::new(),
                false => format!(" these (see {})", named_runs(&later)),
            };
            console::say(format_args!(
                "nothing was undone: since run {run}, later work has touched{authors}"
            ));
            for name in names {
                console::say_indented(format_args!("  {name}"));
            }
            Ok(CONFLICT)
        }
        Err(error) => Err(error.into()),
    }
}

/// The newest of some runs, by their ids.
pub fn named_runs(runs: &[u64]) -> String {
    let (older, newest) = runs.split_at(runs.len().saturating_sub(LISTED_RUNS));
    match (older.len(), newest) {
        (0, [one]) => format!("run {one}"),
        (0, _) => format!("runs {}", ids(newest)),
        (more, _) => format!("runs {} and {more} before them", ids(newest)),
    }
}

fn name_effects(effects: &[Effect]) {
    if !effects.is_empty() {
        let amount = count(effects.len() as u64, "outside effect");
        console::say(format_args!("{amount} cannot be taken back:"));
    }
    for effect in effects {
        console::say_indented(format_args!("  {effect}"));
    }
}

#[derive(Args)]
pub struct ForkOptions {
    /// The store to write. It must not exist
    new: PathBuf,
    /// As it stood after this run, or after the last run that started before this time
    #[arg(long, value_name = "RUN|TIME", value_parser = values::point)]
    at: Option<Point>,
    /// As it stood after the last run with this label
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
}

pub fn fork(sandbox: &Sandbox, options: &ForkOptions) -> anyhow::Result<u8> {
    let selection = (options.session.iter()).fold(Selection::default(), Selection::session);
    let last_of = |selection: Selection| {
        let runs = sandbox.runs(&selection)?;
        let last = runs.iter().rfind(|run| run.exit_code.is_some());
        last.map(|run| run.id).context("no finished run matches")
    };
    let run = match (options.at, &options.session) {
        (None, None) => return Ok(sandbox.fork(&options.new).map(|_| 0)?),
        (Some(Point::Run(run)), None) => run,
        (Some(Point::Run(run)), Some(_)) => last_of(selection.ids(..=run))?,
        (Some(Point::Time(time)), _) => last_of(selection.until(time))?,
        (None, Some(_)) => last_of(selection)?,
    };
    sandbox.fork_at(&options.new, run)?;
    console::say(format_args!("forked as it stood after run {run}"));
    Ok(0)
}
