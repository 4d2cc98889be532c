//! `log` and `trace`.

use serde_json::{Value, json};

use crate::support::Store;

fn four_runs() -> Store {
    let store = Store::new();
    store.write("/file", "");
    store.run(&["--session", "s", "echo", "it's", "a b"]).ok();
    store.run(&["false"]).exits(1);
    store.run(&["--session", "s", "--dry-run", "true"]).ok();
    store
}

fn field(lines: &[Value], name: &str) -> Value {
    lines.iter().map(|line| line[name].clone()).collect()
}

#[test]
fn the_log_as_json_has_a_line_for_each_run() {
    let log = four_runs().log();
    assert_eq!(field(&log, "id"), json!([1, 2, 3, 4]));
    assert_eq!(field(&log, "exit_code"), json!([0, 0, 1, 0]));
    assert_eq!(field(&log, "session"), json!([null, "s", null, "s"]));
    assert_eq!(field(&log, "dry_run"), json!([false, false, false, true]));
    assert_eq!(log[0]["argv"], json!(["put", "transfer", "/file"]));
    assert_eq!(log[1]["argv"], json!(["echo", "it's", "a b"]));
    assert!(log.iter().all(|run| run["state"] == "exited"));
    assert!(log[1]["duration_ms"].is_u64());
    let started = log[1]["started_at"].as_str().unwrap();
    assert!(started.parse::<jiff::Timestamp>().is_ok(), "{started}");
}

#[test]
fn the_log_shows_commands_as_they_would_be_typed() {
    let log = four_runs().tapebox(&["log"]).ok();
    let lines: Vec<_> = log.lines().collect();
    assert_eq!(lines.len(), 5, "{log}");
    assert!(lines[2].ends_with(r"[s] echo 'it'\''s' 'a b'"), "{log}");
    assert!(lines[4].ends_with("(dry run) true"), "{log}");
}

#[test]
fn a_guest_cannot_send_the_terminal_control_characters_through_a_listing() {
    let store = Store::new();
    store.syscalls(&[], &["mkdir a\x1b[2J\nb\u{9b}"]).ok();
    let [log, trace] = [&["log"][..], &["trace", "1"]].map(|command| store.tapebox(command).ok());
    assert_eq!(log.lines().count(), 2, "{log}");
    for listing in [log, trace] {
        assert!(!listing.contains(['\x1b', '\u{9b}']), "{listing:?}");
    }
}

#[test]
fn the_log_selects_runs() {
    let store = four_runs();
    for (selection, ids) in [
        ("3", json!([3])),
        ("2..3", json!([2, 3])),
        ("3..", json!([3, 4])),
        ("..2", json!([1, 2])),
        ("--session s", json!([2, 4])),
        ("--session s 3..", json!([4])),
        ("--since 2h", json!([1, 2, 3, 4])),
        ("--until 2h", json!([])),
        ("--since 2001-01-01 --until 2001-01-01T14:00", json!([])),
    ] {
        let arguments: Vec<_> = ["log", "--json"]
            .into_iter()
            .chain(selection.split(' '))
            .collect();
        let log = store.tapebox(&arguments).json_lines();
        assert_eq!(field(&log, "id"), ids, "{selection}");
    }
}

#[test]
fn a_run_that_does_not_exist_is_named() {
    let store = four_runs();
    for command in ["log", "trace", "replay"] {
        store.tapebox(&[command, "5"]).exits(125).says("no run 5");
        store.tapebox(&[command, "0"]).exits(125);
        store.tapebox(&[command, "18446744073709551615"]).exits(125);
    }
}

fn traced_run() -> Store {
    let store = Store::new();
    let steps = [
        "mkdir dir",
        "open dir/file wc",
        "write 4 text",
        "open dirt r",
        "rename dir/file moved",
    ];
    store.syscalls(&[], &steps).ok();
    store.run(&["true"]).ok();
    store
}

#[test]
fn the_trace_as_json_is_the_runs_rows_numbered_from_1() {
    let store = traced_run();
    for run in [1, 2] {
        let trace = store.tapebox(&["trace", "--json", &run.to_string()]);
        let (trace, rows) = (trace.json_lines(), store.rows(run));
        assert_eq!(trace.len(), rows.len() - 1);
        for (index, (line, row)) in trace.iter().zip(rows).enumerate() {
            assert_eq!(line["call"], index + 1);
            assert_eq!(line["name"], row.name);
            assert_eq!(line["parameters"], row.parameters);
            assert_eq!(line["result"], row.result);
            assert_eq!(line["error"], json!(row.error));
        }
    }
}

#[test]
fn the_trace_reads_like_strace() {
    let trace = traced_run().tapebox(&["trace", "1"]).ok();
    for (call, outcome) in [
        (r#"open("/dir/file""#, " = 4"),
        (r#"write("/dir/file""#, " = 4"),
        (r#"open("/dirt""#, " = -1 ENOENT"),
    ] {
        let shows = |line: &str| line.contains(call) && line.ends_with(outcome);
        assert!(trace.lines().any(shows), "{call}{outcome} in\n{trace}");
    }
}

#[test]
fn the_trace_has_filters() {
    let store = traced_run();
    for (filter, names) in [
        ("--call mkdir,sys.rename", "mkdir rename"),
        ("--path /dir", "mkdir open write rename"),
        ("--path /moved", "rename"),
        ("--failed", "open"),
        ("--path /dir --failed", ""),
        ("--pid 1 --call exit", "exit"),
        ("--pid 2", ""),
    ] {
        let arguments: Vec<_> = ["trace", "1", "--json"]
            .into_iter()
            .chain(filter.split(' '))
            .collect();
        let trace = store.tapebox(&arguments).json_lines();
        let found: Vec<_> = trace
            .iter()
            .flat_map(|call| call["name"].as_str())
            .collect();
        assert_eq!(found.join(" ").replace("sys.", ""), names, "{filter}");
    }
}

#[test]
fn a_name_that_matches_nothing_is_pointed_out() {
    let store = traced_run();
    let trace = store.tapebox(&["trace", "1", "--call", "opne,sys.mkdir"]);
    trace.says("no call named opne, only ").says("mkdir, open");
    assert_eq!(trace.ok().lines().count(), 1);
    assert_eq!(store.tapebox(&["trace", "1", "--call", "open"]).stderr, "");
    for command in ["log", "files", "gc", "archive"] {
        let outcome = store.tapebox(&[command, "--session", "typo"]);
        outcome.says("no session \"typo\"").ok();
    }
    store.tapebox(&["log", "3"]).says("no run 3\n");
    (store.tapebox(&["log", "2", "--until", "1h"])).says("no run 2 that matches");
}
