//! How a run ends: exit statuses and limits. Time and linear memory are in this file.

mod compiling;
mod errnos;
mod growth;
mod held;
mod signals;
mod stops;

use std::process::Command;

use crate::support::{Live, Outcome, Store, code_cache, module};

fn program(declarations: &str, body: &str) -> String {
    module(&format!(
        r#"(module {declarations} (func (export "_start") {body}))"#
    ))
}

/// Asserts that a limit stopped the store's last run, that the tape says so, and that the run
/// replays to the same end.
#[track_caller]
fn assert_stopped(store: &Store, outcome: &Outcome, flag: &str, cause: &str) {
    outcome.exits(137).says(&format!("({flag})"));
    let run = store.log().pop().unwrap();
    assert_eq!(run["state"], "stopped");
    let last_exit = "SELECT parameters ->> 'cause' FROM tool_calls
                     WHERE name = 'sys.exit' ORDER BY id DESC";
    assert_eq!(store.value::<String>(last_exit), cause);
    let replayed = store.tapebox(&["replay", &run["id"].to_string()]);
    assert!(replayed.exits(0).stdout == outcome.stdout);
    store.tapebox(&["check"]).ok();
}

/// Asserts that the first of the options stops a script, and that its earlier work is kept.
#[track_caller]
fn stop(options: &[&str], script: &str, cause: &str) -> Store {
    let store = Store::new();
    let script = format!("echo kept > /kept; echo printed; {script}");
    let outcome = store.sh(options, &script);
    assert_stopped(&store, &outcome, options[0], cause);
    assert_eq!(outcome.text(), "printed\n");
    assert_eq!(store.read("/kept"), b"kept\n");
    store
}

#[test]
fn the_status_is_the_guests_own_and_tapebox_says_nothing() {
    let store = Store::new();
    store.syscalls(&[], &[]).ok();
    for code in [0, 1, 42, 125, 255] {
        let outcome = store.syscalls(&[], &[&format!("exit {code}")]);
        assert_eq!(outcome.exits(code).stderr, "");
        let run = store.log().pop().unwrap();
        assert_eq!(run["exit_code"], code);
        assert_eq!(run["state"], "exited");
    }
    store.assert_sound();
}

#[test]
fn a_trap_is_134_and_keeps_what_the_run_did() {
    let store = Store::new();
    let outcome = store.syscalls(&[], &["open file wc", "write 4 kept", "trap"]);
    assert_eq!(outcome.exits(134).says("unreachable").text(), "4\n4\n");
    assert_eq!(store.read("/file"), b"kept");
    assert_eq!(store.log()[0]["state"], "trapped");
}

#[test]
fn a_trap_while_starting_is_a_run_like_any_other() {
    let store = Store::new();
    for declarations in [
        "(func $early unreachable) (start $early)",
        r#"(memory 1) (data (i32.const 65535) "too long")"#,
    ] {
        store.run(&[&program(declarations, "")]).exits(134);
    }
    store.assert_sound();
}

#[test]
fn a_timeout_is_124_and_keeps_what_the_run_did() {
    let store = Store::new();
    let outcome = store.syscalls(&["--timeout", "1"], &["open a wc", "write 4 kept", "spin"]);
    outcome.exits(124).says("--timeout");
    assert_eq!(store.read("/a"), b"kept");
    assert_eq!(store.log()[0]["state"], "timed_out");
    store.assert_sound();
}

#[test]
fn a_timeout_ends_a_start_function() {
    let store = Store::new();
    let spins = program("(func $early (loop (br 0))) (start $early)", "");
    store.run(&["--timeout", "0.1", &spins]).exits(124);
    store.assert_sound();
}

#[test]
fn a_timeout_ends_a_loop_of_slow_instructions() {
    // Were each to count as one step, the first look at the clock would come after hours.
    let fill = "(memory.fill (i32.const 0) (i32.const 1) (i32.const 0x4000000))";
    let fills = program("(memory 1024)", &format!("(loop {fill} (br 0))"));
    Store::new().run(&["--timeout", "0.1", &fills]).exits(124);
}

#[test]
fn a_timeout_ends_a_wait_for_input() {
    let store = Store::new();
    let cat = Live::start(&mut store.command(&["run", "--timeout", "0.2", "cat"]));
    cat.wait().exits(124);
    store.assert_sound();
}

#[test]
fn a_timeout_ends_a_wait_for_a_reader_of_the_output() {
    let store = Store::new();
    let (_never_read, writer) = std::io::pipe().unwrap();
    let mut command = store.command(&["run", "--timeout", "0.2", "yes"]);
    let status = command.stdout(writer).output().unwrap().status;
    assert_eq!(status.code(), Some(124));
    store.assert_sound();
}

#[test]
fn a_timeout_holds_though_standard_error_has_no_room_for_messages() {
    let store = Store::new();
    let warns = "yes >&2 & sleep 0.2; exec 4<. 5<. 6<. 7<. 8<. 9<.; wait";
    let cases = [
        ("--max-output=1G", "yes >&2"),
        ("--max-output=100K", "yes >&2"),
        ("--max-descriptors=8", warns),
    ];
    for (limit, script) in cases {
        let (_never_read, writer) = std::io::pipe().unwrap();
        let mut command = store.command(&["sh", "--timeout=0.5", limit, "-c", script]);
        let status = command.stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(124), "{limit}");
    }
    store.assert_sound();
}

#[test]
fn growth_past_the_memory_limit_ends_the_run_and_never_fails() {
    let store = Store::new();
    let until_it_fails = |grow| format!("(loop (br_if 0 (i32.ne {grow} (i32.const -1))))");
    for (declarations, grow) in [
        ("(memory 1)", "(memory.grow (i32.const 16))"),
        ("(memory 1)", "(memory.grow (i32.const 65535))"),
        (
            "(table 1 funcref)",
            "(table.grow (ref.null func) (i32.const 100000))",
        ),
    ] {
        let grows = program(declarations, &until_it_fails(grow));
        let outcome = store.run(&["--memory", "16M", &grows]);
        outcome.exits(137).says("--memory");
    }
    store.assert_sound();
}

#[test]
fn the_memory_limit_counts_what_a_module_starts_with() {
    let store = Store::new();
    let two_mebibytes = program("(memory 32)", "");
    store.run(&["--memory", "2MiB", &two_mebibytes]).ok();
    store.run(&["--memory", "1MiB", &two_mebibytes]).exits(137);
    let in_two_parts = program("(memory 16) (memory 16)", "");
    store.run(&["--memory", "1MiB", &in_two_parts]).exits(137);
    store.assert_sound();
}

#[test]
fn the_memory_limit_counts_garbage_collected_objects() {
    let list = "(type $list (struct (field i64) (field (ref null $list))))
                (global $head (mut (ref null $list)) (ref.null $list))";
    let grow =
        "(loop (global.set $head (struct.new $list (i64.const 0) (global.get $head))) (br 0))";
    let store = Store::new();
    let outcome = store.run(&["--memory", "4M", &program(list, grow)]);
    outcome.exits(137).says("--memory");
    store.assert_sound();
}

#[test]
fn the_default_memory_limit_is_a_gibibyte() {
    let store = Store::new();
    store.run(&[&program("(memory 16384)", "")]).ok();
    store.run(&[&program("(memory 16385)", "")]).exits(137);
}

#[test]
fn growth_past_a_modules_own_maximum_fails_as_wasm_says() {
    let must_fail = "(if (i32.ne (memory.grow (i32.const 2)) (i32.const -1)) (then unreachable))";
    let store = Store::new();
    store.run(&[&program("(memory 1 2)", must_fail)]).ok();
    store.assert_sound();
}

#[test]
fn a_limit_that_cannot_be_read_is_refused() {
    let store = Store::new();
    store.assert_unchanged_by(|| {
        for limit in [
            "--timeout=soon",
            "--timeout=-1",
            "--timeout=NaN",
            "--memory=lots",
            "--memory=-1",
        ] {
            let (option, _) = limit.split_once('=').unwrap();
            store.run(&[limit, "true"]).exits(125).says(option);
        }
    });
}

#[test]
fn a_host_without_address_space_fails_itself_and_blames_no_guest() {
    let store = Store::new();
    let wasm = program("(memory 1)", "");
    store.run(&[&wasm]).ok();
    for arguments in [format!("run {wasm}"), "replay 1".into()] {
        let mut starved = Command::new("sh");
        let script = format!(
            "ulimit -v 2000000; exec {} {arguments}",
            env!("CARGO_BIN_EXE_tapebox")
        );
        starved
            .args(["-c", &script])
            .env("TAPEBOX_DB", store.path())
            .env("TAPEBOX_CACHE", code_cache());
        Outcome::of(&mut starved, b"").exits(125).says("engine");
    }
    assert_eq!(store.log().len(), 1);
}
