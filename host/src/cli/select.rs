//! The options that select runs.

use std::time::SystemTime;

use anyhow::bail;
use clap::Args;
use tapebox::{RunInfo, Sandbox, Selection};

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
        let mut selection = match self.runs {
            Some(Runs::One(id)) => Selection::default().ids(id..=id),
            Some(Runs::Range(first, last)) => Selection::default().ids(first..=last),
            None => Selection::default(),
        };
        selection = self.session.iter().fold(selection, Selection::session);
        selection = self.since.into_iter().fold(selection, Selection::since);
        self.until.into_iter().fold(selection, Selection::until)
    }

    pub fn runs(&self, sandbox: &Sandbox) -> anyhow::Result<Vec<RunInfo>> {
        match (self.runs, sandbox.runs(&self.selection())?) {
            (Some(Runs::One(id)), runs) if runs.is_empty() => {
                bail!("the store has no run {id} that matches")
            }
            (_, runs) => Ok(runs),
        }
    }
}
