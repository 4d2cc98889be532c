//! What the model is told of its surroundings. Some clients keep only the start of a description,
//! so what cannot be guessed comes first.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tapebox::{Database, Sandbox, Table};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

use super::agent::DEFAULT_TIMEOUT;
use crate::config::Profile;
use crate::console::{self, printable};

/// A database or a store that does not answer must not keep the tools from being listed.
const WAIT: Duration = Duration::from_secs(3);
/// The most text for one database's tables.
const TABLE_BYTES: usize = 4000;

pub async fn bash(sandbox: &Sandbox, profile: &Profile) -> String {
    let deadline = Instant::now() + WAIT;
    let sandbox = sandbox.clone();
    let tools = ask(deadline, move || sandbox.tools());
    let databases = profile.databases.iter().map(|(name, database)| {
        let asked = database.clone();
        (name, database, ask(deadline, move || asked.tables()))
    });
    let databases: Vec<_> = databases.collect();

    let mut lines = rules(profile);
    lines.extend(profile.mounts.iter().map(|mount| {
        let what = match (mount.kind, mount.read_only) {
            ("host", true) => "a directory of the user's, read-only",
            ("host", false) => "a directory of the user's. Your changes to it stay in the sandbox",
            ("database", _) => "a database's rows as files, read-only",
            (_, true) => "a live application's state as files, read-only",
            (_, false) => {
                "a live application's state as files. A write acts at once, may be refused, and \
                 cannot be undone"
            }
        };
        format!("{} is {what}.", as_seen(&mount.path, profile).display())
    }));
    if !databases.is_empty() {
        lines.push("`sql [--csv|--tsv|--json] DATABASE QUERY` runs a read-only query.".into());
    }
    for (name, database, tables) in databases {
        lines.push(describe_database(name, database, tables.await));
    }
    lines.push(match tools.await {
        Some(tools) => {
            let names: Vec<_> = tools.iter().map(|tool| printable(&tool.name)).collect();
            format!("Commands, besides bash's builtins: {}", names.join(" "))
        }
        None => "`ls /bin` lists the commands.".into(),
    });
    lines.join("\n")
}

/// A mount that is in or above the root has a path of the store, and any other lies inside the root.
fn as_seen(mount: &str, profile: &Profile) -> PathBuf {
    let (top, mount) = (Path::new("/"), Path::new(mount));
    let root = top.join(profile.root.as_deref().unwrap_or_default());
    match mount.strip_prefix(&root) {
        Ok(inside) => top.join(inside),
        Err(_) if root.starts_with(mount) => top.into(),
        Err(_) => mount.into(),
    }
}

/// Starts the work at once. It gives none if it fails or is late; why is not for the model, since
/// it can name the host's files and addresses.
fn ask<T, F>(deadline: Instant, work: F) -> impl Future<Output = Option<T>>
where
    T: Send + 'static,
    F: FnOnce() -> tapebox::Result<T> + Send + 'static,
{
    let answer = spawn_blocking(|| work().map_err(console::say).ok());
    async move { timeout_at(deadline, answer).await.ok()?.ok()? }
}

/// Hidden paths and the root are not mentioned.
fn rules(profile: &Profile) -> Vec<String> {
    let time = profile.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let files = match (profile.no_fs, profile.dry_run) {
        (true, _) => "There are no files, so only bash's builtins work.",
        (_, true) => "Every change, to the shell's state too, is discarded when the call ends.",
        _ => "Files stay between calls.",
    };
    let lines = [
        Some(files.into()),
        (profile.cwd.as_ref()).map(|cwd| format!("The shell starts in {cwd}.")),
        (time < Duration::MAX)
            .then(|| format!("A call is stopped after {} seconds.", time.as_secs_f64())),
        (!profile.read_only.is_empty())
            .then(|| format!("Read-only: {}", profile.read_only.join(", "))),
    ];
    lines.into_iter().flatten().collect()
}

/// With columns if there is room for them, and else as many names as fit.
fn describe_database(name: &str, database: &Database, tables: Option<Vec<Table>>) -> String {
    let title = format!("The database {name} ({})", database.dialect());
    let rest = format!("`sql --tables {name}` lists its tables and columns.");
    let Some(tables) = tables else {
        return format!("{title} did not answer just now. {rest}");
    };
    let whole = Vec::from_iter(tables.iter().map(Table::to_string)).join("; ");
    if whole.len() <= TABLE_BYTES {
        let listed = if tables.is_empty() {
            "no tables"
        } else {
            &whole
        };
        return format!("{title} has {}.", printable(listed));
    }
    let mut bytes = 0;
    let names = tables.iter().map(|table| table.name.as_str());
    let names = Vec::from_iter(names.take_while(|name| {
        bytes += name.len() + 2;
        bytes <= TABLE_BYTES
    }));
    let (count, names) = (tables.len(), names.join(", "));
    format!(
        "{title} has {count} tables, with {}. {rest}",
        printable(&names)
    )
}
