//! Code that is compiled ahead of time.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tapebox::{Command, Error, Runtime, Sandbox};

use super::{RUNTIME, in_memory};
use crate::support::{Outcome, Store, module, names_in};

const PROBE: &str = concat!("tapebox-", env!("CARGO_PKG_VERSION"), ".code");

/// With a program of the user's, whose path this returns beside that of its code.
fn precompile(store: &Store, options: &[&str]) -> (String, PathBuf) {
    let own = module(r#"(module (func (export "_start") nop nop))"#);
    let mut command = store.command(&[&["precompile", "code", &own], options].concat());
    Outcome::of(command.env("TAPEBOX_PRECOMPILED", "code"), b"").ok();
    let hash = blake3::hash(&fs::read(&own).unwrap());
    (own, store.host(format!("code/{hash}.code")))
}

/// The cache has the code for this processor, so this compiles next to nothing.
fn precompile_quickly(store: &Store) -> (String, PathBuf) {
    RUNTIME.load_tools().unwrap();
    precompile(store, &["--target", "native"])
}

/// With no home, and a cache that cannot be made, of which any compiling would complain.
fn deployed(store: &Store, arguments: &[&str]) -> Outcome {
    let mut command = store.command(arguments);
    command.env_clear().env("TAPEBOX_PRECOMPILED", "code");
    Outcome::of(command.env("TAPEBOX_CACHE", "/dev/null/cache"), b"")
}

#[test]
fn portable_code_starts_with_no_cache_and_replays_what_other_code_recorded() {
    let store = Store::new();
    let script = "seq 3 | awk '{ print int(sqrt($1) * 1000) }' | sort -r | grep -v 1000";
    store.tapebox(&["sh", "-c", script]).ok();
    let (own, _) = precompile(&store, &[]);
    let before = names_in(&store.host("code"));
    for (arguments, expected) in [
        (&["sh", "-c", script][..], "1732\n1414\n"),
        (&["run", &own], ""),
    ] {
        let outcome = deployed(&store, arguments);
        assert_eq!((&*outcome.ok(), &*outcome.stderr), (expected, ""));
    }
    deployed(&store, &["replay", "--all"]).ok();
    assert_eq!(names_in(&store.host("code")), before);
    store.assert_sound();
}

#[test]
fn a_runtime_compiles_none_of_it() {
    let store = Store::new();
    let (own, _) = precompile_quickly(&store);
    let runtime = Runtime::precompiled(store.host("code")).unwrap();
    let events = Arc::new(Mutex::new(Vec::new()));
    let sent = events.clone();
    let sandbox = (Sandbox::in_memory(&runtime).unwrap())
        .on_event(move |event| sent.lock().unwrap().push(format!("{event:?}")));
    let output = sandbox.run(Command::script("echo hi | sed s/h/H/"));
    assert_eq!(output.unwrap().stdout, b"Hi\n");
    let output = sandbox.run(Command::wasm("own", fs::read(own).unwrap()));
    assert_eq!(output.unwrap().exit_code, 0);
    assert_eq!(*events.lock().unwrap(), [""; 0]);
}

#[test]
fn code_that_is_damaged_stale_or_open_to_others_is_refused() {
    let store = Store::new();
    let (own, code) = precompile_quickly(&store);
    let refused = |words| {
        deployed(&store, &["run", &own]).exits(125).says(words);
    };
    for (path, open, safe) in [(&code, 0o664, 0o444), (&store.host("code"), 0o777, 0o755)] {
        fs::set_permissions(path, Permissions::from_mode(open)).unwrap();
        refused("others can write to");
        fs::set_permissions(path, Permissions::from_mode(safe)).unwrap();
    }
    deployed(&store, &["run", &own]).ok();

    let probe = store.host("code").join(PROBE);
    fs::remove_file(&code).unwrap();
    fs::copy(&probe, &code).unwrap();
    refused("is damaged");

    fs::rename(&probe, store.host("code/tapebox-0.0.1.code")).unwrap();
    refused("write it again with `tapebox precompile`");
    let outcome = Runtime::precompiled(store.host("code"));
    assert!(matches!(outcome, Err(Error::Precompiled { .. })));

    store.host_file("code/notes.code", "the user's own");
    precompile_quickly(&store);
    deployed(&store, &["run", &own]).ok();
    assert!(store.host("code/notes.code").exists());
    assert!(!store.host("code/tapebox-0.0.1.code").exists());

    let tools = in_memory().tools().unwrap();
    fs::remove_file(store.host(format!("code/{}.code", tools[0].hash))).unwrap();
    refused("it is incomplete");
}

#[test]
fn a_bad_target_or_tool_writes_nothing() {
    let store = Store::new();
    store.host_file("notes.wasm", "text");
    store.assert_unchanged_by(|| {
        let outcome = store.tapebox(&["precompile", "code", "--target", "pdp11"]);
        outcome
            .exits(125)
            .says("cannot compile for the target pdp11");
        let outcome = store.tapebox(&["precompile", "code", "notes.wasm"]);
        outcome.exits(126).says("it is not a wasm binary");
        deployed(&store, &["run", "true"]).exits(125).says("code");
    });
}
