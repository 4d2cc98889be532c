//! The changes that `apply` does not write.

use std::collections::{BTreeMap, BTreeSet};

use super::Overlay;
use super::plan::{Plan, is_directory};
use crate::error::{OnHost, Result};
use crate::store::Db;
use crate::store::history::Body;
use crate::vfs::Pending;

const GIT_LEFT_OUT: &str =
    "left out the changes in .git, whose hooks run outside the sandbox; --git applies them";

impl Overlay {
    /// Whether a path of the host is git's own, and is not to be touched.
    pub(super) fn spares(&self, relative: &str) -> bool {
        !self.with_git && (relative.split('/')).any(|name| name.eq_ignore_ascii_case(".git"))
    }
}

impl Plan {
    /// What is left out stays pending, and so does the removal of a directory around it.
    pub(super) fn leave_out(
        &mut self,
        wanted: &mut BTreeSet<&str>,
        pending: &BTreeMap<String, Pending>,
        overlay: &Overlay,
        db: &Db,
    ) -> Result<()> {
        let host = overlay.host.canonicalize().on_host(&overlay.host)?;
        let (own_files, mut in_git, mut left) = (db.own_files(), false, Vec::new());
        for &path in wanted.iter() {
            let relative = self.relative(path);
            let body = pending[path].stored.as_ref().map(|stored| &stored.1.body);
            if overlay.spares(relative) {
                in_git = true;
            } else if own_files
                .iter()
                .any(|own| host.join(relative).starts_with(own))
            {
                (self.warnings).push(format!(
                    "left out {relative}, which is the store's own name"
                ));
            } else if let Some(Body::Special(_)) = body {
                (self.warnings).push(format!(
                    "left out {relative}, which is a device, pipe or socket"
                ));
            } else {
                continue;
            }
            left.push(path);
        }
        if in_git {
            self.warnings.push(GIT_LEFT_OUT.into());
        }
        for path in left {
            wanted.remove(path);
            for above in self
                .above(path)
                .filter(|above| !is_directory(pending.get(*above)))
            {
                wanted.remove(above);
            }
        }
        Ok(())
    }
}
