//! Attaching a command's mounts to its run.

use crate::error::{Error, Result};
use crate::kernel::{Limit, Loader};
use crate::machine::Programs;
use crate::mount::{Mount, Site, Source};
use crate::sandbox::{Command, Sandbox};
use crate::store::Journal;
use crate::vfs::{Errno, Fallible, Vfs, is_within, mount_point, normal_path, require};

impl Sandbox {
    /// Adds the mounts, and changes the root, which may lie in one of them.
    pub(super) fn mount_and_enter<'db>(
        &'db self,
        vfs: &mut Vfs<'db>,
        command: &Command,
        journal: Journal<'db>,
        programs: &'db Programs,
    ) -> Result<()> {
        if command.no_fs && !command.mounts.is_empty() {
            return Err(Error::invalid("a run without files has no mounts"));
        }
        let attach = |vfs: &mut Vfs<'db>, path: String, mount: &Mount| match &mount.source {
            Source::Host(directory) => vfs.mount_host(&path, directory, mount.read_only),
            Source::Served(server) => {
                let read_only = command.makes_read_only(mount);
                let files = server.attach(Site {
                    path: path.clone(),
                    runtime: &self.runtime,
                    observer: &*self.observer,
                    account: programs.account.clone(),
                    alarm: programs.alarm.clone(),
                })?;
                vfs.mount(&path, files, read_only)
            }
        };
        let root = command.root.as_deref().map(normal_path).unwrap_or_default();
        let root = root.trim_end_matches('/');
        let mut inside_root = Vec::new();
        for (path, mount) in &command.mounts {
            match mount_point(path)? {
                path if is_within(&path, root) || (!path.is_empty() && is_within(root, &path)) => {
                    attach(vfs, path, mount)?;
                }
                path => inside_root.push((path, mount)),
            }
        }
        if let Some(root) = &command.root {
            vfs.change_root(root).map_err(|fault| fault.at(root))?;
        }
        for (path, mount) in inside_root {
            attach(vfs, format!("{}{path}", vfs.root().path), mount)?;
        }
        if !command.mounts.is_empty() {
            vfs.settle_overlays(command.dry_run)?;
            let start = journal.db.file_size()? - programs.bundled_bytes();
            vfs.limit_copies(Box::new(move |bytes| {
                allow(journal, programs, start, bytes)
            }));
        }
        Ok(())
    }
}

/// Holds a copy from the host to the run's limits on time and on the store's growth from `start`.
fn allow(journal: Journal, programs: &Programs, start: u64, bytes: u64) -> Fallible<()> {
    require(!programs.alarm.has_rung(), Errno::Interrupted)?;
    let grown = (journal.db.file_size()?).saturating_sub(start + programs.bundled_bytes());
    if grown.saturating_add(bytes) > programs.account.budget().store {
        programs.account.reach(Limit::Store);
        return Err(Errno::NoSpace.into());
    }
    Ok(())
}
