//! Decides which file a diff is for, and in which direction it goes.

use std::env;
use std::path::Component;

use tapebox_sys::Status;
use tapebox_toolkit::{path, split_name};

use super::files::{TYPE_BITS, directories};
use super::header::Presence;
use super::job::Job;
use super::tell;

/// Whether `name` stays below the working directory, as far as its text shows.
fn is_safe(name: &[u8]) -> bool {
    let inside = path(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    inside || env::current_dir().is_ok_and(|directory| directory.parent().is_none())
}

/// Whether a symbolic link on the way to `name` leads out of the working directory.
pub fn leaves_by_link(name: &[u8]) -> bool {
    let is_link = |directory: &&[u8]| {
        tapebox_sys::link_status(path(directory)).is_ok_and(|status| status.is_symlink())
    };
    directories(name).filter(is_link).any(|link| {
        let resolved = path(link)
            .canonicalize()
            .ok()
            .zip(path(b".").canonicalize().ok());
        resolved.is_none_or(|(target, here)| !target.starts_with(here))
    })
}

impl Job<'_, '_> {
    /// The file to read, if the command line or the diff names one that can be patched.
    pub fn choose_input(&mut self) -> Option<Vec<u8>> {
        if let Some(name) = &self.settings.target {
            self.check_direction(name, self.files.status(name));
            return Some(name.clone());
        }
        let header = self.header;
        let mut names: Vec<&[u8]> = header
            .versions
            .iter()
            .filter_map(|version| version.name.as_deref())
            .collect();
        if names.is_empty() || self.settings.posix {
            names.extend(header.index_name.as_deref());
        }
        names.dedup();
        let mut chosen = self.best(names.iter().copied().filter(|name| {
            self.files.status(name).is_some() && !(is_safe(name) && leaves_by_link(name))
        }));
        if !self.settings.posix {
            let name = chosen.or(names.last().copied())?;
            if self.check_direction(name, chosen.and_then(|name| self.files.status(name)))
                && is_safe(name)
            {
                chosen = Some(name);
            }
        }
        if chosen.is_none() && self.versions()[0].presence != Presence::Unknown {
            let missing = |name: &&[u8]| {
                directories(name)
                    .filter(|directory| !path(directory).is_dir())
                    .count()
            };
            let fewest = names.iter().map(missing).min();
            chosen = self.best(
                names
                    .iter()
                    .copied()
                    .filter(|name| Some(missing(name)) == fewest),
            );
        }
        if header.renames || header.copies {
            let [from, to] = self.versions().map(|version| version.name.as_deref());
            if chosen.is_none() || !to.is_some_and(is_safe) {
                let verb = if header.renames { "rename" } else { "copy" };
                tell(format_args!(
                    "Cannot {verb} file without two valid file names\n"
                ));
                self.skipping = true;
            } else if from.is_some_and(|from| is_safe(from) && self.files.status(from).is_some()) {
                chosen = from;
            }
        }
        chosen.map(<[u8]>::to_vec)
    }

    /// The safe name with the fewest directories, then the shortest last component, then the shortest.
    fn best<'n>(&self, names: impl Iterator<Item = &'n [u8]>) -> Option<&'n [u8]> {
        let mut safe = names.filter(|name| {
            let safe = is_safe(name);
            if !safe {
                tell(format_args!(
                    "Ignoring potentially dangerous file name {}\n",
                    self.settings.shown(name)
                ));
            }
            safe
        });
        if self.settings.posix {
            return safe.next();
        }
        safe.min_by_key(|name| {
            (
                directories(name).count(),
                split_name(name).1.len(),
                name.len(),
            )
        })
    }

    /// Speaks up, and returns true, if the diff would create a file that exists or remove one that does not.
    fn check_direction(&mut self, name: &[u8], status: Option<Status>) -> bool {
        let [from, to] = self.versions().map(|version| version.presence);
        let (action, state) = match status
            .as_ref()
            .map(|status| (status.mode & TYPE_BITS, status.size))
        {
            Some((kind, _)) if kind != self.file_type() => return false,
            None if (from, to) == (Presence::Absent, Presence::Empty) => return false,
            Some((_, 0)) if (from, to) == (Presence::Empty, Presence::Absent) => return false,
            None if to != Presence::Unknown => ("delete", "does not exist"),
            Some((_, 0)) if to != Presence::Unknown => ("empty out", "is already empty"),
            Some((_, 1..)) if from == Presence::Absent => ("create", "already exists"),
            _ => return false,
        };
        let when = if self.reversed {
            ", when reversed,"
        } else {
            ""
        };
        let name = self.settings.shown(name);
        self.reversed ^= self.should_reverse(&format!(
            "The next patch{when} would {action} the file {name},\nwhich {state}!"
        ));
        true
    }

    /// Reports a sign that the diff goes the other way. The answer may be to skip it.
    pub fn should_reverse(&mut self, sign: &str) -> bool {
        let settings = self.settings;
        if settings.forward_only {
            tell(format_args!("{sign}  Skipping patch.\n"));
        } else if settings.force {
            self.remark(format_args!("{sign}  Applying it anyway.\n"));
            return false;
        } else if settings.batch {
            tell(format_args!(
                "{sign}  {} -R.\n",
                if self.reversed {
                    "Ignoring"
                } else {
                    "Assuming"
                }
            ));
            return true;
        } else {
            let verb = if self.reversed { "Ignore" } else { "Assume" };
            tell(format_args!(
                "{sign}  {verb} -R? [n] \nApply anyway? [n] \n"
            ));
            self.remark("Skipping patch.\n");
        }
        self.skipping = true;
        false
    }
}
