//! Giving a run its access rules.

use std::path::Path;

use crate::error::{Error, Result};
use crate::mount::{Mount, Source};
use crate::sandbox::{Command, Sandbox};
use crate::vfs::{Follow, Rule, Vfs};

impl Sandbox {
    /// A rule holds where nothing is, so a mistaken one would otherwise protect nothing in silence.
    pub(super) fn add_rules(&self, vfs: &mut Vfs, command: &Command) -> Result<()> {
        let read_only = (command.read_only.iter()).map(|path| (&**path, Rule::ReadOnly));
        let rules = read_only.chain(command.hidden.iter().map(|path| (&**path, Rule::Hidden)));
        for (path, _) in rules.clone() {
            let mut is_absent = || {
                let resolved = vfs.resolve_from_root(path, Follow::Never);
                !resolved.is_ok_and(|resolved| resolved.found.is_some())
            };
            if path.contains('*') && is_absent() {
                let reason = format!("access rules have no wildcards, and nothing is named {path}");
                return Err(Error::invalid(reason));
            }
            if let Some(meant) = (command.mounts.iter()).find_map(|mount| as_mounted(path, mount))
                && Path::new(&meant) != Path::new(path)
                && is_absent()
            {
                self.warn(&format!(
                    "the rule on {path} is for the sandbox, which calls that file {meant}"
                ));
            }
        }
        vfs.set_rules(rules)
    }
}

/// Where a mount shows a file, if `path` is one of its host's.
fn as_mounted(path: &str, (point, mount): &(String, Mount)) -> Option<String> {
    let Source::Host(host) = &mount.source else {
        return None;
    };
    let (file, host) = (
        Path::new(path).canonicalize().ok()?,
        host.canonicalize().ok()?,
    );
    let shown = Path::new(point).join(file.strip_prefix(host).ok()?);
    Some(shown.to_string_lossy().into_owned())
}
