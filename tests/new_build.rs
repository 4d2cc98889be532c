//! `replay --tool`: a new build of a tool against an old tape.

use std::fs;

use tapebox::{Error, Replay, Verdict};

use crate::support::{Outcome, Store, module};

/// A program that writes `text` to standard output and then does `rest`.
fn printing(text: &str, rest: &str) -> String {
    let len = text.len();
    module(&format!(
        r#"(module
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (memory (export "memory") 1) (data (i32.const 16) {text:?})
            (func $descend (call $descend) (call $descend))
            (func (export "_start")
                (i32.store (i32.const 0) (i32.const 16)) (i32.store (i32.const 4) (i32.const {len}))
                (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
                {rest}))"#
    ))
}

/// A store with the tool `greet`, which is run 1, and builds of it beside the store.
fn with_greet() -> Store {
    let store = Store::new();
    for (file, text, rest) in [
        ("old/greet.wasm", "hello\n", ""),
        ("same.wasm", "hello\n", "nop"),
        ("new/greet.wasm", "hullo\n", ""),
        ("longer.wasm", "hello, world\n", ""),
    ] {
        store.host_file(file, fs::read(printing(text, rest)).unwrap());
    }
    store
        .tapebox(&["tool", "add", "greet", "old/greet.wasm"])
        .ok();
    store
}

fn replay(store: &Store, runs: &str, tool: &str) -> Outcome {
    store.tapebox(&["replay", runs, "--tool", tool])
}

#[track_caller]
fn assert_shows(outcome: &Outcome, old: &str, new: &str) {
    let line = |label| outcome.stderr.lines().find(|line| line.contains(label));
    outcome.exits(1).says("differs at call");
    for (label, text) in [("recorded: ", old), ("happened: ", new)] {
        assert!(
            line(label).is_some_and(|line| line.contains(text)),
            "{outcome}"
        );
    }
}

#[test]
fn replaces_the_first_process_whether_it_was_a_file_or_an_added_tool() {
    let store = with_greet();
    store.run(&["old/greet.wasm"]).ok();
    store.run(&["greet"]).ok();
    store.assert_unchanged_by(|| {
        for run in ["2", "3"] {
            assert_eq!(
                replay(&store, run, "same.wasm").says("new greet").ok(),
                "hello\n"
            );
            assert_shows(
                &replay(&store, run, "new/greet.wasm"),
                r#""hello\n""#,
                r#""hullo\n""#,
            );
            assert_shows(
                &replay(&store, run, "longer.wasm"),
                r#""hello\n""#,
                r#""hello, world\n""#,
            );
        }
    });
}

#[test]
fn shows_both_sides_of_what_a_scripts_tool_wrote_to_a_pipe_or_a_file() {
    let store = with_greet();
    store
        .tapebox(&["put", "old/greet.wasm", "/work/greet.wasm"])
        .ok();
    let scripts = [
        "greet | tr a-z A-Z",
        "greet > /file",
        "x=$(/work/greet.wasm)",
        "exec greet",
    ];
    for (run, script) in (3..).zip(scripts) {
        let (printed, run) = (store.shell(script), &format!("{run}"));
        assert_eq!(replay(&store, run, "greet=same.wasm").ok(), printed);
        assert_shows(
            &replay(&store, run, "new/greet.wasm"),
            r#""hello\n""#,
            r#""hullo\n""#,
        );
        assert_shows(
            &replay(&store, run, "greet=longer.wasm"),
            r#""hello\n""#,
            "hello, world",
        );
    }
}

#[test]
fn replaces_a_tool_that_was_a_scripts_interpreter() {
    let store = with_greet();
    store.shell("echo '#!/bin/greet' > /script; chmod +x /script; /script");
    assert_shows(&replay(&store, "2", "new/greet.wasm"), "hello", "hullo");
    replay(&store, "2", "script=same.wasm").exits(125);
}

#[test]
fn replaces_one_bundled_command_and_not_the_others_of_its_module() {
    let store = with_greet();
    store.shell("/bin/echo first; seq 1; /bin/echo last");
    let outcome = replay(&store, "2", "seq=same.wasm");
    assert_shows(&outcome, "sys.", "hello");
    assert_eq!(outcome.text(), "first\n");
}

#[test]
fn shows_the_line_that_changed_in_a_long_output() {
    let store = Store::new();
    let text = |word| format!("{}the {word} line\n", "an earlier line\n".repeat(100));
    store.run(&[&printing(&text("old"), "")]).ok();
    let outcome = replay(&store, "1", &printing(&text("new"), ""));
    assert_shows(
        &outcome,
        r#""the old line\n" from byte 1600"#,
        r#""the new line\n""#,
    );
}

#[test]
fn any_other_ending_is_a_difference() {
    let store = Store::new();
    store.run(&[&printing("a", "")]).ok();
    for (rest, happened) in [
        ("(call $exit (i32.const 3))", r#""code":3"#),
        ("unreachable", "unreachable"),
        ("(call $descend)", "stack_overflow"),
        ("(loop (br 0))", "--fuel"),
        ("(drop (memory.grow (i32.const 1000)))", "--memory"),
    ] {
        let limits = ["--fuel", "1e8", "--memory", "8M"];
        let new = printing("a", rest);
        let outcome = store.tapebox(&[&["replay", "1", "--tool", &new], &limits[..]].concat());
        assert_shows(&outcome, r#""code":0"#, happened);
    }
    let silent = module(r#"(module (func (export "_start")))"#);
    assert_shows(&replay(&store, "1", &silent), r#"writing "a""#, "sys.exit");
}

#[test]
fn a_stack_overflow_that_is_mended_is_a_difference() {
    let store = Store::new();
    let overflows = printing("a", "(call $descend)");
    store.run(&[&overflows]).exits(134);
    replay(&store, "1", &overflows).ok();
    assert_shows(
        &replay(&store, "1", &printing("a", "")),
        "stack_overflow",
        r#""code":0"#,
    );
}

#[test]
fn a_session_is_a_regression_test_of_the_runs_that_used_the_tool() {
    let store = with_greet();
    for script in ["echo none", "greet", "seq 2", "greet | wc -c"] {
        store.tapebox(&["sh", "--session", "s", "-c", script]).ok();
    }
    let session = |tool| store.tapebox(&["replay", "--session", "s", "--tool", tool]);
    let same = session("greet=same.wasm");
    assert_eq!(same.says("2 runs").says("skipped 2").ok(), "hello\n6\n");
    session("new/greet.wasm").exits(1).says("run 3 differs");
    replay(&store, "--all", "greet=same.wasm").ok();
}

#[test]
fn several_tools_are_replaced_at_once() {
    let store = with_greet();
    store
        .tapebox(&["tool", "add", "other", "old/greet.wasm"])
        .ok();
    store.shell("greet; other");
    let both =
        |other| store.tapebox(&["replay", "3", "--tool", "greet=same.wasm", "--tool", other]);
    both("other=same.wasm").says("greet and other").ok();
    assert_eq!(both("other=longer.wasm").exits(1).text(), "hello\n");
    both("greet=longer.wasm").exits(125).says("twice");
}

#[test]
fn refuses_a_tool_that_is_unclear_unused_or_not_runnable() {
    let store = with_greet();
    store.shell("greet | cat");
    store.shell("echo alone");
    store.host_file("text.wasm", "text");
    replay(&store, "2", "same.wasm")
        .exits(125)
        .says("bash, cat, greet")
        .says("NAME=");
    replay(&store, "3", "same.wasm").exits(125).says("NAME=");
    replay(&store, "2", "sort=same.wasm")
        .exits(125)
        .says("no selected run started sort");
    replay(&store, "3", "new/greet.wasm").exits(125);
    replay(&store, "1", "new/greet.wasm")
        .exits(125)
        .says("no wasm");
    replay(&store, "1..1", "new/greet.wasm")
        .exits(125)
        .says("nothing");
    replay(&store, "2", "greet=missing.wasm").exits(127);
    replay(&store, "2", "greet=text.wasm")
        .exits(126)
        .says("not a wasm");
}

#[test]
fn the_library_lists_a_runs_tools_and_replaces_only_those() {
    let store = with_greet();
    store.shell("greet | cat");
    let sandbox = store.sandbox();
    assert_eq!(sandbox.tools_of(2).unwrap(), ["bash", "cat", "greet"]);
    let with =
        |name, file| sandbox.replay(Replay::new(2).tool(name, fs::read(store.host(file)).unwrap()));
    assert!(matches!(
        with("greet", "same.wasm"),
        Ok(Verdict::Identical { .. })
    ));
    let Ok(Verdict::Different(difference)) = with("greet", "longer.wasm") else {
        panic!("a changed output is a difference");
    };
    assert!(difference.happened.contains("hello, world"));
    assert!(matches!(
        with("sort", "same.wasm"),
        Err(Error::Invalid { .. })
    ));
}

#[test]
fn runs_that_did_not_start_the_tool_are_held_against_the_chain() {
    let store = with_greet();
    store.shell("greet");
    store.shell("echo none");
    replay(&store, "--all", "greet=same.wasm").ok();
    store.execute(r#"UPDATE tape_runs SET argv = '["sh"]' WHERE id = 3"#);
    (replay(&store, "--all", "greet=same.wasm").exits(1)).says("run 3 differs");
}
