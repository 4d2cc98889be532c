//! Memory that guests make the host hold.

use super::{assert_stopped, program};
use crate::support::{Store, module};

const PROCESS: &str = "tapebox:sys/process@0.1.0";

#[track_caller]
fn assert_counts(store: &Store, wasm: &str) {
    store.run(&["--memory", "256M", wasm]).ok();
    assert_stopped(
        store,
        &store.run(&["--memory", "1M", wasm]),
        "--memory",
        "memory_limit",
    );
}

/// A program that does `body` so many times, with calls to write, to open and to list.
fn repeating(times: u32, declarations: &str, body: &str) -> String {
    let wasi = "wasi_snapshot_preview1";
    let imports = format!(
        r#"(import "{wasi}" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
           (import "{wasi}" "fd_readdir" (func $list (param i32 i32 i32 i64 i32) (result i32)))
           (import "{wasi}" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
           (import "{wasi}" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
           (import "{PROCESS}" "pipe" (func $pipe (param i32)))
           (import "{PROCESS}" "fork" (func $fork (param i32 i32 i32 i32)))
           {declarations}"#
    );
    let next = "(local.tee $i (i32.add (local.get $i) (i32.const 1)))";
    program(
        &imports,
        &format!("(local $i i32) (loop {body} (br_if 0 (i32.lt_u {next} (i32.const {times}))))"),
    )
}

#[test]
fn unread_bytes_in_pipes_count() {
    let memory = r#"(memory (export "memory") 1) (data (i32.const 16) "\00\00\00\00\00\00\01\00")"#;
    let fill = "(call $pipe (i32.const 0))
        (drop (call $write (i32.load (i32.const 8)) (i32.const 16) (i32.const 1) (i32.const 24)))";
    assert_counts(&Store::new(), &repeating(400, memory, fill));
}

#[test]
fn listings_of_open_directories_count() {
    let store = Store::new();
    store
        .sh(&[], "for i in {1..100}; do : > /$(printf %0250d $i); done")
        .ok();
    let memory = r#"(memory (export "memory") 1) (data (i32.const 8) ".")"#;
    let list = "(drop (call $open (i32.const 3) (i32.const 0) (i32.const 8) (i32.const 1)
                    (i32.const 2) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 0)))
        (drop (call $list (i32.load (i32.const 0)) (i32.const 64) (i32.const 8) (i64.const 0) (i32.const 4)))";
    assert_counts(&store, &repeating(700, memory, list));
}

#[test]
fn deep_stacks_count() {
    // Each child goes megabytes deep, comes back, and sleeps for 0.2 seconds.
    let child = r#"(memory (export "memory") 1) (global (export "__stack_pointer") (mut i32) (i32.const 0))
        (data (i32.const 280) "\00\c2\eb\0b")
        (func $descend (param $left i32)
            (if (local.get $left) (then (call $descend (i32.sub (local.get $left) (i32.const 1))))))
        (func (export "resume") (param i32) (result i32)
            (call $descend (i32.const 100000))
            (call $poll (i32.const 256) (i32.const 512) (i32.const 1) (i32.const 600)))"#;
    let fork = "(call $fork (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))";
    let store = Store::new();
    let deep = repeating(12, child, fork);
    let shallow = repeating(12, &child.replace("100000", "1"), fork);
    store.run(&["--memory", "2M", &shallow]).ok();
    assert_stopped(
        &store,
        &store.run(&["--memory", "2M", &deep]),
        "--memory",
        "memory_limit",
    );
}

#[test]
fn arguments_of_live_processes_count() {
    let store = Store::new();
    let spin = program("", "(loop (br 0))");
    store.tapebox(&["tool", "add", "spin", &spin]).ok();
    // The program never asks for its variables, so only the host has them.
    let spawner = module(&format!(
        r#"(module
            (import "{PROCESS}" "spawn" (func $spawn (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)))
            (memory (export "memory") 17) (data (i32.const 0) "/bin/spin")
            (data (i32.const 16) "\00\00\01\00\00\00\10\00")
            (func (export "_start")
                (memory.fill (i32.const 65536) (i32.const 65) (i32.const 1048576))
                (loop
                    (call $spawn (i32.const 0) (i32.const 9) (i32.const 0) (i32.const 0) (i32.const 16)
                        (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 0) (i32.const 32))
                    (br 0))))"#
    ));
    let outcome = store.run(&["--memory", "2M", "--max-processes", "30", &spawner]);
    assert_stopped(&store, &outcome, "--memory", "memory_limit");
}

#[test]
fn a_process_has_only_so_many_memories() {
    let store = Store::new();
    let with = |count| program(&"(memory 0)".repeat(count), "");
    store.run(&[&with(16)]).ok();
    store.run(&[&with(17)]).exits(134).says("memory count");
    store.assert_sound();
}

#[test]
fn a_replay_bounds_what_a_false_tape_leaves_in_pipes() {
    let memory = r#"(memory (export "memory") 1) (data (i32.const 16) "\00\00\00\00\00\00\01\00")"#;
    let write = "(drop (call $write (i32.const 1) (i32.const 16) (i32.const 1) (i32.const 24)))";
    let store = Store::new();
    store
        .tapebox(&["tool", "add", "writer", &repeating(400, memory, write)])
        .ok();
    store.sh(&[], "writer > /dev/null").ok();
    let replay = || store.tapebox(&["replay", "--memory", "8M", "2"]);
    replay().ok();
    store.execute(
        r#"UPDATE tool_calls SET parameters = replace(parameters, '"path":"/dev/null"', '"pipe":1')
           WHERE name = 'sys.write'"#,
    );
    replay().exits(125).says("--memory");
}

#[test]
fn a_replay_has_its_own_limits_on_processes_and_fuel() {
    let store = Store::new();
    store.sh(&[], "echo a | cat | cat").ok();
    for (option, value) in [("--max-processes", "2"), ("--fuel", "1000")] {
        store
            .tapebox(&["replay", option, value, "1"])
            .exits(125)
            .says(option);
    }
    store
        .tapebox(&["replay", "--max-calls", "9", "1"])
        .exits(125)
        .says("--max-calls");
}
