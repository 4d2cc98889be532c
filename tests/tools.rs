//! Programs kept in the store with `tool`, and their compiled code.

use std::fs;

use crate::support::{Outcome, Store, guest, module};

fn add(store: &Store, name: &str, wasm: &str) {
    store.tapebox(&["tool", "add", name, wasm]).ok();
}

fn exiting_with(code: i32) -> String {
    module(&format!(
        r#"(module
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (memory (export "memory") 1)
            (func (export "_start") (call $exit (i32.const {code}))))"#
    ))
}

#[test]
fn an_added_tool_runs_by_name_wherever_the_store_goes() {
    let store = Store::new();
    fs::copy(guest("syscalls"), store.host("local.wasm")).unwrap();
    add(&store, "probe", "local.wasm");
    let copy = store.copy();
    drop(store);
    assert_eq!(copy.run(&["probe", "mkdir made"]).ok(), "ok\n");
    assert_eq!(copy.log()[1]["argv"][0], "probe");
    copy.assert_sound();
}

#[test]
fn the_list_is_of_the_added_tools_by_name() {
    let (store, wasm) = (Store::new(), exiting_with(7));
    add(&store, "second", &wasm);
    add(&store, "first", &wasm);
    assert_eq!(store.tapebox(&["tool", "list"]).ok(), "first\nsecond\n");
    let listed = store.tapebox(&["tool", "list", "--json"]).json_lines();
    let hash = blake3::hash(&fs::read(wasm).unwrap()).to_string();
    assert_eq!(listed[0]["hash"], hash);
}

#[test]
fn runs_replay_after_their_tool_is_replaced_or_removed() {
    let store = Store::new();
    for code in [7, 8] {
        add(&store, "mine", &exiting_with(code));
        store.run(&["mine"]).exits(code);
    }
    store.tapebox(&["tool", "remove", "mine"]).ok();
    store.run(&["mine"]).exits(127).says("mine");
    assert_eq!(store.tapebox(&["tool", "list"]).ok(), "");
    store.tapebox(&["replay", "--all"]).exits(0).says("2 runs");
    store.assert_sound();
}

#[test]
fn an_added_tool_hides_a_bundled_one_until_it_is_removed() {
    let store = Store::new();
    add(&store, "true", &exiting_with(7));
    store.run(&["true"]).exits(7);
    store.tapebox(&["tool", "remove", "true"]).ok();
    store.run(&["true"]).ok();
    let again = store.tapebox(&["tool", "remove", "true"]);
    again.exits(125).says("bundled");
    store.assert_sound();
}

#[test]
fn a_large_program_is_compiled_once_with_a_message() {
    let store = Store::new();
    let padding = "x".repeat(1 << 20);
    let wasm = module(&format!(
        r#"(module (data "{padding}") (func (export "_start")))"#
    ));
    let run = || {
        let mut command = store.command(&["run", &wasm]);
        Outcome::of(command.env("TAPEBOX_CACHE", store.host("cache")), b"")
    };
    assert_eq!(run().says("compiling").ok(), "");
    assert_eq!(run().exits(0).stderr, "");
}

#[test]
fn a_bad_name_or_file_is_refused() {
    let (store, wasm) = (Store::new(), exiting_with(7));
    store.host_file("script", "#!/bin/sh\n");
    store.assert_unchanged_by(|| {
        for name in ["", "..", "a/b", "a b", "a.wasm"] {
            let outcome = store.tapebox(&["tool", "add", name, &wasm]);
            outcome.exits(125).says("cannot name a tool");
        }
        let add = |file| store.tapebox(&["tool", "add", "mine", file]);
        add("script").exits(126).says("not a wasm");
        add("missing").exits(127).says("missing");
    });
}

#[test]
fn a_program_that_is_overwritten_within_a_run_is_read_again() {
    let store = Store::new();
    for code in [3, 4] {
        store
            .tapebox(&["put", &exiting_with(code), &format!("/{code}")])
            .ok();
    }
    let script = "touch -r /3 /4; cp -p /3 /p; /p; echo $?; /p; echo $?; cp -p /4 /p; /p; echo $?";
    assert_eq!(store.shell(script), "3\n3\n4\n");
    store.assert_sound();
}
