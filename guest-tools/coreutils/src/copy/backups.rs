//! The options that keep a file which `cp`, `mv` or `ln` would replace.

use std::fs;
use std::path::{Path, PathBuf};

use tapebox_sys::{Status, link_status};
use tapebox_toolkit::Failure;
use uucore::backup_control::{BackupMode, get_backup_path};

use crate::cli::{Context, Opt, Result, choose, quoted};

#[derive(Default)]
pub struct Backups {
    backs_up: bool,
    method: Option<String>,
    suffix: Option<String>,
}

const METHODS: &[(&str, BackupMode)] = &[
    ("none", BackupMode::None),
    ("off", BackupMode::None),
    ("simple", BackupMode::Simple),
    ("never", BackupMode::Simple),
    ("existing", BackupMode::Existing),
    ("nil", BackupMode::Existing),
    ("numbered", BackupMode::Numbered),
    ("t", BackupMode::Numbered),
];

pub fn options<S: AsMut<Backups>>() -> [Opt<S>; 2] {
    [
        Opt::optional(
            "-b --backup[=METHOD]",
            "keep a file that is replaced",
            |s: &mut S, method| {
                let backups = s.as_mut();
                backups.backs_up = true;
                backups.method = method.map(Into::into).or(backups.method.take());
                Ok(())
            },
        ),
        Opt::value(
            "-S --suffix=SUFFIX",
            "keep backups, with SUFFIX in place of ~",
            |s: &mut S, suffix| {
                let backups = s.as_mut();
                (backups.backs_up, backups.suffix) = (true, Some(suffix.into()));
                Ok(())
            },
        ),
    ]
}

impl Backups {
    pub fn are_on(&self) -> bool {
        !matches!(self.mode(), Ok(BackupMode::None))
    }

    /// Renames `path` out of the way of `source` if backups are on, and returns its new name.
    pub fn make(&self, path: &Path, source: Option<&Status>) -> Result<Option<PathBuf>> {
        if !self.backs_up {
            return Ok(None);
        }
        let suffix = self
            .suffix
            .clone()
            .or_else(|| std::env::var("SIMPLE_BACKUP_SUFFIX").ok());
        let suffix = suffix.filter(|suffix| !suffix.is_empty() && !suffix.contains('/'));
        let Some(backup) = get_backup_path(self.mode()?, path, suffix.as_deref().unwrap_or("~"))
        else {
            return Ok(None);
        };
        if link_status(&backup)
            .is_ok_and(|found| source.is_some_and(|source| found.is_same_file(source)))
        {
            return Err(Failure::new(format!(
                "backing up {} might destroy the source",
                quoted(path)
            )));
        }
        fs::rename(path, &backup).context(|| format!("cannot back up {}", quoted(path)))?;
        Ok(Some(backup))
    }

    pub fn mode(&self) -> Result<BackupMode> {
        if !self.backs_up {
            return Ok(BackupMode::None);
        }
        let (what, method) = match self.method.clone().filter(|method| !method.is_empty()) {
            Some(method) => ("backup type", method),
            None => (
                "$VERSION_CONTROL",
                std::env::var("VERSION_CONTROL").unwrap_or_default(),
            ),
        };
        if method.is_empty() {
            return Ok(BackupMode::Existing);
        }
        choose(what, &method, METHODS)
    }
}
