//! The options that select runs.

use std::time::SystemTime;

use anyhow::{bail, ensure};
use clap::Args;
use tapebox::{RunInfo, Sandbox, Selection};

use crate::console;
use crate::values::{self, Runs};

#[derive(Args)]
pub struct Select {
    /// A run's id, or a range such as 3..7, 3.. or ..7
    #[arg(value_name = "RUN", value_parser = values::runs)]
    pub runs: Option<Runs>,
    /// Only the runs with this label
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// Only runs from this time on: 2026-03-01, 2026-03-01T14:00 (UTC), or 2h for two hours ago
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    pub since: Option<SystemTime>,
    /// Only runs before this time
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    pub until: Option<SystemTime>,
}

impl Select {
    pub fn selection(&self) -> Selection {
        let ids = self.runs.map(Runs::ids);
        let mut selection = ids.into_iter().fold(Selection::default(), Selection::ids);
        selection = self.session.iter().fold(selection, Selection::session);
        selection = self.since.into_iter().fold(selection, Selection::since);
        self.until.into_iter().fold(selection, Selection::until)
    }

    pub fn runs(&self, sandbox: &Sandbox) -> anyhow::Result<Vec<RunInfo>> {
        self.require_named(sandbox)?;
        Ok(sandbox.runs(&self.selection())?)
    }

    /// A run that is named by its id must exist. A session need not yet, but may be mistyped.
    pub fn require_named(&self, sandbox: &Sandbox) -> anyhow::Result<()> {
        let is_empty =
            |selection: Selection| sandbox.runs(&selection.last(1)).map(|runs| runs.is_empty());
        if let Some(Runs::One(id)) = self.runs
            && is_empty(self.selection())?
        {
            ensure!(
                !is_empty(Selection::default().ids(id..=id))?,
                "the store has no run {id}"
            );
            bail!("the store has no run {id} that matches");
        }
        if let Some(name) = &self.session
            && is_empty(Selection::default().session(name))?
        {
            console::say(format_args!("the store has no session {name:?}"));
        }
        Ok(())
    }

    /// For a command that has no default, and for which an empty selection is a mistake.
    pub fn required(&self, sandbox: &Sandbox) -> anyhow::Result<Selection> {
        if self.runs.is_none() && self.session.is_none() && self.since.or(self.until).is_none() {
            bail!("say which runs: an id, a range such as 3..7, --session, --since or --until");
        }
        self.require_named(sandbox)?;
        if sandbox.runs(&self.selection().last(1))?.is_empty() {
            bail!("no run matches the selection");
        }
        Ok(self.selection())
    }
}

#[derive(Args)]
#[command(mut_arg("runs", |runs| runs.long("run").hide(true)))]
pub struct SelectWithPaths {
    /// A run's id or a range such as 3..7, 3.. or ..7; and paths in the store
    #[arg(value_name = "RUN|PATH")]
    words: Vec<String>,
    #[command(flatten)]
    select: Select,
}

impl SelectWithPaths {
    pub fn split(self) -> anyhow::Result<(Select, Vec<String>)> {
        let (mut select, mut paths) = (self.select, Vec::new());
        for word in self.words {
            match values::runs(&word) {
                Ok(runs) if select.runs.is_none() => select.runs = Some(runs),
                Ok(_) => {
                    bail!("give one run or range, such as 3..7; a file named {word} is /{word}")
                }
                Err(_) => paths.push(word),
            }
        }
        Ok((select, paths))
    }
}
