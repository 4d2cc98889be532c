//! The files as a command is to see them.

mod mounts;

use std::borrow::Cow;

use crate::error::Result;
use crate::machine::Programs;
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
        Ok(vfs)
    }
}
