//! The options that keep a file which `cp`, `mv` or `ln` would replace.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use tapebox_sys::{Status, link_status};
use uucore::backup_control::{BackupMode, get_backup_path};

use crate::cli::{Context, Result, quoted};

#[derive(Args, Default)]
pub struct Backups {
    /// Rename a file that would be replaced, in the manner of $VERSION_CONTROL
    #[arg(short = 'b')]
    backs_up: bool,
    /// The same as -b, in the given manner
    #[arg(long, value_name = "MANNER", require_equals = true, num_args = 0..=1)]
    backup: Option<Option<Manner>>,
    /// The same as -b, and end the backup's name with SUFFIX instead of ~
    #[arg(short = 'S', long, allow_hyphen_values = true)]
    suffix: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Manner {
    #[value(alias = "off")]
    None,
    #[value(alias = "never")]
    Simple,
    #[value(alias = "t")]
    Numbered,
    #[value(alias = "nil")]
    Existing,
}

impl Backups {
    pub fn are_on(&self) -> bool {
        self.mode() != Ok(BackupMode::None)
    }

    /// Renames `path` out of the way of `source` if backups are on, and returns its new name.
    pub fn make(&self, path: &Path, source: Option<&Status>) -> Result<Option<PathBuf>> {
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
            return Err(format!(
                "backing up {} might destroy the source",
                quoted(path)
            ));
        }
        fs::rename(path, &backup).context(|| format!("cannot back up {}", quoted(path)))?;
        Ok(Some(backup))
    }

    pub fn mode(&self) -> Result<BackupMode> {
        if !self.backs_up && self.backup.is_none() && self.suffix.is_none() {
            return Ok(BackupMode::None);
        }
        let manner = match (self.backup.flatten(), std::env::var("VERSION_CONTROL")) {
            (Some(manner), _) => manner,
            (None, Ok(name)) if !name.is_empty() => Manner::from_str(&name, false)
                .map_err(|_| format!("invalid $VERSION_CONTROL '{name}'"))?,
            (None, _) => Manner::Existing,
        };
        Ok(match manner {
            Manner::None => BackupMode::None,
            Manner::Simple => BackupMode::Simple,
            Manner::Numbered => BackupMode::Numbered,
            Manner::Existing => BackupMode::Existing,
        })
    }
}
