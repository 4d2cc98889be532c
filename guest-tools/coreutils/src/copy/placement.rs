//! What `cp` and `mv` share: where each source goes, and what becomes of a file that is there.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use tapebox_sys::{Status, link_status, status};
use uucore::backup_control::BackupMode;

use super::backups::Backups;
use crate::cli::{self, Context, Result, quoted};
use crate::paths;

#[derive(Args, Default)]
pub struct Placement {
    #[command(flatten)]
    pub backups: Backups,
    /// Ask before replacing a file
    #[arg(short, long, overrides_with = "no_clobber")]
    interactive: bool,
    /// Never replace a file
    #[arg(short, long)]
    no_clobber: bool,
    /// Replace only files that are older than their source
    #[arg(short = 'u')]
    updates: bool,
    /// Which files to replace
    #[arg(long, value_name = "WHICH", require_equals = true, num_args = 0..=1, default_missing_value = "older")]
    update: Option<Update>,
    /// Drop slashes from the end of each source
    #[arg(long)]
    strip_trailing_slashes: bool,
    /// Put every operand into DIRECTORY
    #[arg(
        short,
        long,
        value_name = "DIRECTORY",
        conflicts_with = "no_target_directory"
    )]
    target_directory: Option<PathBuf>,
    /// Take the destination as the new name, even if it is a directory
    #[arg(short = 'T', long)]
    no_target_directory: bool,
    /// Name each file as it is handled
    #[arg(short, long)]
    pub verbose: bool,
    /// The sources, and then their new name or a directory to put them in
    #[arg(value_name = "FILE", required = true, value_parser = cli::any_path())]
    operands: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Update {
    All,
    None,
    Older,
}

impl Placement {
    /// Calls `place` with each source and its destination, and reports its failures.
    ///
    /// With `keeps_parents`, a source's whole path goes below the target directory.
    pub fn for_each(
        &self,
        keeps_parents: bool,
        mut place: impl FnMut(&Path, &Path) -> Result,
    ) -> Result {
        if self.backups.mode()? != BackupMode::None && self.no_clobber {
            return Err("options --backup and --no-clobber are mutually exclusive".into());
        }
        let (sources, target) = match (&self.target_directory, &self.operands[..]) {
            (Some(directory), sources) => (sources, directory),
            (None, [sources @ .., target]) if !sources.is_empty() => (sources, target),
            _ => return Err("missing destination file operand".into()),
        };
        let needs_directory = sources.len() > 1 || self.target_directory.is_some() || keeps_parents;
        if self.no_target_directory && needs_directory {
            return Err("-T takes one source and one destination".into());
        }
        let is_directory = !self.no_target_directory
            && match expect_directory(target) {
                Err(error) if needs_directory => {
                    Err(error).context(|| format!("target {}", quoted(target)))?
                }
                outcome => outcome.is_ok(),
            };

        let mut filled = HashSet::new();
        for source in sources {
            let source = if self.strip_trailing_slashes {
                paths::trim_slashes(source)
            } else {
                source
            };
            let destination = match paths::last_name(source) {
                _ if !is_directory => target.clone(),
                _ if keeps_parents => target.join(source.strip_prefix("/").unwrap_or(source)),
                name if name == ".." => target.join("."),
                name => target.join(name),
            };
            if filled.contains(&destination) && self.would_lose_earlier_source(&destination) {
                let (destination, source) = (quoted(&destination), quoted(source));
                cli::report::<()>(Err(format!(
                    "will not overwrite just-created {destination} with {source}"
                )));
            } else if cli::report(place(source, &destination)).is_some() {
                filled.insert(destination);
            }
        }
        Ok(())
    }

    fn would_lose_earlier_source(&self, destination: &Path) -> bool {
        let keeps_all = self.never_replaces() || self.backups.mode() == Ok(BackupMode::Numbered);
        !keeps_all && link_status(destination).is_ok_and(|found| !found.is_dir())
    }

    pub fn never_replaces(&self) -> bool {
        self.no_clobber || self.update == Some(Update::None)
    }

    /// Whether `-u` and `-i` let `source` take the place of `present`, which is at `path`.
    pub fn may_replace(&self, source: &Status, present: &Status, path: &Path) -> bool {
        let only_older = self
            .update
            .map_or(self.updates, |which| which == Update::Older);
        if only_older && !source.is_dir() && present.modified >= source.modified {
            return false;
        }
        !self.interactive || cli::confirm(format_args!("overwrite {}", quoted(path)))
    }

    /// With `-v`, says that `source` went to `destination`.
    pub fn announce(
        &self,
        verb: &str,
        source: &Path,
        destination: &Path,
        backup: Option<&Path>,
    ) -> Result {
        if !self.verbose {
            return Ok(());
        }
        let note = backup
            .map(|path| format!(" (backup: {})", quoted(path)))
            .unwrap_or_default();
        cli::say(format_args!(
            "{verb}{} -> {}{note}",
            quoted(source),
            quoted(destination)
        ))
    }
}

fn expect_directory(path: &Path) -> io::Result<()> {
    if status(path)?.is_dir() {
        Ok(())
    } else {
        Err(io::Error::from_raw_os_error(libc::ENOTDIR))
    }
}

/// What is at `path`, without following a link there.
pub fn present_at(path: &Path) -> Result<Option<Status>> {
    match link_status(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found
            .map(Some)
            .context(|| format!("cannot stat {}", quoted(path))),
    }
}

/// Fails if one of the two is a directory and the other is not.
pub fn expect_same_kind(source: &Status, present: &Status, path: &Path) -> Result {
    match (source.is_dir(), present.is_dir()) {
        (true, false) => Err(format!(
            "cannot overwrite non-directory {} with a directory",
            quoted(path)
        )),
        (false, true) => Err(format!(
            "cannot overwrite directory {} with non-directory",
            quoted(path)
        )),
        _ => Ok(()),
    }
}

/// Whether unlinking `destination` would take away the very entry that `source` leads to.
pub fn is_entry_of(destination: &Path, present: &Status, source: &Path) -> bool {
    let is_last_link =
        present.links == 1 || fs::canonicalize(source).ok() == fs::canonicalize(destination).ok();
    is_last_link && status(source).is_ok_and(|target| target.is_same_file(present))
}

pub fn same_file(source: &Path, destination: &Path) -> String {
    format!(
        "{} and {} are the same file",
        quoted(source),
        quoted(destination)
    )
}
