//! What `cp` and `mv` share: where each source goes, and what becomes of a file that is there.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tapebox_fileutils::common::backups::{Backups, Method};
use tapebox_sys::{Status, link_status, status};
use tapebox_toolkit::Failure;

use crate::cli::{self, Context, Opt, Result, choose, quoted};
use crate::paths;

#[derive(Default)]
pub struct Placement {
    pub backups: Backups,
    pub interactive: bool,
    pub no_clobber: bool,
    update: Update,
    strip_trailing_slashes: bool,
    target_directory: Option<PathBuf>,
    no_target_directory: bool,
    pub verbose: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Update {
    #[default]
    All,
    None,
    Older,
}

const UPDATES: &[(&str, Update)] = &[
    ("all", Update::All),
    ("none", Update::None),
    ("older", Update::Older),
];

pub fn options<S: AsMut<Placement>>() -> [Opt<S>; 7] {
    [
        Opt::flag(
            "-i --interactive",
            "ask before replacing a file",
            |s: &mut S| {
                let placement = s.as_mut();
                (placement.interactive, placement.no_clobber) = (true, false);
            },
        ),
        Opt::flag("-n --no-clobber", "never replace a file", |s: &mut S| {
            let placement = s.as_mut();
            (placement.interactive, placement.no_clobber) = (false, true);
        }),
        Opt::flag(
            "--strip-trailing-slashes",
            "drop slashes from the end of each source",
            |s: &mut S| s.as_mut().strip_trailing_slashes = true,
        ),
        Opt::value(
            "-t --target-directory=DIR",
            "put every operand into DIR",
            |s: &mut S, directory| {
                s.as_mut().target_directory = Some(directory.into());
                Ok(())
            },
        ),
        Opt::flag(
            "-T --no-target-directory",
            "never put SOURCE into TARGET",
            |s: &mut S| s.as_mut().no_target_directory = true,
        ),
        Opt::optional(
            "-u --update[=WHICH]",
            "replace older files, all or none",
            |s: &mut S, which| {
                s.as_mut().update = choose("--update", which.unwrap_or("older"), UPDATES)?;
                Ok(())
            },
        ),
        Opt::flag(
            "-v --verbose",
            "name each file as it is handled",
            |s: &mut S| s.as_mut().verbose = true,
        ),
    ]
}

impl AsMut<Placement> for Placement {
    fn as_mut(&mut self) -> &mut Placement {
        self
    }
}

impl AsMut<Backups> for Placement {
    fn as_mut(&mut self) -> &mut Backups {
        &mut self.backups
    }
}

impl Placement {
    /// Calls `place` with each source and its destination, and reports its failures.
    ///
    /// With `keeps_parents`, a source's whole path goes below the target directory.
    pub fn for_each(
        &self,
        operands: &[PathBuf],
        keeps_parents: bool,
        mut place: impl FnMut(&Path, &Path) -> Result,
    ) -> Result {
        if self.backups.method()? != Method::None && self.no_clobber {
            return Err(Failure::new(
                "options --backup and --no-clobber are mutually exclusive",
            ));
        }
        let (sources, target) = match (&self.target_directory, operands) {
            (_, []) => return Err(Failure::usage("missing file operand")),
            (Some(directory), sources) => (sources, directory),
            (None, [sources @ .., target]) if !sources.is_empty() => (sources, target),
            (None, [source, ..]) => {
                return Err(Failure::usage(format!(
                    "missing destination file operand after {}",
                    quoted(source)
                )));
            }
        };
        let needs_directory = sources.len() > 1 || self.target_directory.is_some() || keeps_parents;
        if self.no_target_directory && needs_directory {
            return Err(Failure::new("-T takes one source and one destination"));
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
                cli::fail(format!(
                    "will not overwrite just-created {destination} with {source}"
                ));
            } else if cli::report(place(source, &destination)).is_some() {
                filled.insert(destination);
            }
        }
        Ok(())
    }

    fn would_lose_earlier_source(&self, destination: &Path) -> bool {
        let keeps_all =
            self.never_replaces() || matches!(self.backups.method(), Ok(Method::Numbered));
        !keeps_all && link_status(destination).is_ok_and(|found| !found.is_dir())
    }

    pub fn never_replaces(&self) -> bool {
        self.no_clobber || self.update == Update::None
    }

    /// Whether `-u` and `-i` let `source` take the place of `present`, which is at `path`.
    pub fn may_replace(&self, source: &Status, present: &Status, path: &Path) -> bool {
        if self.update == Update::Older && !source.is_dir() && present.modified >= source.modified {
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
pub fn expect_same_kind(source: &Path, original: &Status, present: &Status, path: &Path) -> Result {
    match (original.is_dir(), present.is_dir()) {
        (true, false) => Err(Failure::new(format!(
            "cannot overwrite non-directory {} with directory {}",
            quoted(path),
            quoted(source)
        ))),
        (false, true) => Err(Failure::new(format!(
            "cannot overwrite directory {} with non-directory",
            quoted(path)
        ))),
        _ => Ok(()),
    }
}

/// Whether unlinking `destination` would take away the very entry that `source` leads to.
pub fn is_entry_of(destination: &Path, present: &Status, source: &Path) -> bool {
    let is_last_link =
        present.links == 1 || fs::canonicalize(source).ok() == fs::canonicalize(destination).ok();
    is_last_link && status(source).is_ok_and(|target| target.is_same_file(present))
}

pub fn same_file(source: &Path, destination: &Path) -> Failure {
    let (source, destination) = (quoted(source), quoted(destination));
    Failure::new(format!("{source} and {destination} are the same file"))
}
