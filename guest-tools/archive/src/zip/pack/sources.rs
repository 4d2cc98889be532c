//! What the operands of `zip` stand for: files, or else entries of the archive.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use tapebox_sys::Status;
use tapebox_toolkit::{Failure, list_directory, path, split_name, status_at, text};

use super::settings::name_pattern;
use super::{BAD_OPTION, Zip, relative};
use crate::system::without_last_slashes;
use crate::zip::Entry;

pub struct Source {
    pub path: Vec<u8>,
    pub name: Vec<u8>,
    pub status: Status,
}

/// A directory's name ends in one slash.
fn marked(file: &[u8], status: &Status) -> Vec<u8> {
    match status.is_dir() {
        true => [without_last_slashes(file), b"/"].concat(),
        false => file.to_vec(),
    }
}

impl Zip {
    fn look_up(&self, file: &[u8]) -> Option<Status> {
        status_at(path(file), !self.has(b'y'))
            .ok()
            .filter(|status| status.is_file() || status.is_dir() || status.is_symlink())
    }

    fn warn_unmatched(&self, name: &[u8]) -> io::Result<()> {
        self.say(&format!("\tzip warning: name not matched: {}", text(name)))
    }

    /// The names of the entries that an operand matches as a pattern. None is worth a warning.
    fn matching<'a>(&self, operand: &[u8], entries: &'a [Entry]) -> io::Result<Vec<&'a [u8]>> {
        let pattern = name_pattern(operand);
        let names = entries.iter().map(|entry| &entry.name[..]);
        let names: Vec<_> = names.filter(|name| pattern.matches(name)).collect();
        if names.is_empty() {
            self.warn_unmatched(operand)?;
        }
        Ok(names)
    }

    /// The names of the entries that `-d` removes. The name of a file is no pattern.
    pub(super) fn doomed(
        &self,
        operands: &[Vec<u8>],
        entries: &[Entry],
    ) -> io::Result<BTreeSet<Vec<u8>>> {
        let mut names = BTreeSet::new();
        for operand in operands {
            match self.look_up(operand) {
                Some(status) => names.extend([relative(&marked(operand, &status)).to_vec()]),
                None => names.extend(self.matching(operand, entries)?.into_iter().map(Vec::from)),
            }
        }
        names.retain(|name| self.wants(name));
        Ok(names)
    }

    /// The files of the entries with these names, as far as they still exist.
    fn files_of<'a>(&self, names: impl IntoIterator<Item = &'a [u8]>) -> Vec<Source> {
        let source = |name: &[u8]| {
            Some(Source {
                status: self
                    .look_up(name)
                    .filter(|status| status.is_dir() == name.ends_with(b"/"))?,
                path: name.to_vec(),
                name: name.to_vec(),
            })
        };
        names
            .into_iter()
            .filter(|name| self.wants(name))
            .filter_map(source)
            .collect()
    }

    pub(super) fn sources(
        &self,
        operands: &[Vec<u8>],
        entries: &[Entry],
        archive: Option<&Status>,
    ) -> Result<Vec<Source>, Failure> {
        if operands.is_empty() && self.has(b'u') {
            return Ok(self.files_of(entries.iter().map(|entry| &entry.name[..])));
        }
        let mut found = Vec::new();
        for operand in operands {
            match self.look_up(operand) {
                Some(status) => self.walk(operand, status, &mut found)?,
                None => found.extend(self.files_of(self.matching(operand, entries)?)),
            }
        }
        found.retain(|source| archive.is_none_or(|archive| !archive.is_same_file(&source.status)));
        without_repeats(found)
    }

    fn walk(&self, root: &[u8], status: Status, found: &mut Vec<Source>) -> Result<(), Failure> {
        let mut pending = vec![(root.to_vec(), Some(status))];
        while let Some((file, known)) = pending.pop() {
            let Some(status) = known.or_else(|| self.look_up(&file)) else {
                self.warn_unmatched(&file)?;
                continue;
            };
            let whole = marked(&file, &status);
            if status.is_dir() && self.has(b'r') {
                let children = list_directory(&file).map_err(|error| Failure::io(&file, &error))?;
                let children = children.iter().rev();
                pending.extend(children.map(|child| ([&whole[..], &child.name].concat(), None)));
            }
            let name = if self.has(b'j') {
                split_name(&whole).1
            } else {
                relative(&whole)
            };
            let left_out = name.is_empty() || status.is_dir() && self.has(b'D');
            if !left_out && self.wants(relative(&whole)) {
                found.push(Source {
                    path: file,
                    name: name.to_vec(),
                    status,
                });
            }
        }
        Ok(())
    }
}

/// A file may be named twice, but two files may not have one name.
fn without_repeats(found: Vec<Source>) -> Result<Vec<Source>, Failure> {
    let (mut sources, mut taken) = (Vec::new(), BTreeMap::new());
    for source in found {
        let identity = (source.status.device, source.status.inode);
        match taken.insert(source.name.clone(), identity) {
            None => sources.push(source),
            Some(earlier) if earlier == identity => {}
            Some(_) => {
                return Err(Failure::new(format_args!(
                    "cannot repeat names in zip file: {}",
                    text(&source.name)
                ))
                .with_status(BAD_OPTION));
            }
        }
    }
    Ok(sources)
}
