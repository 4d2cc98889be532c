//! Fuel, tables, processes, output and calls.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;
use tapebox::{Command, Error, Limit, Limits, State};

use super::{assert_stopped, program, stop};
use crate::support::{Outcome, Store};

/// Takes 7 units of fuel for each round.
fn counting_to(rounds: u32) -> String {
    let next = "(local.tee $i (i32.add (local.get $i) (i32.const 1)))";
    let body = format!("(local $i i32) (loop (br_if 0 (i32.lt_u {next} (i32.const {rounds}))))");
    program("", &body)
}

#[test]
fn fuel_stops_a_loop() {
    stop(&["--fuel", "1e8"], "while :; do :; done", "fuel_limit");
}

#[test]
fn fuel_is_exact_for_less_than_a_time_slice() {
    let store = Store::new();
    store.run(&["--fuel", "7100", &counting_to(1000)]).ok();
    let outcome = store.run(&["--fuel", "6900", &counting_to(1000)]);
    assert_stopped(&store, &outcome, "--fuel", "fuel_limit");
}

#[test]
fn fuel_is_summed_over_processes_that_each_use_less_than_a_slice() {
    let store = Store::new();
    let million = counting_to(143_000);
    store.tapebox(&["tool", "add", "million", &million]).ok();
    let script = "for i in {1..100}; do million; echo $i; done";
    let outcome = store.sh(&["--fuel", "50M"], script);
    assert!(
        (30..50).contains(&outcome.text().lines().count()),
        "{outcome}"
    );
    assert_stopped(&store, &outcome, "--fuel", "fuel_limit");
}

#[test]
fn a_table_past_its_limit_stops_the_run_and_never_fails_to_grow() {
    let store = Store::new();
    let grow = "(drop (table.grow (ref.null func) (i32.const 1)))";
    let [full, grows, huge] = [
        program("(table 100 funcref)", ""),
        program("(table 100 funcref)", grow),
        program("(table 10000001 funcref)", ""),
    ];
    store.run(&["--max-table", "100", &full]).ok();
    for arguments in [&["--max-table", "100", &grows][..], &[&huge]] {
        assert_stopped(&store, &store.run(arguments), "--max-table", "table_limit");
    }
}

#[test]
fn a_fork_bomb_stops_at_the_limit_on_processes() {
    let options = ["--max-processes", "20"];
    let store = stop(&options, "bomb() { bomb | bomb; }; bomb", "process_limit");
    let ended = store
        .rows(1)
        .into_iter()
        .filter(|row| row.name == "sys.exit");
    assert_eq!(ended.count(), 20);
}

#[test]
fn processes_that_have_ended_do_not_count() {
    let store = Store::new();
    let script = "for i in {1..20}; do /bin/true; done; echo done";
    assert_eq!(store.sh(&["--max-processes", "2"], script).ok(), "done\n");
    store.sh(&["--max-processes", "1"], script).exits(137);
}

#[test]
fn output_is_cut_at_the_very_byte_over_both_streams() {
    let store = Store::new();
    let script = "echo one; echo two >&2; echo three; echo > /late";
    assert_eq!(
        store.sh(&["--max-output", "14"], script).ok(),
        "one\nthree\n"
    );
    store.run(&["rm", "/late"]).ok();
    for (limit, printed) in [("10", "one\nth"), ("8", "one\n")] {
        let outcome = store.sh(&["--max-output", limit], script);
        assert_eq!(outcome.says("two\n").text(), printed);
        assert_stopped(&store, &outcome, "--max-output", "output_limit");
    }
    store.run(&["test", "-e", "/late"]).exits(1);
}

#[test]
fn output_to_files_and_pipes_is_not_output() {
    let script = "seq 10000 | cat > /file; wc -l < /file";
    assert_eq!(
        Store::new().sh(&["--max-output", "6"], script).ok(),
        "10000\n"
    );
}

#[test]
fn the_library_captures_less_than_it_streams() {
    const CAPTURED: usize = 64 << 20;
    let store = Store::new();
    let zeros = || Command::new("head").args(["-c", "65M", "/dev/zero"]);
    let captured = store.sandbox().run(zeros()).unwrap();
    assert_eq!(captured.limit, Some(Limit::Output));
    assert_eq!(captured.stdout.len(), CAPTURED);
    assert!(captured.reason.unwrap().contains("64 MiB (--max-output)"));
    let streamed = store.sandbox().run(zeros().stdout(std::io::sink()));
    assert_eq!(streamed.unwrap().exit_code, 0);
}

#[test]
fn calls_stop_at_the_very_number() {
    let store = stop(
        &["--max-calls", "100"],
        "while :; do : < /kept; done",
        "call_limit",
    );
    let rows = store.rows(1);
    let calls = rows
        .iter()
        .filter(|row| !matches!(&row.name[..], "sys.exit" | "run"));
    assert_eq!(calls.count(), 100);
}

#[test]
fn the_library_says_which_limit_stopped_a_run() {
    let store = Store::new();
    let none = Limits::default;
    let cases = [
        (none().timeout(std::time::Duration::ZERO), Limit::Time),
        (none().fuel(1000), Limit::Fuel),
        (none().memory(1000), Limit::Memory),
        (none().max_table(1), Limit::Table),
        (none().max_processes(1), Limit::Processes),
        (none().max_store(1000), Limit::Store),
        (none().max_output(1), Limit::Output),
        (none().max_calls(1), Limit::Calls),
    ];
    let run = |limits| {
        store
            .sandbox()
            .run(Command::script("(echo a); echo b").limits(limits))
    };
    for (limits, limit) in cases {
        let output = run(limits).unwrap();
        let expected = match limit {
            Limit::Time => (Some(limit), State::TimedOut, 124),
            _ => (Some(limit), State::Stopped, 137),
        };
        assert_eq!((output.limit, output.state, output.exit_code), expected);
    }
    assert_eq!(run(none()).unwrap().limit, None);
    store.assert_sound();
}

#[test]
fn the_run_row_names_the_limits_that_are_not_the_defaults() {
    let store = Store::new();
    let options = "--max-calls 25M --max-store 1G --fuel 1e9 --compile-timeout 9 true";
    store.run(&options.split(' ').collect::<Vec<_>>()).ok();
    let expected = json!({
        "run": 1, "argv": ["true"], "cwd": "/", "timeout_ms": 600_000, "memory": 1 << 30,
        "fuel": 1_000_000_000, "max_store": 1 << 30, "compile_timeout_ms": 9000,
    });
    assert_eq!(store.rows(1).pop().unwrap().parameters, expected);
}

#[test]
fn output_that_cannot_be_written_is_an_error_that_names_the_run() {
    let store = Store::new();
    let too_small = std::io::Cursor::new([0; 2]);
    let command = Command::script("echo kept > /kept; echo lost; exit 3").stdout(too_small);
    let error = store.sandbox().run(command).unwrap_err();
    assert!(
        matches!(
            error,
            Error::Undelivered {
                run: 1,
                exit_code: 3,
                ..
            }
        ),
        "{error}"
    );
    assert_eq!(store.read("/kept"), b"kept\n");
}

#[test]
fn a_timeout_ends_the_wait_for_a_reader_after_the_run_has_ended() {
    let store = Store::new();
    // More than the host's pipe takes, and less than the run's own queue.
    let arguments = ["run", "--timeout", "1", "head", "-c", "150K", "/dev/zero"];
    let (mut late_reader, writer) = std::io::pipe().unwrap();
    let child = (store
        .command(&arguments)
        .stdout(writer)
        .stderr(Stdio::piped()))
    .spawn();
    Outcome::wait_for(child.unwrap())
        .exits(124)
        .says("run 1")
        .says("--timeout");
    assert!(late_reader.read_to_end(&mut Vec::new()).unwrap() < 150 << 10);
    store.assert_sound();
}

#[test]
fn guests_cannot_cause_warnings_without_end() {
    let store = Store::new();
    store
        .tapebox(&["tool", "add", "traps", &program("", "unreachable")])
        .ok();
    let outcome = store.sh(&[], "for i in {1..150}; do traps; done 2> /dev/null");
    assert_eq!(outcome.says("further warnings").stderr.lines().count(), 101);
}
