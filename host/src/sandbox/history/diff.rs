//! What runs changed, as a list or as a patch.

use std::io::Write;

use super::{normal_path, patch};
use crate::error::Result;
use crate::sandbox::Sandbox;
use crate::store::history::{Body, Changes, PathChange, below};
use crate::store::{Db, Run, Selection};
use crate::vfs::{is_builtin_directory, is_within};

/// Which changes to show. By default, all that the selected runs made.
///
/// A dry run counts only when it is the one selected run. Times and owners are no difference.
#[derive(Clone, Debug)]
#[must_use]
pub struct Diff {
    selection: Selection,
    paths: Vec<String>,
    pub(super) base: String,
    pub(super) binary: bool,
}

impl Diff {
    /// The changes of these runs together.
    pub fn new(selection: Selection) -> Self {
        Self {
            selection,
            paths: Vec::new(),
            base: "/".into(),
            binary: true,
        }
    }

    /// Only changes to this file or below this directory. Several calls add up.
    pub fn path(mut self, path: &str) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Only changes below this directory, with every path relative to it. An absolute
    /// [`path`](Self::path) that lies in it is taken as it stands.
    pub fn relative_to(mut self, directory: &str) -> Self {
        self.base = normal_path(directory);
        self
    }

    /// Says only that binary files differ, so that `git apply` refuses the patch if any do.
    pub fn without_binary(mut self) -> Self {
        self.binary = false;
        self
    }

    fn changes(&self, db: &Db, runs: &[Run]) -> Result<Changes> {
        let top = |path: &String| match normal_path(path) {
            whole if path.starts_with('/') && is_within(&whole, &self.base) => whole,
            _ => normal_path(&below(&self.base, path)),
        };
        let mut tops: Vec<_> = self.paths.iter().map(top).collect();
        if tops.is_empty() {
            tops.push(self.base.clone());
        }
        let mut changes = Changes::of(db, runs, &tops)?;
        let inside = below(&self.base, "");
        changes.paths.retain(|path, _| path.starts_with(&inside));
        Ok(changes)
    }
}

/// Whether it is a directory that came or went, and either is built in or has changes inside that
/// tell of it.
pub(super) fn is_implied(changes: &Changes, path: &str) -> bool {
    let came_or_went = |step: &PathChange| match (&step.old, &step.new) {
        (Some(version), None) | (None, Some(version)) => version.body == Body::Directory,
        _ => false,
    };
    let has_changes_inside = || {
        let inside = below(path, "");
        let next = changes.paths.range(inside.clone()..).next();
        next.is_some_and(|(next, _)| next.starts_with(&inside))
    };
    changes.paths[path].iter().all(came_or_went)
        && (is_builtin_directory(path) || has_changes_inside())
}

/// A path that runs changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Absolute, unless [`Diff::relative_to`] was given. A directory's ends in a slash.
    pub path: String,
    /// What became of it.
    pub kind: ChangeKind,
}

/// What became of a path. A rename is a deletion and an addition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// Nothing was there before.
    Added,
    /// Its contents, mode or type changed.
    Modified,
    /// Nothing is there afterwards.
    Deleted,
}

impl ChangeKind {
    /// `A`, `M` or `D`, as git has them.
    pub fn letter(self) -> char {
        match self {
            Self::Added => 'A',
            Self::Modified => 'M',
            Self::Deleted => 'D',
        }
    }

    pub(super) fn new(was_there: bool, is_there: bool) -> Self {
        match (was_there, is_there) {
            (false, true) => Self::Added,
            (true, false) => Self::Deleted,
            _ => Self::Modified,
        }
    }
}

impl Sandbox {
    /// The paths that runs changed, in order. A directory is listed if its mode changed, or if it
    /// was made or removed with nothing in it.
    pub fn changes(&self, diff: &Diff) -> Result<Vec<Change>> {
        let db = &self.read()?.db;
        let changes = diff.changes(db, &db.runs(&diff.selection)?)?;
        Ok(list(&changes, diff).collect())
    }

    /// Writes what runs changed as a patch for `git apply`. Lines that start with `#` come first
    /// for what git cannot express: keys, tools, empty directories and most mode bits.
    ///
    /// If bytes that it needs are gone, nothing is written, and the error is
    /// [`Error::HistoryLost`](crate::Error::HistoryLost).
    pub fn diff(&self, diff: &Diff, mut out: impl Write) -> Result<()> {
        let db: &Db = &self.read()?.db;
        let changes = diff.changes(db, &db.runs(&diff.selection)?)?;
        patch::require_bytes(db, &changes, diff)?;
        patch::write(db.into(), &changes, diff, &mut out)
    }
}

/// Works out one run's changes once, gives each to `visit`, and writes them as a patch for reading.
pub(in crate::sandbox) fn list_and_write(
    db: &Db,
    run: &Run,
    visit: impl FnMut(Change),
    out: &mut dyn Write,
) -> Result<()> {
    let diff = Diff::new(Selection::default()).without_binary();
    let changes = diff.changes(db, std::slice::from_ref(run))?;
    list(&changes, &diff).for_each(visit);
    patch::write(db.into(), &changes, &diff, out)
}

pub(in crate::sandbox) fn list(changes: &Changes, diff: &Diff) -> impl Iterator<Item = Change> {
    let named = (changes.paths.iter()).filter(|(path, _)| !is_implied(changes, path));
    named.filter_map(|(path, steps)| {
        let (old, new) = (&steps.first()?.old, &steps.last()?.new);
        let mut path = path.clone();
        if (old.iter().chain(new)).all(|version| version.body == Body::Directory) {
            path = below(&path, "");
        }
        if diff.base != "/" {
            path.drain(..=diff.base.len());
        }
        let kind = ChangeKind::new(old.is_some(), new.is_some());
        Some(Change { path, kind })
    })
}
