//! The files as a command is to see them.

mod mounts;
mod rules;

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::error::Result;
use crate::machine::Programs;
use crate::mount::{Mount, Source};
use crate::runtime::Bundled;
use crate::sandbox::{Command, Sandbox};
use crate::store::{Journal, Tree};
use crate::vfs::{Builtins, Vfs};

impl Sandbox {
    pub(super) fn view<'db>(
        &'db self,
        command: &Command,
        tree: Tree<'db>,
        journal: Journal<'db>,
        programs: &'db Programs,
    ) -> Result<Vfs<'db>> {
        let mut vfs = Vfs::new(tree);
        self.mount_and_enter(&mut vfs, command, journal, programs)?;
        if command.root.is_none() || command.is_shell() {
            let added = journal
                .db
                .tools()?
                .into_iter()
                .map(|(name, hash)| (Cow::Owned(name), hash));
            let bundled = Bundled::commands().map(|(name, hash)| (Cow::Borrowed(name), hash));
            vfs.add_builtins(Builtins::new(added.chain(bundled)));
        }
        self.add_rules(&mut vfs, command)?;
        Ok(vfs)
    }
}

impl Command {
    /// The limits, mounts and rules, as the row that ends a run has them. Where a mount comes from
    /// may be secret, and is left out.
    pub(super) fn options_for_row(&self) -> Map<String, Value> {
        let mount = |(path, mount): &(String, Mount)| {
            let mut shown = json!({"path": path, "kind": mount.kind()});
            if self.makes_read_only(mount) {
                shown["read_only"] = true.into();
            }
            shown
        };
        let text = |text: &String| Value::from(text.as_str());
        let lists: [(_, Vec<_>); _] = [
            ("mounts", self.mounts.iter().map(mount).collect()),
            (
                "databases",
                self.databases.iter().map(|(name, _)| text(name)).collect(),
            ),
            ("read_only", self.read_only.iter().map(text).collect()),
            ("hide", self.hidden.iter().map(text).collect()),
        ];
        let given = lists.into_iter().filter(|(_, list)| !list.is_empty());
        let mut options = self.limits.for_row();
        options.extend(given.map(|(name, list)| (name.to_owned(), list.into())));
        options
    }

    fn makes_read_only(&self, mount: &Mount) -> bool {
        match mount.source {
            Source::Host(_) => mount.read_only,
            Source::Served(_) => self.dry_run || !mount.writes_through(),
        }
    }
}
