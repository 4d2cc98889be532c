//! Carrying out a plan on the host.
//!
//! Every write names one component in a directory that is already open, and none follows a link.
//! Wherever it stops, each path is in a state that the next plan recognises.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, fchown};
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};
use foldhash::HashMap;
use rustix::fs::{Access, AtFlags, Mode};

use super::plan::{Plan, is_like, removes_directory};
use crate::error::{OnHost, Result};
use crate::sandbox::transfer::{OWNER_BITS, PRIVILEGE_BITS, open_below, set_mode};
use crate::store::history::{Body, PathChange, Version};
use crate::store::{Ino, Time};
use crate::vfs::{Fallible, Node, Vfs};

struct Writer<'a, 'db> {
    vfs: &'a mut Vfs<'db>,
    plan: &'a Plan,
    host: &'a Path,
    top: Dir,
    /// The first name on the host of each file that has several.
    linked: HashMap<Ino, &'a str>,
}

pub(super) fn write(vfs: &mut Vfs, host: &Path, plan: &Plan) -> Fallible<()> {
    let anchors = (plan.anchors.iter()).map(|(&ino, path)| (ino, plan.relative(path)));
    let mut writer = Writer {
        vfs,
        plan,
        host,
        top: Dir::open_ambient_dir(host, ambient_authority()).on_host(host)?,
        linked: anchors.collect(),
    };
    let steps = || (plan.steps.iter()).map(|(path, step)| (plan.relative(path), step));
    let opened = steps().filter_map(|(path, step)| Some((path, opened_mode(step)?)));
    let opened: BTreeMap<_, _> = opened.collect();
    let parents = (steps().filter(|(_, step)| changes_name(step))).map(|(path, _)| split(path).0);
    for path in BTreeSet::from_iter(parents.filter(|path| !opened.contains_key(path))) {
        // A refusal halfway would leave the removals made and the rest not.
        unless_absent(writer.require_writable(path)).on_host(host.join(path))?;
    }
    for (path, mode) in opened {
        writer.set_mode(path, mode)?;
    }
    for (path, step) in steps().rev() {
        writer.clear(path, step).on_host(host.join(path))?;
    }
    for (path, step) in steps() {
        writer.place(path, step)?;
    }
    let parents = steps().map(|(path, _)| split(path).0);
    for path in BTreeSet::from_iter(parents) {
        // The store is about to drop its copies, so the host's must outlast a loss of power.
        let synced = (writer.directory(path)).and_then(|dir| dir.open(".")?.sync_all());
        unless_absent(synced).on_host(host.join(path))?;
    }
    for (path, step) in steps().rev() {
        if let Some(mode) = directory_mode(&step.new) {
            writer.set_mode(path, mode)?;
        }
    }
    Ok(())
}

impl<'a> Writer<'a, '_> {
    fn directory(&self, path: &str) -> io::Result<Dir> {
        open_below(&self.top, path.as_ref())
    }

    fn require_writable(&self, directory: &str) -> io::Result<()> {
        let (dir, wanted) = (
            self.directory(directory)?,
            Access::WRITE_OK | Access::EXEC_OK,
        );
        Ok(rustix::fs::accessat(&dir, ".", wanted, AtFlags::EACCESS)?)
    }

    fn set_mode(&self, directory: &str, mode: u32) -> Result<()> {
        let outcome = (self.directory(directory)).and_then(|dir| set_mode(&dir, mode));
        outcome.on_host(self.host.join(directory))
    }

    /// Comes just before a name is replaced or removed, since an editor may save during a long apply.
    fn require_as_seen(&self, dir: &Dir, path: &str) -> io::Result<()> {
        let found = match dir.symlink_metadata(split(path).1) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let now = found.map(|found| (found.len(), Time::new(found.mtime(), found.mtime_nsec())));
        match now.as_ref() == self.plan.seen.get(path) {
            true => Ok(()),
            false => Err(io::Error::other("it changed on the host during the apply")),
        }
    }

    /// Removes what is not simply to be renamed over.
    fn clear(&self, path: &str, step: &PathChange) -> io::Result<()> {
        let (parent, name) = split(path);
        let makes_directory = (step.new.as_ref()).map(|new| new.body == Body::Directory);
        match &step.old {
            _ if removes_directory(step) => self.directory(parent)?.remove_dir(name),
            Some(old) if old.body != Body::Directory && makes_directory != Some(false) => {
                let dir = self.directory(parent)?;
                self.require_as_seen(&dir, path)?;
                dir.remove_file(name)
            }
            _ => Ok(()),
        }
    }

    fn place(&mut self, path: &'a str, PathChange { old, new }: &PathChange) -> Fallible<()> {
        let Some(new) = new else { return Ok(()) };
        let ((parent, name), host_path) = (split(path), self.host.join(path));
        let dir = self.directory(parent).on_host(&host_path)?;
        if new.body == Body::Directory {
            if old.as_ref().is_none_or(|old| old.body != Body::Directory) {
                dir.create_dir(name).on_host(&host_path)?;
            }
            return Ok(());
        }
        let first = self.linked.get(&new.ino).copied();
        if self.vfs.inode(Node::Stored(new.ino))?.nlink > 1 {
            self.linked.entry(new.ino).or_insert(path);
        }
        if first.is_none() && is_like(old.as_ref(), Some(new)) {
            return Ok(());
        }
        // The same name at each attempt, so that the next one clears what an interruption left.
        let draft = format!(".tapebox-{:.16}", blake3::hash(name.as_bytes()).to_hex());
        let remove_draft = || unless_absent(dir.remove_file(&draft)).on_host(&host_path);
        remove_draft()?;
        let made = match (first.map(split), &new.body) {
            (Some((parent, first)), _) => (self.directory(parent))
                .and_then(|source| source.hard_link(first, &dir, &draft))
                .on_host(&host_path)
                .map_err(Into::into),
            (None, Body::Link(target)) => {
                (dir.symlink_contents(target, &draft).on_host(&host_path)).map_err(Into::into)
            }
            (None, _) => self.fill(&dir, &draft, new, &host_path),
        };
        let rename = || {
            self.require_as_seen(&dir, path)?;
            dir.rename(&draft, &dir, name)
        };
        let placed = made.and_then(|()| Ok(rename().on_host(&host_path)?));
        // Also after success, since renaming one name of a file to another leaves both.
        placed.and(remove_draft().map_err(Into::into))
    }

    fn fill(&mut self, dir: &Dir, draft: &str, new: &Version, host_path: &Path) -> Fallible<()> {
        let mut options = OpenOptions::new();
        let file = dir.open_with(draft, options.write(true).create_new(true).mode(0o600));
        let file = file.on_host(host_path)?.into_std();
        self.vfs.scan(new.ino, |offset, bytes| {
            file.write_all_at(bytes, offset).on_host(host_path)
        })?;
        let finish = || {
            file.set_len(new.size())?;
            let former = host_path.file_name().map(|name| dir.symlink_metadata(name));
            if let Some(Ok(former)) = former {
                // Only root may keep another's file theirs, but a member may keep its group.
                let _ = fchown(&file, None, Some(former.gid()));
                let _ = fchown(&file, Some(former.uid()), None);
            }
            rustix::fs::fchmod(
                &file,
                Mode::from_raw_mode((new.permissions & !PRIVILEGE_BITS) as _),
            )?;
            file.sync_all()
        };
        Ok(finish().on_host(host_path)?)
    }
}

fn directory_mode(version: &Option<Version>) -> Option<u32> {
    let directory = (version.as_ref()).filter(|version| version.body == Body::Directory);
    directory.map(|directory| directory.permissions)
}

/// A directory that is to go, or to end up closed to its owner, is open until its contents are done.
fn opened_mode(step: &PathChange) -> Option<u32> {
    let old = directory_mode(&step.old)?;
    let closed = (old & OWNER_BITS != OWNER_BITS).then_some(old);
    Some(directory_mode(&step.new).or(closed)? | OWNER_BITS)
}

/// Whether the step makes, replaces or removes an entry of its parent.
fn changes_name(PathChange { old, new }: &PathChange) -> bool {
    directory_mode(old).and(directory_mode(new)).is_none() && !is_like(old.as_ref(), new.as_ref())
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((".", path))
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    let is_absent = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
            || error.raw_os_error() == Some(libc::ELOOP)
    };
    outcome.or_else(|error| {
        if is_absent(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })
}
