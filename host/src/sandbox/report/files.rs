//! The files and keys that a run's calls read and wrote.

use std::collections::BTreeMap;

use serde::Serialize;

use super::budget::{Budget, Share};
use super::call::Call;
use super::text::cost;
use crate::error::Result;
use crate::sandbox::history::Setting;

/// What an entry takes in JSON without its name, and with two or three verbs.
const ENTRY_BYTES: usize = 56;

#[derive(Default, Serialize)]
struct Use {
    did: Vec<&'static str>,
    #[serde(skip_serializing_if = "crate::is_default")]
    bytes: u64,
}

#[derive(Default, Serialize)]
pub(super) struct Uses {
    #[serde(serialize_with = "as_pairs")]
    paths: BTreeMap<String, Use>,
    #[serde(serialize_with = "as_pairs")]
    keys: BTreeMap<String, Use>,
    /// Calls on paths and keys that there was no room for.
    pub left_out: u64,
}

#[derive(Default, Serialize)]
pub(super) struct Files {
    pub read: Uses,
    pub written: Uses,
}

impl Files {
    pub fn note(&mut self, call: &Call, setting: &Setting, budget: &mut Budget) -> Result<()> {
        let parameters = &call.parameters;
        if call.error.is_some() {
            return Ok(());
        }
        let path = (parameters.path.as_deref()).filter(|path| !setting.is_device(path));
        let to = parameters.to.as_deref();
        let key = Some(parameters.key.as_deref().unwrap_or_default());
        let mut read = |name, did| self.read.add(call, name, did, &mut budget.read);
        let mut wrote = |name, did| self.written.add(call, name, did, &mut budget.written);
        match call.name {
            "read" => read(path, "read"),
            "readdir" => read(path, "listed"),
            "readlink" => read(path, "read the link"),
            "spawn" | "exec" if !path.is_some_and(|path| is_tool(setting.inside(path))) => {
                read(path, "ran")
            }
            "kv_get" => read(key, "got"),
            "kv_list" => read(key, "listed by prefix"),

            "write" => wrote(path, "wrote"),
            "open" if parameters.flags.contains(['c', 't']) => wrote(path, "opened"),
            "truncate" | "allocate" => wrote(path, "resized"),
            "mkdir" | "mkfifo" | "symlink" => wrote(path, "made"),
            "rmdir" | "unlink" => wrote(path, "removed"),
            "rename" => wrote(path, "moved away").and_then(|()| wrote(to, "moved here")),
            "link" => wrote(to, "linked"),
            "chmod" => wrote(path, "set mode"),
            "utimes" => wrote(path, "set times"),
            "kv_set" => wrote(key, "set"),
            "kv_delete" => wrote(key, "deleted"),
            _ => Ok(()),
        }
    }
}

impl Uses {
    fn add(
        &mut self,
        call: &Call,
        name: Option<&str>,
        did: &'static str,
        share: &mut Share,
    ) -> Result<()> {
        let Some(name) = name else { return Ok(()) };
        let uses = match call.name.starts_with("kv_") {
            true => &mut self.keys,
            false => &mut self.paths,
        };
        let entry = match uses.get_mut(name) {
            Some(entry) => entry,
            None if share.take(ENTRY_BYTES + cost(name)) => uses.entry(name.into()).or_default(),
            None => {
                self.left_out += 1;
                return Ok(());
            }
        };
        if !entry.did.contains(&did) {
            entry.did.push(did);
        }
        entry.bytes = entry.bytes.saturating_add(call.bytes()?);
        Ok(())
    }
}

/// The process tree already shows these.
fn is_tool(path: &str) -> bool {
    path.starts_with("/bin/") || path.starts_with("/usr/bin/")
}

/// An object would lose the order of names that are numbers.
fn as_pairs<S: serde::Serializer>(uses: &BTreeMap<String, Use>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(uses)
}
