//! The options that keep a file which `cp`, `mv`, `ln` or `install` would replace.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tapebox_sys::{Status, link_status};
use tapebox_toolkit::{Failure, quote_name};

use super::console::{Context, Result};
use super::file::split_path;
use super::options::{Opt, choose};
use super::walk::read_directory;

#[derive(Default)]
pub struct Backups {
    backs_up: bool,
    method: Option<String>,
    suffix: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    None,
    Simple,
    Existing,
    Numbered,
}

const METHODS: &[(&str, Method)] = &[
    ("none", Method::None),
    ("off", Method::None),
    ("simple", Method::Simple),
    ("never", Method::Simple),
    ("existing", Method::Existing),
    ("nil", Method::Existing),
    ("numbered", Method::Numbered),
    ("t", Method::Numbered),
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
        !matches!(self.method(), Ok(Method::None))
    }

    pub fn method(&self) -> Result<Method> {
        if !self.backs_up {
            return Ok(Method::None);
        }
        match (&self.method, env::var("VERSION_CONTROL")) {
            (Some(word), _) if !word.is_empty() => choose("backup type", word, METHODS),
            (_, Ok(word)) if !word.is_empty() => choose("$VERSION_CONTROL", &word, METHODS),
            _ => Ok(Method::Existing),
        }
    }

    /// Renames `path` out of the way of `source` if backups are on, and returns its new name.
    pub fn make(&self, path: &Path, source: Option<&Status>) -> Result<Option<PathBuf>> {
        let method = self.method()?;
        if method == Method::None {
            return Ok(None);
        }
        let target = path.to_string_lossy();
        let name = quote_name(&target);
        let failed = || format!("cannot backup {name}");
        let backup = self
            .name_for(target.trim_end_matches('/'), method)
            .context(failed)?;
        if source.is_some_and(|source| {
            link_status(&backup).is_ok_and(|found| found.is_same_file(source))
        }) {
            return Err(Failure::new(format!(
                "backing up {name} might destroy the source"
            )));
        }
        fs::rename(path, &backup).context(failed)?;
        Ok(Some(backup.into()))
    }

    fn name_for(&self, target: &str, method: Method) -> io::Result<String> {
        if method != Method::Simple {
            let (directory, name) = split_path(target);
            let number = |(entry, _): &(String, _)| {
                let digits = entry
                    .strip_prefix(name)?
                    .strip_prefix(".~")?
                    .strip_suffix('~')?;
                digits
                    .parse::<u64>()
                    .ok()
                    .filter(|_| !digits.starts_with(['0', '+']))
            };
            let highest = read_directory(directory)?.iter().filter_map(number).max();
            if highest.is_some() || method == Method::Numbered {
                return Ok(format!(
                    "{target}.~{}~",
                    u128::from(highest.unwrap_or(0)) + 1
                ));
            }
        }
        let suffix = self
            .suffix
            .clone()
            .or_else(|| env::var("SIMPLE_BACKUP_SUFFIX").ok());
        let suffix = suffix.filter(|suffix| !suffix.is_empty() && !suffix.contains('/'));
        Ok(format!("{target}{}", suffix.as_deref().unwrap_or("~")))
    }
}
