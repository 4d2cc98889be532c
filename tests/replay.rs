//! A run replays from its tape alone, and a tape that was changed does not.

use std::fs;

use crate::support::{Outcome, Store, guest, module, noise};

const TEXT: &str = "pear\napple\nfig\n";
const SORTED: &str = "apple\nfig\npear\n";

/// Run 2 sorts `/fruit` to standard output.
fn sorted_fruit() -> Store {
    let store = Store::new();
    store.write("/fruit", TEXT);
    assert_eq!(store.run(&["sort", "/fruit"]).ok(), SORTED);
    store
}

fn replay(store: &Store, run: &str) -> Outcome {
    store.tapebox(&["replay", run])
}

#[test]
fn works_from_a_copy_of_the_file() {
    assert_eq!(replay(&sorted_fruit().copy(), "2").ok(), SORTED);
}

#[test]
fn works_after_the_files_have_changed_or_gone() {
    let store = sorted_fruit();
    store.write("/fruit", "quince\n");
    assert_eq!(replay(&store, "2").ok(), SORTED);
    store.run(&["rm", "/fruit"]).ok();
    assert_eq!(replay(&store, "2").ok(), SORTED);
    store.execute("DELETE FROM fs_data; DELETE FROM fs_dentry; DELETE FROM fs_inode");
    assert_eq!(replay(&store, "2").ok(), SORTED);
}

#[test]
fn works_after_the_wasm_and_its_compiled_code_are_gone() {
    let store = Store::new();
    let wasm = store.host("tool.wasm");
    fs::copy(guest("syscalls"), &wasm).unwrap();
    let output = store.run(&["tool.wasm", "mkdir made", "clock"]).ok();
    fs::remove_file(wasm).unwrap();
    let mut command = store.command(&["replay", "1"]);
    command.env("TAPEBOX_CACHE", store.host("empty-cache"));
    assert_eq!(Outcome::of(&mut command, b"").ok(), output);
}

#[test]
fn changes_nothing() {
    let store = sorted_fruit();
    store.run(&["cp", "/fruit", "/copy"]).ok();
    store.run(&["rm", "/copy"]).ok();
    store.assert_unchanged_by(|| {
        replay(&store, "3").ok();
        store.assert_sound();
    });
}

#[test]
fn gives_the_recorded_clock_and_random_bytes() {
    let store = Store::new();
    let steps = ["clock", "monotonic", "random 32"];
    let [first, second] = [(); 2].map(|()| store.syscalls(&[], &steps).ok());
    assert_ne!(first.lines().next(), second.lines().next());
    assert_ne!(first.lines().last(), second.lines().last());
    assert_eq!(replay(&store, "1").ok(), first);
    assert_eq!(replay(&store, "2").ok(), second);
}

#[test]
fn gives_the_recorded_input_and_not_its_own() {
    let (store, input) = (Store::new(), noise(1, 300_000));
    let recorded = store.tapebox_with_input(&["run", "cat"], &input);
    assert!(recorded.exits(0).stdout == input);
    let replayed = store.tapebox_with_input(&["replay", "1"], b"other input");
    assert!(replayed.exits(0).stdout == input);
}

#[test]
fn writes_both_streams_again_and_succeeds_though_the_run_failed() {
    let store = sorted_fruit();
    let recorded = store.run(&["cat", "/fruit", "/missing"]);
    recorded.exits(1).says("/missing");
    assert_eq!(replay(&store, "3").says(&recorded.stderr).ok(), TEXT);
}

#[test]
fn repeats_a_run_that_trapped() {
    let store = Store::new();
    store.syscalls(&[], &["mkdir made", "trap"]).exits(134);
    assert_eq!(replay(&store, "1").ok(), "ok\n");
}

#[test]
fn stops_where_a_run_timed_out() {
    let store = Store::new();
    for (run, wait) in [("1", "spin"), ("2", "poll sleep=3600000")] {
        let recorded = store.syscalls(&["--timeout", "0.3"], &["clock", wait]);
        assert_eq!(replay(&store, run).ok(), recorded.exits(124).text());
    }
    let recorded = store.run(&["--timeout", "0.05", "seq", "1000000000"]);
    assert!(replay(&store, "3").ok() == recorded.exits(124).text());
}

#[test]
fn stops_where_a_run_overflowed_its_stack() {
    let recurses = module(
        r#"(module
            (import "wasi_snapshot_preview1" "sched_yield" (func $yield (result i32)))
            (memory (export "memory") 1)
            (func $descend (param $depth i32)
                (if (i32.eqz (i32.rem_u (local.get $depth) (i32.const 1000)))
                    (then (drop (call $yield))))
                (call $descend (i32.add (local.get $depth) (i32.const 1))))
            (func (export "_start") (call $descend (i32.const 0))))"#,
    );
    let store = Store::new();
    store.run(&[&recurses]).exits(134).says("stack overflow");
    assert!(store.log()[0]["calls"].as_u64() > Some(10));
    store.assert_sound();
}

#[test]
fn stops_where_a_run_met_its_memory_limit() {
    let store = Store::new();
    let recorded = store.syscalls(&["--memory", "8M"], &["clock", "random 20000000"]);
    assert_eq!(replay(&store, "1").ok(), recorded.exits(137).text());
}

#[test]
fn does_not_depend_on_the_processors_choice_of_nan() {
    let traps_unless_canonical = module(
        r#"(module
            (global $zero (mut f32) (f32.const 0))
            (func (export "_start")
                (if (i32.ne (i32.reinterpret_f32 (f32.div (global.get $zero) (global.get $zero)))
                            (i32.const 0x7fc00000))
                    (then unreachable))))"#,
    );
    Store::new().run(&[&traps_unless_canonical]).ok();
}

#[test]
fn has_limits_of_its_own() {
    let store = Store::new();
    store.syscalls(&[], &["read 0 20000000"]).ok();
    let starved = store.tapebox(&["replay", "--memory", "8M", "1"]);
    starved.exits(125).says("--memory");
}

#[test]
fn skips_sleeps() {
    let store = Store::new();
    store.syscalls(&[], &["poll sleep=0000007"]).ok();
    // Nobody can wait an hour for the run, so its argument and its row are made to say that it did.
    // The replay first differs after the sleep, when the guest prints that argument.
    store.execute(
        "UPDATE tool_calls SET result = replace(result, 'poll sleep=0000007', 'poll sleep=3600000')
         WHERE name = 'sys.args';
         UPDATE tool_calls SET parameters = replace(parameters, '7000000', '3600000000000')
         WHERE name = 'sys.poll'",
    );
    replay(&store, "1").exits(1).says("recorded: sys.write");
}

#[test]
fn takes_a_session_in_order_and_no_other_run() {
    let store = Store::new();
    for (session, word) in [("a", "one"), ("b", "other"), ("a", "two"), ("a", "three")] {
        store.run(&["--session", session, "echo", word]).ok();
    }
    let session = |name| store.tapebox(&["replay", "--session", name]);
    assert_eq!(session("a").ok(), "one\ntwo\nthree\n");
    assert_eq!(session("b").ok(), "other\n");
    session("c").exits(125).says("no run");
    assert_eq!(replay(&store, "2..3").ok(), "other\ntwo\n");
}

#[test]
fn of_all_runs_is_quiet_and_counts_those_without_wasm() {
    let store = sorted_fruit();
    store.tapebox(&["kv", "set", "key", "1"]).ok();
    let all = replay(&store, "--all");
    assert_eq!(all.says("1 run").says("skipped 2").ok(), "");
    replay(&store, "1").exits(125).says("no wasm");
    replay(&store, "4").exits(125).says("no run 4");
}

#[test]
fn shows_the_number_and_both_sides_of_a_changed_call() {
    let store = Store::new();
    store.syscalls(&[], &["clock", "random 8", "clock"]).ok();
    let rows = store.rows(1);
    let index = rows.iter().position(|row| row.name == "sys.random");
    store.execute(
        "UPDATE tool_calls SET parameters = json_set(parameters, '$.len', 9)
         WHERE name = 'sys.random'",
    );
    replay(&store, "1")
        .exits(1)
        .says(&format!("run 1 differs at call {}\n", index.unwrap() + 1))
        .says(r#"recorded: sys.random {"run":1,"pid":1,"len":9}"#)
        .says(r#"happened: sys.random {"run":1,"pid":1,"len":8}"#);
}

#[test]
fn shows_output_that_differs() {
    let store = Store::new();
    store.run(&["echo", "genuine"]).ok();
    store.execute(
        "UPDATE tool_calls SET result = replace(result, 'genuine', 'changed')
         WHERE name = 'sys.args'",
    );
    let outcome = replay(&store, "1");
    outcome.exits(1).says("genuine").says("changed");
}

#[test]
fn notices_every_kind_of_tampering() {
    let original = sorted_fruit();
    original.run(&["true"]).ok();
    let read = "(SELECT min(id) FROM tool_calls WHERE name = 'sys.read')";
    let fruit = format!("data = CAST('{TEXT}' AS BLOB)");
    let changes = [
        format!("DELETE FROM tool_calls WHERE id = {read}"),
        format!("UPDATE tool_calls SET name = 'sys.stat' WHERE id = {read}"),
        format!("UPDATE tool_calls SET result = NULL, error = 'EIO' WHERE id = {read}"),
        format!("UPDATE tool_calls SET error = 'EUNHEARD' WHERE id = {read}"),
        format!("UPDATE tool_calls SET result = 'not JSON' WHERE id = {read}"),
        format!("UPDATE tool_calls SET parameters = NULL WHERE id = {read}"),
        format!("UPDATE tool_calls SET started_at = 0 WHERE id = {read}"),
        format!(r#"UPDATE tool_calls SET result = '{{"bytes":1}}' WHERE id = {read}"#),
        format!("UPDATE tool_calls SET result = json_set(result, '$.len', 1e12) WHERE id = {read}"),
        format!("UPDATE tool_calls SET result = json_set(result, '$.len', 999) WHERE id = {read}"),
        "UPDATE tool_calls SET parameters = replace(parameters, '/fruit', '/other')".into(),
        "UPDATE tool_calls SET parameters = json_set(parameters, '$.pid', 7)".into(),
        "DELETE FROM tool_calls WHERE name = 'run' AND parameters ->> 'run' = 2".into(),
        "DELETE FROM tool_calls".into(),
        format!("UPDATE tape_payloads SET data = upper(data) || '' WHERE {fruit}"),
        format!("UPDATE tape_payloads SET data = CAST(upper(data) AS BLOB) WHERE {fruit}"),
        format!("UPDATE tape_payloads SET size = 1 << 40 WHERE {fruit}"),
        format!("DELETE FROM tape_payloads WHERE {fruit}"),
        format!("DELETE FROM tape_payloads WHERE data = CAST('{SORTED}' AS BLOB)"),
        "UPDATE tape_runs SET exit_code = 9 WHERE id = 2".into(),
        r#"UPDATE tape_runs SET argv = '["true"]' WHERE id = 2"#.into(),
        "UPDATE tape_runs SET chain = zeroblob(32) WHERE id = 2".into(),
        "DELETE FROM tape_runs WHERE id = 1".into(),
    ];
    for change in changes {
        println!("{change}");
        let store = original.copy();
        assert!(store.connect().execute(&change, []).unwrap() > 0);
        for selection in ["2", "--all"] {
            let outcome = replay(&store, selection);
            outcome.exits(1).says("run 2 differs at call");
            outcome.says("recorded: ").says("happened: ");
        }
        store.tapebox(&["check"]).exits(1);
    }
}

#[test]
fn notices_tampering_with_runs_that_it_skips() {
    let original = sorted_fruit();
    original.tapebox(&["kv", "set", "key", "1"]).ok();
    original.tapebox(&["gc", "2"]).ok();
    replay(&original, "--all").says("skipped 3").ok();
    for (run, change) in [
        (1, r#"UPDATE tape_runs SET argv = '["undo"]' WHERE id = 1"#),
        (2, "DELETE FROM tool_calls WHERE name = 'sys.read'"),
        (3, "UPDATE tape_runs SET chain = zeroblob(32) WHERE id = 3"),
        (3, "DELETE FROM tape_runs WHERE id = 2"),
    ] {
        let store = original.copy();
        store.execute(change);
        for selection in ["--all", "1..", &run.to_string()] {
            let words = format!("run {run} differs at call");
            replay(&store, selection).exits(1).says(&words);
        }
    }
}
