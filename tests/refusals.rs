//! What tapebox cannot use gets a message that names the cause, and nothing is changed.

use std::fs;

use crate::support::{Live, Store, guest, module, names_in, noise};

const READING: &[&[&str]] = &[
    &["log"],
    &["trace", "1"],
    &["replay", "1"],
    &["replay", "--all"],
    &["get", "/", "copy"],
    &["kv", "get", "key"],
    &["kv", "list"],
    &["sql", "SELECT 1"],
    &["check"],
];
const WRITING: &[&[&str]] = &[
    &["run", "true"],
    &["put", "source", "/file"],
    &["kv", "set", "key", "1"],
];

#[track_caller]
fn assert_refused(store: &Store, command: &[&str], code: i32, cause: &str) {
    println!("{command:?}");
    store.assert_unchanged_by(|| {
        assert_eq!(store.tapebox(command).exits(code).says(cause).text(), "");
    });
}

#[track_caller]
fn assert_all_refused(store: &Store, cause: &str) {
    store.host_file("source", "");
    for command in READING.iter().chain(WRITING) {
        assert_refused(store, command, 125, cause);
    }
}

/// Both before there is a store, and after.
#[track_caller]
fn assert_not_runnable(wasm: impl AsRef<[u8]>, cause: &str) {
    let store = Store::new();
    store.host_file("tool.wasm", wasm);
    for _ in 0..2 {
        assert_refused(&store, &["run", "tool.wasm"], 126, cause);
        assert_refused(&store, &["tool", "add", "name", "tool.wasm"], 126, cause);
        store.write("/file", "");
    }
}

fn wasm(text: &str) -> Vec<u8> {
    fs::read(module(text)).unwrap()
}

#[test]
fn a_file_that_is_not_wasm() {
    assert_not_runnable("", "not a wasm");
    assert_not_runnable("(module)", "not a wasm");
    assert_not_runnable("\x7fELF\x02\x01\x01", "native program");
    let whole = fs::read(guest("syscalls")).unwrap();
    assert_not_runnable(&whole[..whole.len() / 2], "not valid wasm");
}

#[test]
fn wasm_that_is_not_a_command() {
    assert_not_runnable(wasm("(module)"), "_start");
    let takes_a_parameter = r#"(module (func (export "_start") (param i32)))"#;
    assert_not_runnable(wasm(takes_a_parameter), "_start");
    assert_not_runnable(wasm("(component)"), "wasi:cli/run");
}

#[test]
fn a_missing_import() {
    for (import, name) in [
        (r#""env" "conjure" (func)"#, "env::conjure"),
        (r#""env" "memory" (memory 1)"#, "env::memory"),
        (r#""wasi_snapshot_preview1" "fd_close" (func)"#, "fd_close"),
    ] {
        let text = format!(r#"(module (import {import}) (func (export "_start")))"#);
        assert_not_runnable(wasm(&text), name);
    }
}

#[test]
fn wasm_with_threads_which_could_not_be_replayed() {
    let shares_memory = r#"(module (memory 1 1 shared) (func (export "_start")))"#;
    assert_not_runnable(wasm(shares_memory), "threads");
}

#[test]
fn a_tool_that_does_not_exist() {
    let store = Store::new();
    for _ in 0..2 {
        assert_refused(&store, &["run", "unheard-of"], 127, "unheard-of");
        assert_refused(&store, &["run", "missing.wasm"], 127, "missing.wasm");
        store.write("/file", "");
    }
}

#[test]
fn a_command_that_only_reads_creates_no_store() {
    let store = Store::new();
    for command in READING {
        assert_refused(&store, command, 125, "no store at agent.db");
    }
    assert_eq!(store.tapebox(&["tool", "list"]).ok(), "");
    assert_eq!(names_in(&store.host("")), [""; 0]);
}

#[test]
fn a_first_run_that_cannot_start_creates_no_store() {
    let run = ["run", "--cwd", "/missing", "true"];
    assert_refused(&Store::new(), &run, 125, "/missing");
}

#[test]
fn a_file_that_is_not_sqlite() {
    for contents in [b"x".to_vec(), b"my notes\n".to_vec(), noise(1, 20_000)] {
        let store = Store::new();
        fs::write(store.path(), contents).unwrap();
        assert_all_refused(&store, "agent.db is not an AgentFS store");
    }
}

#[test]
fn a_database_of_another_program() {
    let store = Store::new();
    store.execute("CREATE TABLE accounts (name)");
    assert_all_refused(&store, "agent.db is not an AgentFS store");
}

#[test]
fn a_directory_in_place_of_the_store() {
    let store = Store::new();
    fs::create_dir(store.path()).unwrap();
    assert_all_refused(&store, "directory");
}

#[test]
fn a_store_in_a_directory_that_does_not_exist() {
    let command = ["--db", "missing/agent.db", "run", "true"];
    assert_refused(&Store::new(), &command, 125, "missing/agent.db");
}

#[test]
fn a_newer_format() {
    let store = Store::new();
    store.run(&["true"]).ok();
    store.execute("UPDATE tape_config SET value = '99' WHERE key = 'format'");
    assert_all_refused(&store, "format 99, which is newer");
}

#[test]
fn a_store_that_another_writer_holds() {
    let store = Store::new();
    store.host_file("source", "");
    let mut holder = Live::start(&mut store.command(&["run", "cat"]));
    holder.send("started\n");
    holder.expect("started");
    for command in WRITING {
        let impatient = [&["--wait", "0"], *command].concat();
        assert_refused(&store, &impatient, 125, "locked: another tapebox");
    }
    holder.finish().ok();
    assert_eq!(store.log().len(), 1);
}

#[test]
fn a_mistake_on_the_command_line() {
    let store = Store::new();
    assert_refused(&store, &["unheard-of"], 125, "unheard-of");
    assert_refused(&store, &["run"], 125, "TOOL");
    assert_refused(
        &store,
        &["run", "--unheard-of", "true"],
        125,
        "--unheard-of",
    );
    assert_refused(&store, &["replay", "latest"], 125, "latest");
}
