//! Writing an overlay's changes to the host, or dropping them.

mod left_out;
mod plan;
mod writer;

use std::cell::RefCell;
use std::io::Write;
use std::path::PathBuf;

use self::plan::Plan;
use super::history::patch;
use super::{Change, Diff, Sandbox};
use crate::error::{Error, Result};
use crate::store::history::{Source, Version, below};
use crate::store::{Db, Journal, Selection, Tree};
use crate::vfs::{Fallible, Node, Vfs, is_within, mount_point, normal_path, shown};

/// Some or all of the changes that runs have made over a [host mount](crate::Mount::host).
#[derive(Clone, Debug)]
#[must_use]
pub struct Overlay {
    host: PathBuf,
    path: String,
    chosen: Vec<String>,
    with_git: bool,
}

/// What [`Sandbox::apply`] or [`Sandbox::discard`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settled {
    /// The id of the new run. None if nothing was pending.
    pub run: Option<u64>,
    /// The changes that are no longer pending, with paths relative to the mount.
    pub changes: Vec<Change>,
}

impl Overlay {
    /// All that is pending where the directory `host` was mounted at `path` of the store.
    pub fn new(host: impl Into<PathBuf>, path: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            path: path.into(),
            chosen: Vec::new(),
            with_git: false,
        }
    }

    /// Only this file or directory, absolute or relative to the mount. Several calls add up.
    pub fn only(mut self, path: impl Into<String>) -> Self {
        self.chosen.push(path.into());
        self
    }

    /// Applies changes in `.git` too. A hook or setting there runs outside the sandbox.
    pub fn with_git(mut self) -> Self {
        self.with_git = true;
        self
    }

    /// The chosen paths as the vfs has them.
    fn tops(&self, mount: &str) -> Result<Vec<String>> {
        let top = |path: &String| {
            let whole = match path.starts_with('/') {
                true => normal_path(path),
                false => normal_path(&below(mount, path)),
            };
            let whole = whole.trim_end_matches('/');
            let outside = || Error::invalid(format!("{path} is not in {}", shown(mount)));
            (is_within(whole, mount).then(|| whole.to_owned())).ok_or_else(outside)
        };
        self.chosen.iter().map(top).collect()
    }

    fn open<'db>(&self, journal: Journal<'db>) -> Result<(Vfs<'db>, String)> {
        let (mut vfs, mount) = (Vfs::new(Tree::new(journal)?), mount_point(&self.path)?);
        vfs.mount_host(&mount, &self.host, false)?;
        Ok((vfs, mount))
    }

    fn argv(&self, option: Option<&'static str>) -> Vec<String> {
        let mount = format!("{}:{}", self.host.display(), self.path);
        let git = (self.with_git && option.is_none()).then_some("--git");
        let words = ["apply", &mount].into_iter().chain(option).chain(git);
        (words.map(String::from).chain(self.chosen.clone())).collect()
    }

    /// Works on a plan, in a run or else with `run` 0 for reading.
    fn plan<T>(
        &self,
        journal: Journal,
        purpose: plan::Purpose,
        work: impl FnOnce(&mut Vfs, Plan) -> Fallible<T>,
    ) -> Result<T> {
        let (mut vfs, mount) = self.open(journal)?;
        let plan = Plan::new(&mut vfs, self, mount, purpose, journal.db);
        let value = plan.and_then(|plan| work(&mut vfs, plan));
        let value = value.map_err(|fault| fault.at(&self.path))?;
        vfs.flush().map(|()| value)
    }
}

impl Sandbox {
    /// The changes that [`Sandbox::apply`] would make, with paths relative to the mount.
    pub fn pending(&self, overlay: &Overlay) -> Result<Vec<Change>> {
        self.inspect(overlay, |_, _, plan| Ok(plan.list()))
    }

    /// Writes those changes as a patch for `git apply` in the host's directory.
    ///
    /// If `apply` would refuse, the patch is still written, against the files as the host has them
    /// now, and then the error is [`Error::HostChanged`], even if `out` has failed.
    pub fn pending_patch(&self, overlay: &Overlay, mut out: impl Write) -> Result<()> {
        self.inspect(overlay, |db, vfs, plan| {
            let vfs = RefCell::new(vfs);
            let read = |path: &str, version: &Version, offset, len| {
                let vfs = &mut vfs.borrow_mut();
                let bytes = match plan.is_of_host(version) {
                    true => vfs.read_host(path, offset, len),
                    false => {
                        (vfs.read(Node::Stored(version.ino), offset, len)).map(|data| data.to_vec())
                    }
                };
                bytes.map_err(|fault| fault.at(path))
            };
            let diff = Diff::new(Selection::default()).relative_to(shown(&plan.mount));
            let written =
                patch::write(Source::present(db, &read), &plan.changes(), &diff, &mut out);
            plan.require_no_conflict()?;
            Ok(written?)
        })
    }

    /// Writes pending changes to the host, as a run, and clears them from the store.
    ///
    /// If the host has changed any of their files since the sandbox first did, nothing is written, and
    /// the error is [`Error::HostChanged`]. Each file is replaced whole and no link is followed. After
    /// an interruption or any other error, apply again.
    pub fn apply(&self, overlay: &Overlay) -> Result<Settled> {
        self.settle(overlay, plan::Purpose::Apply, |journal, vfs, plan| {
            plan.warnings.iter().for_each(|warning| self.warn(warning));
            plan.require_no_conflict()?;
            writer::write(vfs, &overlay.host, plan)?;
            for path in plan.steps.keys() {
                journal.note_applied(shown(path))?;
            }
            vfs.forget_applied(&plan.cleared())
        })
    }

    /// Drops pending changes, those in `.git` too, as a run that can be undone.
    pub fn discard(&self, overlay: &Overlay) -> Result<Settled> {
        self.settle(overlay, plan::Purpose::Discard, |_, vfs, plan| {
            vfs.discard(&Vec::from_iter(plan.steps.keys().map(String::as_str)))
        })
    }

    fn inspect<T>(
        &self,
        overlay: &Overlay,
        work: impl FnOnce(&Db, &mut Vfs, &Plan) -> Fallible<T>,
    ) -> Result<T> {
        let store = self.read()?;
        overlay.plan(
            Journal::new(&store.db, 0),
            plan::Purpose::Apply,
            |vfs, plan| {
                plan.warnings.iter().for_each(|warning| self.warn(warning));
                work(&store.db, vfs, &plan)
            },
        )
    }

    fn settle(
        &self,
        overlay: &Overlay,
        purpose: plan::Purpose,
        work: impl FnOnce(Journal, &mut Vfs, &Plan) -> Fallible<()>,
    ) -> Result<Settled> {
        let reader = self.read()?;
        let idle = overlay.plan(Journal::new(&reader.db, 0), purpose, |_, plan| {
            Ok(plan.steps.is_empty().then_some(plan.warnings))
        })?;
        drop(reader);
        if let Some(warnings) = idle {
            warnings.iter().for_each(|warning| self.warn(warning));
            return Ok(Settled::default());
        }
        let argv = overlay.argv((purpose == plan::Purpose::Discard).then_some("--discard"));
        let argv: Vec<_> = argv.iter().map(String::as_str).collect();
        let (run, changes) = self.edit(&argv, |_, journal| {
            overlay.plan(journal, purpose, |vfs, plan| {
                work(journal, vfs, &plan).map(|()| plan.list())
            })
        })?;
        let run = Some(run);
        Ok(Settled { run, changes })
    }
}
