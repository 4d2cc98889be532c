//! The HTML report: one page that holds its own script, style and data.
//!
//! Each run becomes one JSON object, which `page/types.d.ts` describes. A [`Budget`] bounds them
//! all, and each part of a run counts what it had no room for, so that the page can say so.

mod budget;
mod call;
mod changes;
mod failures;
mod files;
mod output;
mod page;
mod patch;
mod processes;
mod run;
mod text;

use std::io::Write;

use serde_json::json;

use self::budget::Budget;
use self::page::Page;
use self::run::RunRecord;
use super::Sandbox;
use crate::error::Result;
use crate::store::Selection;

const MAX_RUNS: usize = 20_000;

/// What [`Sandbox::report`] wrote.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reported {
    /// The runs on the page.
    pub runs: u64,
    /// Those of them that were too large to show whole.
    pub abridged: u64,
    /// The selected runs that are not on the page, which holds the newest 20,000.
    pub left_out: u64,
}

impl Sandbox {
    /// Writes one self-contained HTML page on the selected runs: a timeline, and each run's
    /// processes, output, files, failed calls and diff, with search.
    ///
    /// The page's size is bounded. Where it leaves something out, it says how much, and which
    /// command shows it.
    pub fn report(&self, selection: &Selection, out: impl Write) -> Result<Reported> {
        let selected = self.runs(selection)?;
        let (earlier, runs) = selected.split_at(selected.len().saturating_sub(MAX_RUNS));
        let store = self.read()?;
        let about = json!({
            "store": self.path.file_name().unwrap_or_default().to_string_lossy(),
            "earlier": earlier.first().zip(earlier.last()).map(|(first, last)| {
                json!({ "count": earlier.len(), "first": first.id, "last": last.id })
            }),
        });
        let mut page = Page::begin(out, &about)?;
        let (mut budget, mut abridged) = (Budget::new(runs.len()), 0);
        // The newest go first, and so have the first claim on the budget.
        for run in runs.iter().rev() {
            budget.next_run();
            let record = RunRecord::gather(&store.db, run, &mut budget)?;
            abridged += u64::from(record.abridged);
            page.add(&record)?;
        }
        page.finish()?;
        Ok(Reported {
            runs: runs.len() as u64,
            abridged,
            left_out: earlier.len() as u64,
        })
    }
}
