//! The library's API, as an application uses it.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tapebox::{
    Cancellation, Command, Error, Event, Limits, Replay, Runtime, Sandbox, Selection, SqlValue,
    State, ToolCall, Transfer, Verdict,
};

use crate::support::{Store, guest, module, names_in, noise};

fn syscalls(steps: &[&str]) -> Command {
    Command::wasm("syscalls", fs::read(guest("syscalls")).unwrap()).args(steps)
}

fn tool_call(name: &str, parameters: &str) -> ToolCall {
    let mut call = ToolCall::new(name);
    call.parameters = Some(parameters.into());
    call
}

#[test]
fn files_go_in_a_tool_runs_and_files_come_out() {
    let store = Store::new();
    let sandbox = store.sandbox();
    store.host_file("repo/fruit", "pear\nfig\n");
    let put = sandbox.put(&Transfer::new(store.host("repo"), "/repo"));
    let put = put.unwrap();
    assert_eq!((put.files, put.directories, put.bytes), (1, 1, 9));

    let sort = Command::new("sort").args(["-o", "sorted", "fruit", "-"]);
    let output = sandbox.run(sort.cwd("/repo").stdin(&b"apple\n"[..]));
    let output = output.unwrap();
    assert_eq!((output.run, output.exit_code), (2, 0));

    let sorted = Transfer::new(store.host("sorted"), "/repo/sorted");
    sandbox.get(&sorted).unwrap();
    let sorted = fs::read_to_string(store.host("sorted")).unwrap();
    assert_eq!(sorted, "apple\nfig\npear\n");
    store.assert_sound();
}

#[test]
fn a_guest_that_fails_is_an_output_and_no_error() {
    let store = Store::new();
    let run = |command| store.sandbox().run(command).unwrap();
    let failed = run(syscalls(&["write 2 complaint", "exit 3"]));
    assert_eq!((failed.state, failed.exit_code), (State::Exited, 3));
    assert_eq!(failed.stdout, b"9\n");
    assert_eq!(failed.stderr, b"complaint");
    assert_eq!(failed.reason, None);

    let trapped = run(syscalls(&["trap"]));
    assert_eq!((trapped.state, trapped.exit_code), (State::Trapped, 134));
    assert!(trapped.reason.unwrap().contains("unreachable"));

    let limits = Limits::default().timeout(Duration::from_millis(50));
    let late = run(syscalls(&["spin"]).limits(limits));
    assert_eq!((late.state, late.exit_code), (State::TimedOut, 124));
}

#[test]
fn errors_have_types() {
    let store = Store::new();
    let sandbox = store.sandbox();
    assert!(matches!(sandbox.kv_get("key"), Err(Error::NoStore { .. })));
    let refusal = |command| sandbox.run(command).unwrap_err();
    let error = refusal(Command::new("unheard-of"));
    assert!(matches!(error, Error::ToolNotFound { .. }), "{error}");
    let error = refusal(Command::wasm("text", "text"));
    assert!(matches!(error, Error::NotRunnable { .. }), "{error}");
    let error = refusal(Command::new("echo").arg("nul\0"));
    assert!(matches!(error, Error::Invalid { .. }), "{error}");
    let Error::Path { errno, .. } = refusal(Command::new("true").cwd("/missing")) else {
        panic!("a missing directory is an error about a path");
    };
    assert_eq!(errno, "ENOENT");

    sandbox.kv_set("key", "1").unwrap();
    let replay = |run| sandbox.replay(Replay::new(run));
    assert!(matches!(replay(1), Err(Error::NotReplayable { .. })));
    assert!(matches!(replay(2), Err(Error::NoSuchRun { run: 2, .. })));
}

#[test]
fn another_thread_cancels_a_run() {
    let store = Store::new();
    for wait in ["spin", "poll sleep=3600000", "read 0 1"] {
        let (cancellation, (output, sink)) = (Cancellation::default(), io::pipe().unwrap());
        let (input, _kept_open) = io::pipe().unwrap();
        let command = syscalls(&["open made wc", wait]).cancellation(&cancellation);
        let canceller = std::thread::spawn(move || {
            BufReader::new(output).lines().next().unwrap().unwrap();
            cancellation.cancel()
        });
        let output = store.sandbox().run(command.stdin(input).stdout(sink));
        assert!(canceller.join().unwrap());
        assert_eq!(output.unwrap().exit_code, 130);
    }
    assert_eq!(store.read("/made"), b"");
    store.assert_sound();
}

#[test]
fn threads_share_a_sandbox() {
    let store = Store::new();
    let sandbox = store.sandbox().lock_wait(Duration::from_secs(600));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            let append = syscalls(&["open tally wca", "write 4 x"]);
            scope.spawn(|| assert_eq!(sandbox.run(append).unwrap().exit_code, 0));
        }
    });
    assert_eq!(store.read("/tally"), b"xxxxxxxx");
    assert_eq!(sandbox.check().unwrap().problems, [""; 0]);
}

#[test]
fn the_history_can_be_listed_traced_and_replayed() {
    let store = Store::new();
    let sandbox = store.sandbox();
    sandbox.kv_set("key", "1").unwrap();
    let output = sandbox.run(syscalls(&["random 8"]).session("s")).unwrap();
    let runs = sandbox.runs(&Selection::default().session("s")).unwrap();
    let [run] = &runs[..] else { panic!("{runs:?}") };
    assert_eq!(run.argv, ["syscalls", "random 8"]);

    let mut traced = 0;
    let count = |_| {
        traced += 1;
        ControlFlow::Continue(())
    };
    sandbox.trace(run.id, count).unwrap();
    assert_eq!(traced, run.calls);

    let again = fs::File::create(store.host("again")).unwrap();
    let verdict = sandbox.replay(Replay::new(run.id).stdout(again)).unwrap();
    assert!(matches!(verdict, Verdict::Identical { calls, .. } if calls == traced));
    assert_eq!(fs::read(store.host("again")).unwrap(), output.stdout);

    store.execute("UPDATE tool_calls SET name = 'sys.clock' WHERE name = 'sys.random'");
    let Ok(Verdict::Different(difference)) = sandbox.replay(Replay::new(run.id)) else {
        panic!("a changed row is a difference");
    };
    assert!(difference.recorded.starts_with("sys.clock"));
    assert!(difference.happened.starts_with("sys.random"));
}

#[test]
fn an_applications_own_calls_stand_between_the_runs() {
    let store = Store::new();
    let sandbox = store.sandbox();
    let mut search = tool_call("web_search", r#"{"run":1,"query":"figs"}"#);
    search.result = Some("[1, 2]".into());
    let mut fetch = tool_call("fetch", "{}");
    fetch.error = Some("no answer".into());
    let mut ids = Vec::new();
    for call in [&search, &fetch] {
        ids.push(sandbox.record_tool_call(call).unwrap());
        sandbox.run(Command::new("true")).unwrap();
    }

    let found = sandbox.tool_calls().unwrap();
    assert_eq!(found.iter().map(|call| call.id).collect::<Vec<_>>(), ids);
    for (found, given) in found.iter().zip([&search, &fetch]) {
        assert_eq!(found.name, given.name);
        assert_eq!(found.parameters, given.parameters);
        assert_eq!((&found.result, &found.error), (&given.result, &given.error));
    }
    let statuses =
        "SELECT status FROM tool_calls WHERE name IN ('web_search', 'fetch') ORDER BY id";
    assert_eq!(store.column::<String>(statuses), ["success", "error"]);
    assert_eq!(store.log().len(), 2);
    store.assert_sound();

    let names = |sandbox: &Sandbox| -> Vec<_> {
        let calls = sandbox.tool_calls().unwrap().into_iter();
        calls.map(|call| call.name).collect()
    };
    sandbox.archive(&Selection::default()).unwrap();
    let earlier = sandbox.fork_at(store.host("earlier.db"), 1).unwrap();
    assert_eq!(names(&earlier), ["web_search"]);
    sandbox.gc(&Selection::default()).unwrap();
    assert_eq!(names(&sandbox), ["web_search", "fetch"]);
    store.assert_sound();
}

#[test]
fn an_application_cannot_record_what_would_break_the_table() {
    let store = Store::new();
    for (name, parameters) in [("run", "{}"), ("sys.open", "{}"), ("", "{}"), ("mine", "")] {
        let outcome = store
            .sandbox()
            .record_tool_call(&tool_call(name, parameters));
        assert!(matches!(outcome, Err(Error::Invalid { .. })), "{name}");
    }
    assert!(!store.path().exists());
}

#[test]
fn keys_can_be_set_listed_queried_and_deleted() {
    let store = Store::new();
    let sandbox = store.sandbox();
    sandbox.kv_set("user:1", r#"{"age":7}"#).unwrap();
    sandbox.kv_set("other", "null").unwrap();
    let listed = sandbox.kv_list("user:").unwrap();
    assert_eq!(listed, [("user:1".into(), r#"{"age":7}"#.into())]);
    let mut ages = Vec::new();
    let collect = |_: &[String], row: &[SqlValue]| {
        ages.extend_from_slice(row);
        ControlFlow::Continue(())
    };
    let query = "SELECT value ->> 'age' FROM kv_store ORDER BY key";
    sandbox.sql(query, collect).unwrap();
    assert_eq!(ages, [SqlValue::Null, SqlValue::Integer(7)]);
    assert_eq!(sandbox.kv_delete("other").unwrap(), Some(3));
    assert_eq!(sandbox.kv_delete("other").unwrap(), None);
    assert_eq!(sandbox.kv_get("other").unwrap(), None);
}

/// A sandbox with a code cache of its own, and the events that it has sent so far.
fn observed(store: &Store) -> (Sandbox, impl Fn() -> Vec<String> + use<>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let sent = events.clone();
    let runtime = Runtime::with_cache(store.host("cache")).unwrap();
    let sandbox = Sandbox::new(&runtime, store.path()).on_event(move |event| {
        sent.lock().unwrap().push(match event {
            Event::Compiling { name, .. } => format!("compiling {name}"),
            Event::Copying { bytes, .. } => format!("copied {bytes}"),
            Event::Replaying { run, .. } => format!("replaying {run}"),
            other => format!("{other:?}"),
        });
    });
    (sandbox, move || std::mem::take(&mut events.lock().unwrap()))
}

#[test]
fn a_program_is_compiled_once_and_again_only_if_its_code_is_damaged() {
    let store = Store::new();
    let wasm = fs::read(module(r#"(module (func (export "_start")))"#)).unwrap();
    let events_of_a_run = || {
        let (sandbox, events) = observed(&store);
        let output = sandbox.run(Command::wasm("tiny", &wasm[..])).unwrap();
        assert_eq!(output.exit_code, 0);
        events()
    };
    assert_eq!(events_of_a_run(), ["compiling tiny"]);
    assert_eq!(events_of_a_run(), [""; 0]);
    let engine = store.host("cache").join(&names_in(&store.host("cache"))[0]);
    let code = engine.join(blake3::hash(&wasm).to_hex().as_str());
    assert!(code.is_file());
    fs::write(code, "cut short").unwrap();
    assert_eq!(events_of_a_run(), ["compiling tiny"]);
}

#[test]
fn long_work_reports_its_progress() {
    const SIZE: usize = 3 << 20;
    let store = Store::new();
    let (sandbox, events) = observed(&store);
    let transfer = Transfer::new(store.host_file("large", noise(1, SIZE)), "/large");
    for copy in [Sandbox::put, Sandbox::get] {
        copy(&sandbox, &transfer).unwrap();
        let events = events();
        assert!(events.len() > 2, "{events:?}");
        assert_eq!(events.last(), Some(&format!("copied {SIZE}")));
    }
    let run = sandbox.run(syscalls(&["clock"; 2000])).unwrap().run;
    events();
    let verdict = sandbox.replay(Replay::new(run)).unwrap();
    assert!(matches!(verdict, Verdict::Identical { .. }));
    assert_eq!(events()[..2], ["replaying 2"; 2]);
}
