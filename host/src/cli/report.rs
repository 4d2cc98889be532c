//! `report`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use tapebox::Sandbox;

use crate::console::{self, count};
use crate::select::Select;

#[derive(Args)]
pub struct ReportOptions {
    #[command(flatten)]
    runs: Select,
    /// The page, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn report(sandbox: &Sandbox, options: ReportOptions) -> anyhow::Result<u8> {
    let ReportOptions { runs, output } = options;
    let name = output.display();
    ensure!(
        !is_database(&output),
        "{name} is a database, which a report does not replace"
    );
    runs.require_named(sandbox)?;
    // The page's size is bounded, and this way a failure leaves an earlier one as it was.
    let mut page = Vec::new();
    let reported = sandbox.report(&runs.selection(), &mut page)?;
    match output.to_str() {
        Some("-") => io::stdout().write_all(&page)?,
        _ => fs::write(&output, page).with_context(|| name.to_string())?,
    }
    let mut message = format!("reported {}", count(reported.runs, "run"));
    if reported.abridged > 0 {
        message += &format!(", {} of them abridged", reported.abridged);
    }
    if reported.left_out > 0 {
        message += &format!("; left out {}", count(reported.left_out, "earlier run"));
    }
    console::say(message);
    Ok(0)
}

/// `-o` is easily given the store's own name.
fn is_database(path: &Path) -> bool {
    let mut start = [0; 16];
    path.is_file()
        && File::open(path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
        && &start == b"SQLite format 3\0"
}
