//! What makes two commands the same, for an idempotency key.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Command;
use crate::mount::Source;
use crate::store::Hash;

/// `input` is the hash of standard input, unless that is empty. Whatever has its default is left
/// out, so that an option of a later release changes no fingerprint that is in a store.
pub(super) fn fingerprint(command: &Command, input: Option<blake3::Hash>) -> Hash {
    let Command {
        name,
        wasm,
        arguments,
        variables,
        clear_env,
        cwd,
        root,
        no_fs,
        mounts,
        databases,
        read_only,
        hidden,
        dry_run,
        session,
        terminals,
        // A server may work them out anew for a retry.
        limits: _,
        idempotency_key: _,
        cancellation: _,
        stdin: _,
        sinks: _,
    } = command;
    let mut variables: Vec<_> = variables.iter().collect();
    variables.sort_by_key(|(name, _)| &name.0);
    let mounts = mounts.iter().map(|(path, mount)| {
        let directory = match &mount.source {
            Source::Host(directory) => Some(directory.to_string_lossy()),
            Source::Served(_) => None,
        };
        (path, mount.kind(), directory, mount.read_only)
    });
    let hex = |hash: blake3::Hash| hash.to_string();
    let options = json!({
        "name": name,
        "wasm": wasm.as_deref().map(blake3::hash).map(hex),
        "arguments": arguments,
        "variables": variables,
        "clear_env": clear_env,
        "cwd": cwd,
        "root": root,
        "no_fs": no_fs,
        "mounts": sorted(mounts),
        "databases": sorted(databases.iter().map(|(name, _)| name)),
        "read_only": sorted(read_only),
        "hidden": sorted(hidden),
        "dry_run": dry_run,
        "session": session,
        "input": input.map(hex),
        "terminals": terminals.contains(&true).then_some(terminals),
    });
    let defaults = [Value::Null, json!(false), json!([])];
    let given: BTreeMap<_, _> = (options.as_object().into_iter().flatten())
        .filter(|(_, value)| !defaults.contains(value))
        .collect();
    blake3::hash(crate::to_json(&given).as_bytes()).into()
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}
