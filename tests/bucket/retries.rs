//! Idempotency keys.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::thread;
use std::time::Duration;

use tapebox::{Cancellation, Command, Error, Limit, Limits, Mount, Output, Sandbox, Selection};

use super::{RUNTIME, count_runs, sh};
use crate::support::Store;

const SCRIPT: &str = "echo x >> /count; echo $RANDOM; seq 30000; echo oops >&2; exit 3";

fn new_sandbox() -> (Store, Sandbox) {
    let store = Store::new();
    let sandbox = Sandbox::new(&RUNTIME, store.path());
    (store, sandbox)
}

fn keyed(script: &str) -> Command {
    Command::script(script).idempotency_key("key")
}

#[track_caller]
fn assert_same(retry: &Output, first: &Output) {
    assert!(format!("{retry:?}") == format!("{first:?}"));
}

#[test]
fn a_retry_gets_the_first_output_and_runs_nothing() {
    let (store, sandbox) = new_sandbox();
    let first = sandbox.run(keyed(SCRIPT)).unwrap();
    assert_eq!((first.exit_code, &first.stderr[..]), (3, &b"oops\n"[..]));
    store.assert_unchanged_by(|| assert_same(&sandbox.run(keyed(SCRIPT)).unwrap(), &first));

    let sink = File::create(store.host("out")).unwrap();
    let streamed = sandbox.run(keyed(SCRIPT).stdout(sink)).unwrap();
    assert!(streamed.stdout.is_empty() && streamed.stderr == first.stderr);
    assert!(fs::read(store.host("out")).unwrap() == first.stdout);

    let other = sandbox.run(keyed(SCRIPT).idempotency_key("other"));
    assert_eq!(other.unwrap().run, 2);
    assert_eq!(store.read("/count"), b"x\nx\n");
    store.assert_sound();
}

#[test]
fn retries_at_the_same_moment_run_once() {
    let (store, sandbox) = new_sandbox();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(sandbox.run(keyed(SCRIPT)).unwrap().run, 1));
        }
    });
    assert_eq!(store.read("/count"), b"x\n");
}

#[test]
fn a_key_belongs_to_one_command() {
    let (store, sandbox) = new_sandbox();
    let command = || keyed("echo hi").env("A", "1").env("B", "2");
    let with_input = || command().stdin(&b"unread"[..]);
    sandbox.run(with_input()).unwrap();
    let others = [
        command(),
        command().stdin(&b"other"[..]),
        with_input().arg("more"),
        with_input().env("A", "2"),
        with_input().clear_env(),
        with_input().cwd("/tmp"),
        with_input().root("/tmp"),
        with_input().no_fs(),
        with_input().session("one"),
        with_input().dry_run(),
        with_input().mount("/host", Mount::host(store.host("directory"))),
        with_input().hide("/secret"),
        with_input().read_only("/secret"),
        with_input().terminals(false, true, false),
    ];
    for (index, other) in others.into_iter().enumerate() {
        let outcome = sandbox.run(other);
        let is_refused = matches!(outcome, Err(Error::KeyReused { run: 1, .. }));
        assert!(is_refused, "{index}: {outcome:?}");
    }
    let reordered = with_input().env("A", "1");
    let retry = sandbox.run(reordered.limits(Limits::default().max_store(1 << 20)));
    assert_eq!(retry.unwrap().stdout, b"hi\n");
    assert_eq!(count_runs(&sandbox).unwrap(), 1);
}

#[test]
fn a_store_in_memory_takes_its_keys_along() {
    let sandbox = Sandbox::in_memory(&RUNTIME).unwrap();
    let first = sandbox.run(keyed(SCRIPT)).unwrap();
    let copy = Sandbox::from_bytes(&RUNTIME, &sandbox.to_bytes().unwrap()).unwrap();
    for sandbox in [sandbox, copy] {
        assert_same(&sandbox.run(keyed(SCRIPT)).unwrap(), &first);
    }
}

#[test]
fn a_retry_learns_why_the_run_ended() {
    let (_store, sandbox) = new_sandbox();
    let limits = Limits::default().max_output(10);
    let first = sandbox.run(keyed("seq 100").limits(limits)).unwrap();
    assert_eq!(first.limit, Some(Limit::Output));
    assert_same(&sandbox.run(keyed("seq 100")).unwrap(), &first);
}

#[test]
fn a_dry_run_keeps_its_key_and_its_input_arrives() {
    let (_store, sandbox) = new_sandbox();
    let command = || keyed("tee /file").stdin(&b"text"[..]).dry_run();
    let first = sandbox.run(command()).unwrap();
    assert_eq!(first.stdout, b"text");
    assert_same(&sandbox.run(command()).unwrap(), &first);
}

#[test]
fn a_cancelled_run_keeps_its_key_only_if_it_changed_something() {
    for (change, is_repeated) in [(":", true), ("echo x >> /count", false)] {
        let (_store, sandbox) = new_sandbox();
        let script = format!("test -e /go && exit; {change}; echo ready; sleep 600");
        let (cancellation, (reader, writer)) = (Cancellation::default(), io::pipe().unwrap());
        let command = keyed(&script).cancellation(&cancellation).stdout(writer);
        let first = thread::scope(|scope| {
            let run = scope.spawn(|| sandbox.run(command).unwrap());
            let line = BufReader::new(reader).lines().next();
            assert_eq!(line.unwrap().unwrap(), "ready");
            cancellation.cancel();
            run.join().unwrap()
        });
        assert_eq!(first.exit_code, 130);
        sh(&sandbox, ": > /go").unwrap();
        let retry = sandbox.run(keyed(&script)).unwrap();
        let expected = if is_repeated { (3, 0) } else { (1, 130) };
        assert_eq!((retry.run, retry.exit_code), expected);
    }
}

#[test]
fn a_key_outlives_archive_undo_and_gc() {
    let (_store, sandbox) = new_sandbox();
    let first = sandbox.run(keyed(SCRIPT)).unwrap();
    sandbox.undo(&Selection::default()).unwrap();
    sandbox.archive(&Selection::default()).unwrap();
    assert_same(&sandbox.run(keyed(SCRIPT)).unwrap(), &first);
    sandbox.gc(&Selection::default()).unwrap();
    let retry = sandbox.run(keyed(SCRIPT));
    assert!(matches!(retry, Err(Error::HistoryLost { run: 1, .. })));
    assert_eq!(count_runs(&sandbox).unwrap(), 2);
}

#[test]
fn a_fork_has_the_keys_of_its_runs_and_an_export_has_none() {
    let (store, sandbox) = new_sandbox();
    let second = || Command::script("echo two").idempotency_key("second");
    sandbox.run(keyed("echo one")).unwrap();
    sandbox.run(second()).unwrap();

    let fork = sandbox.fork_at(store.host("fork.db"), 1).unwrap();
    sh(&fork, "echo other").unwrap();
    assert_eq!(fork.run(keyed("echo one")).unwrap().run, 1);
    let again = fork.run(second()).unwrap();
    assert_eq!((again.run, &again.stdout[..]), (3, &b"two\n"[..]));

    let file = store.host("export.db");
    sandbox.export(&Selection::default(), &file).unwrap();
    assert_eq!(Sandbox::new(&RUNTIME, file).run(second()).unwrap().run, 3);
}

#[test]
fn what_cannot_be_compared_is_refused_before_anything_runs() {
    let (store, sandbox) = new_sandbox();
    let (stalled, _writer) = io::pipe().unwrap();
    let brief = Limits::default().timeout(Duration::from_millis(50));
    let cases = [
        (keyed(":").idempotency_key(""), "1 to 255 bytes"),
        (keyed(":").idempotency_key("k".repeat(256)), "not 256"),
        (keyed(":").stdin(io::repeat(0).take(1 << 40)), "64 MiB"),
        (keyed(":").stdin(stalled).limits(brief), "did not end"),
    ];
    for (command, words) in cases {
        let error = sandbox.run(command).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(!store.path().exists());
    let longest = keyed(":").idempotency_key("k".repeat(255));
    assert_eq!(sandbox.run(longest).unwrap().exit_code, 0);
}
