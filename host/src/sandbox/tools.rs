//! Programs kept in the store under a name.

use super::Sandbox;
use crate::error::{Error, Result};
use crate::kernel::Alarm;
use crate::machine::Limits;
use crate::runtime::Bundled;
use crate::vfs::check_name;

/// A command that a sandbox can run by name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tool {
    /// Its name, in `/bin` too.
    pub name: String,
    /// The BLAKE3 hash of its wasm, in hexadecimal.
    pub hash: String,
    /// Whether it comes with tapebox rather than from the store.
    pub bundled: bool,
}

impl Sandbox {
    /// Keeps a program in the store, as a run of its own, and returns the run's id. It replaces an
    /// added tool of that name, and hides a bundled one.
    pub fn add_tool(&self, name: &str, wasm: &[u8]) -> Result<u64> {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.+".contains(c);
        if check_name(name).is_err()
            || !name.chars().all(is_plain)
            || name.starts_with('-')
            || name.ends_with(".wasm")
        {
            return Err(Error::invalid(format!(
                "{name:?} cannot name a tool: use letters, digits and -_.+, with no - first and no .wasm last"
            )));
        }
        let hash = blake3::hash(wasm).into();
        let budget = Limits::default().for_run()?;
        self.compile_given(name, &hash, wasm, &budget, &Alarm::default())?;
        let add = self.edit(&["tool", "add", name], |store, journal| {
            store.db.save_payload(wasm)?;
            journal.set_tool(name, Some(&hash))
        });
        add.map(|(run, _)| run)
    }

    /// Removes an added tool, as a run of its own, and returns the run's id. Runs that used the
    /// tool still replay.
    pub fn remove_tool(&self, name: &str) -> Result<u64> {
        if self.read()?.db.tool(name)?.is_none() {
            return Err(match Bundled::serving(name) {
                Some(_) => Error::invalid(format!(
                    "{name} is bundled with tapebox, and cannot be removed"
                )),
                None => Error::ToolNotFound {
                    name: name.to_owned(),
                },
            });
        }
        self.edit(&["tool", "remove", name], |_, journal| {
            journal.set_tool(name, None)
        })
        .map(|(run, _)| run)
    }

    /// The added and bundled tools, by name. It needs no store.
    pub fn tools(&self) -> Result<Vec<Tool>> {
        let added = match self.read() {
            Err(Error::NoStore { .. }) => Vec::new(),
            store => store?.db.tools()?,
        };
        let tool = |name, hash, bundled| Tool {
            name,
            hash: hex::encode(hash),
            bundled,
        };
        let mut tools: Vec<_> = (added
            .into_iter()
            .map(|(name, hash)| tool(name, hash, false)))
        .chain(Bundled::commands().map(|(name, hash)| tool(name.to_owned(), hash, true)))
        .collect();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|later, earlier| later.name == earlier.name);
        Ok(tools)
    }
}
