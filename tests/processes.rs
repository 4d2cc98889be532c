//! Processes, pipes and the built-in files, driven through the shell.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::{Outcome, Store, module};

impl Store {
    fn count(&self, condition: &str) -> u64 {
        self.value(&format!(
            "SELECT count(*) FROM tool_calls WHERE {condition}"
        ))
    }
}

#[test]
fn each_stage_is_a_process_on_the_tape_and_pipes_leave_no_payload() {
    let store = Store::new();
    assert_eq!(
        store.sh(&[], "seq 300000 | tr 1 x | wc -l").ok(),
        "300000\n"
    );
    let spawned = "SELECT parameters ->> '$.argv[0]' FROM tool_calls
                   WHERE name IN ('sys.spawn', 'sys.exec') AND error IS NULL ORDER BY 1";
    assert_eq!(store.column::<String>(spawned), ["seq", "tr", "wc"]);
    let ended = "SELECT parameters ->> 'pid' FROM tool_calls WHERE name = 'sys.exit' ORDER BY 1";
    assert_eq!(store.column::<u32>(ended), [1, 2, 3, 4]);
    assert_eq!(
        store.count("parameters ->> 'pipe' NOT NULL AND result ->> 'data' NOT NULL"),
        0
    );
    assert_eq!(store.tapebox(&["replay", "1"]).ok(), "300000\n");
}

#[test]
fn a_stream_larger_than_the_memory_limit_passes_through() {
    let store = Store::new();
    let counted = store
        .sh(&["--memory", "32M"], "head -c 100M /dev/zero | cat | wc -c")
        .ok();
    assert_eq!(counted, "104857600\n");
    store.assert_sound();
}

#[test]
fn a_writer_without_a_reader_ends_with_141_unless_it_ignores_that() {
    let store = Store::new();
    assert_eq!(
        store.sh(&[], "yes | head -1; echo ${PIPESTATUS[*]}").ok(),
        "y\n141 0\n"
    );
    let ignoring = store.sh(
        &[],
        "trap '' PIPE; cat /dev/zero | :; echo ${PIPESTATUS[*]}",
    );
    assert_eq!(ignoring.says("Broken pipe").ok(), "1 0\n");
    store.assert_sound();
}

#[test]
fn read_costs_a_row_a_line_and_leaves_the_rest() {
    let store = Store::new();
    let script =
        "seq 1000 | { for ((i = 0; i < 998; i++)); do read -r line; done; echo $line; cat; }";
    assert_eq!(store.sh(&[], script).ok(), "998\n999\n1000\n");
    assert_eq!(
        store.count("name = 'sys.read' AND parameters ->> 'until' = 10"),
        998
    );
    store.assert_sound();
}

#[test]
fn a_deadlock_ends_the_run_with_a_message() {
    let store = Store::new();
    store
        .sh(&[], "coproc cat; echo before; read -u ${COPROC[0]}")
        .exits(137)
        .says("deadlock");
    assert_eq!(store.tapebox(&["replay", "1"]).ok(), "before\n");
}

#[test]
fn a_spinning_process_starves_nobody_and_the_limits_cover_all() {
    let store = Store::new();
    assert_eq!(
        store
            .sh(
                &[],
                "while :; do :; done & sleep 0.01; kill $!; wait $!; echo $?"
            )
            .ok(),
        "143\n"
    );
    store
        .sh(
            &["--timeout", "0.2"],
            "while :; do :; done & sleep 3600 | cat",
        )
        .exits(124);
    store
        .sh(
            &["--memory", "20M"],
            "for i in {1..50}; do sleep 3600 & done; wait",
        )
        .exits(137)
        .says("--memory");
    store.assert_sound();
}

#[test]
fn the_run_waits_for_what_holds_its_output_and_ends_the_rest() {
    let store = Store::new();
    assert_eq!(
        store
            .sh(&[], "{ sleep 0.05; echo late; } & echo early")
            .ok(),
        "early\nlate\n"
    );
    store
        .sh(&[], "sleep 3600 &> /dev/null & exit 3")
        .exits(3)
        .says("ended 1 in the background");
    store.assert_sound();
}

#[test]
fn scripts_added_tools_and_wasm_files_run_like_any_command() {
    let store = Store::new();
    let wasm = module(
        r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
                   (func (export "_start") (call $exit (i32.const 9))))"#,
    );
    store.tapebox(&["tool", "add", "nine", &wasm]).ok();
    store.tapebox(&["put", &wasm, "/work/nine.wasm"]).ok();
    store
        .tapebox(&[
            "put",
            &module(r#"(module (import "env" "absent" (func)))"#),
            "/work/needy.wasm",
        ])
        .ok();
    let script = "nine; echo $?; command -v nine; ./nine.wasm; echo $?; ./needy.wasm; echo $?
        printf '#!/usr/bin/awk -f\\nBEGIN { print ARGV[1] }' > /usr/local/bin/first; first a; echo $?
        chmod +x /usr/local/bin/first; first b; cp /bin/echo copy; ./copy c";
    let outcome = store.sh(&["--cwd", "/work"], script);
    assert_eq!(
        outcome.says("env::absent").ok(),
        "9\n/usr/bin/nine\n9\n126\n126\nb\nc\n"
    );
    store.tapebox(&["tool", "remove", "nine"]).ok();
    store.run(&["rm", "-r", "/work"]).ok();
    store.assert_sound();
}

#[test]
fn a_built_in_directory_enters_the_store_only_when_it_is_written() {
    let store = Store::new();
    assert_eq!(
        store
            .sh(
                &[],
                "echo /* > /dev/null; echo /*; rmdir /tmp || echo x > /dev/typo || rm /bin/ls"
            )
            .exits(1)
            .text(),
        "/bin /dev /root /tmp /usr\n"
    );
    assert_eq!(store.value::<u64>("SELECT count(*) FROM fs_dentry"), 0);
    assert_eq!(
        store.sh(&[], "echo kept > /tmp/note; stat -c %a /tmp").ok(),
        "1777\n"
    );
    assert_eq!(store.read("/tmp/note"), b"kept\n");
    store.assert_sound();
}

#[test]
fn under_a_root_only_the_shell_gets_built_in_files_and_nobody_gets_keys() {
    let store = Store::new();
    store.write("/jail/file", "");
    assert_eq!(store.run(&["--root", "/jail", "ls", "/"]).ok(), "file\n");
    assert_eq!(
        store
            .sh(&["--root", "/jail"], "ls /.. | xargs; : > /tmp/x")
            .ok(),
        "bin dev file root tmp usr\n"
    );
    assert_eq!(store.read("/jail/tmp/x"), b"");
    store
        .sh(&["--root", "/jail"], "kv set a 1")
        .says("Permission denied");
    assert_eq!(store.tapebox(&["kv", "list"]).ok(), "");
}

#[test]
fn a_session_carries_its_directory_variables_and_functions() {
    let store = Store::new();
    let in_session =
        |options: &[&str], script| store.sh(&[&["--session", "s"], options].concat(), script);
    in_session(
        &[],
        "mkdir /d; cd /d; x=1; export Y=2; declare -A m=([k]=v); f() { echo f$1; }",
    )
    .ok();
    assert_eq!(
        in_session(&[], "echo $PWD $x ${m[k]}; printenv Y; f 3").ok(),
        "/d 1 v\n2\nf3\n"
    );
    assert_eq!(
        in_session(
            &["--cwd", "/", "--env", "Y=9"],
            "echo $PWD $Y; cd /d; rmdir /d"
        )
        .ok(),
        "/ 9\n"
    );
    assert_eq!(in_session(&[], "echo $PWD $x").says("/d").ok(), "/ 1\n");
    assert_eq!(
        store.sh(&["--session", "other"], "echo $PWD $x").ok(),
        "/\n"
    );
    store.assert_sound();
}

#[test]
fn a_script_comes_from_the_host_the_store_or_standard_input() {
    let store = Store::new();
    store.host_file("outside.sh", "echo host $0 $1");
    store.write("/inside.sh", "echo store $0 $1");
    assert_eq!(
        store.tapebox(&["sh", "outside.sh", "-a"]).ok(),
        "host outside.sh -a\n"
    );
    assert_eq!(
        store.tapebox(&["sh", "inside.sh", "b"]).ok(),
        "store inside.sh b\n"
    );
    assert_eq!(
        store
            .tapebox_with_input(&["sh"], b"read x\ndata\necho $x\n")
            .ok(),
        "data\n"
    );
    store
        .tapebox(&["sh", "nowhere.sh"])
        .exits(127)
        .says("nowhere.sh");
    store.assert_sound();
}

#[test]
fn a_pipeline_answers_each_line_before_the_next_arrives() {
    let store = Store::new();
    let mut command = store.command(&[
        "sh",
        "-c",
        "cat | sed 's/a/b/' | while read -r x; do echo \"<$x>\"; done",
    ]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for (question, answer) in [("a1\n", "<b1>"), ("a2\n", "<b2>")] {
        child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(question.as_bytes())
            .unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), answer);
    }
    Outcome::wait_for(child).ok();
    store.assert_sound();
}

#[test]
fn the_words_after_a_script_start_at_dollar_zero() {
    let store = Store::new();
    assert_eq!(
        store
            .tapebox(&["sh", "-c", "echo $0 $@", "--", "a", "-b"])
            .ok(),
        "-- a -b\n"
    );
    assert_eq!(
        store
            .tapebox(&["sh", "-c", "echo $0 $@", "name", "--", "a"])
            .ok(),
        "name -- a\n"
    );
}

#[test]
fn a_stored_dev_directory_is_an_ordinary_one() {
    let store = Store::new();
    store.write("/repo/dev/conf", "old");
    let script = "echo new > dev/x; mv dev/x dev/conf; cat dev/conf /dev/null";
    assert_eq!(store.sh(&["--root", "/repo"], script).ok(), "new\n");
}

#[test]
fn a_file_behind_dev_fd_is_opened_anew() {
    let store = Store::new();
    let script = "exec 3> /tmp/f; echo whole >&3; rm /tmp/f; cat /dev/fd/3 /dev/fd/3";
    assert_eq!(store.sh(&[], script).ok(), "whole\nwhole\n");
    store.assert_sound();
}

#[test]
fn copies_for_children_that_have_not_started_count_as_memory() {
    let forker = module(
        r#"(module (import "tapebox:sys/process@0.1.0" "fork" (func $fork (param i32 i32 i32 i32)))
            (memory (export "memory") 256) (global (export "__stack_pointer") (mut i32) (i32.const 0))
            (func (export "resume") (param i32) (result i32) (i32.const 0))
            (func (export "_start") (local $count i32)
                (loop $again
                    (call $fork (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
                    (br_if $again (i32.lt_u (local.tee $count (i32.add (local.get $count) (i32.const 1))) (i32.const 25))))))"#,
    );
    let store = Store::new();
    store.run(&["--memory", "64M", &forker]).exits(137);
    assert_eq!(store.count("name = 'sys.fork'"), 3);
    store.assert_sound();
}

#[test]
fn no_input_is_a_device_and_empty_input_is_a_pipe() {
    let store = Store::new();
    let script = "cd /tmp; echo found > file; rg found";
    let without_input = store
        .command(&["sh", "-c", script])
        .stdin(Stdio::null())
        .output();
    assert_eq!(without_input.unwrap().stdout, b"file:found\n");
    store.sh(&[], script).exits(1);
}
