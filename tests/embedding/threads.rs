//! Async runs, and a host with many threads.

use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::{fs, thread};

use tapebox::{
    Cancellation, Command, Database, Error, Limits, Mount, Output, Pool, Precompile, Replay,
    Running, Runtime, Sandbox, Selection, State, ToolCall,
};

use super::{RUNTIME, in_memory, sh};
use crate::support::{Store, module};

/// A command that holds the store until it is stopped, and a way to wait for its start.
fn endless() -> (Command, impl FnOnce() -> BufReader<PipeReader>) {
    let (reader, writer) = io::pipe().unwrap();
    let command = Command::script("echo kept > file; echo started; while :; do :; done");
    let started = || {
        let (mut reader, mut line) = (BufReader::new(reader), String::new());
        reader.read_line(&mut line).unwrap();
        assert_eq!(line, "started\n");
        reader
    };
    (command.stdout(writer), started)
}

fn exit_codes(sandbox: &Sandbox) -> Vec<Option<u8>> {
    let runs = sandbox.runs(&Selection::default()).unwrap();
    runs.iter().map(|run| run.exit_code).collect()
}

#[test]
fn the_types_cross_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    fn sent<T: Send + 'static>() {}
    shared::<(Runtime, Sandbox, Cancellation, Limits, Mount, Database)>();
    shared::<(Error, Output, ToolCall, Pool, Precompile, Running)>();
    sent::<(Command, Replay)>();
}

#[tokio::test]
async fn one_thread_drives_runs_that_wait_for_each_other() {
    let (reader, writer) = io::pipe().unwrap();
    let counting = in_memory().run_async(Command::script("wc -l").stdin(reader));
    let counting = tokio::spawn(counting);
    tokio::task::yield_now().await;
    let listing = in_memory().run_async(Command::script("seq 1000").stdout(writer));
    assert_eq!(listing.await.unwrap().exit_code, 0);
    assert_eq!(counting.await.unwrap().unwrap().stdout, b"1000\n");

    let missing = in_memory().run_async(Command::new("nothing")).await;
    assert!(matches!(missing, Err(Error::ToolNotFound { .. })));
}

#[tokio::test]
async fn dropping_the_future_cancels_its_run_and_no_other() {
    let (shared, dropped, other) = (Cancellation::default(), in_memory(), in_memory());
    let start = |sandbox: &Sandbox| {
        let (command, started) = endless();
        (sandbox.run_async(command.cancellation(&shared)), started())
    };
    let (running, going_on) = (start(&dropped), start(&other));
    drop(running);
    assert_eq!(exit_codes(&dropped), [Some(130)]);
    let cat = Command::script("cat file").cancellation(&shared);
    assert_eq!(dropped.run_async(cat).await.unwrap().stdout, b"kept\n");

    assert!(shared.cancel());
    assert_eq!(going_on.0.await.unwrap().state, State::Stopped);
    let late = Command::script("sleep 100").cancellation(&shared);
    assert_eq!(other.run_async(late).await.unwrap().exit_code, 130);
}

#[tokio::test]
async fn an_abandoned_run_stops_waiting_for_the_store() {
    let store = Store::new();
    for sandbox in [in_memory(), Sandbox::new(&RUNTIME, store.path())] {
        let (command, started) = endless();
        let holder = (sandbox.run_async(command), started());
        let cancellation = Cancellation::default();
        let waiting = sandbox.run_async(Command::new("true").cancellation(&cancellation));
        thread::sleep(std::time::Duration::from_millis(50));
        assert!(!cancellation.abandon());
        assert!(matches!(waiting.await, Err(Error::Cancelled)));
        drop(holder);
        sh(&sandbox, "true");
        assert_eq!(exit_codes(&sandbox), [Some(130), Some(0)]);
    }
}

#[test]
fn a_replay_can_be_cancelled() {
    let (sandbox, cancellation) = (in_memory(), Cancellation::default());
    sh(&sandbox, "echo hi");
    cancellation.cancel();
    let replay = Replay::new(1).cancellation(&cancellation);
    assert!(matches!(sandbox.replay(replay), Err(Error::Cancelled)));
}

#[test]
fn a_sink_that_panics_fails_its_run() {
    struct Broken;
    impl Write for Broken {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            panic!("in a sink")
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let outcome = in_memory().run(Command::script("echo hi").stdout(Broken));
    assert!(matches!(outcome, Err(Error::Undelivered { .. })));
}

#[test]
fn threads_compile_wasm_while_others_hold_stores() {
    let cache = Store::new();
    let runtime = Runtime::with_cache(cache.host("cache")).unwrap();
    let work = |thread: u8| {
        let store = Store::new();
        let sandbox = Sandbox::new(&runtime, store.path());
        for status in (0..4).map(|round| thread * 4 + round) {
            let exit = module(&format!(
                r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
                           (memory (export "memory") 1)
                           (func (export "_start") (call $exit (i32.const {status}))))"#
            ));
            let output = sandbox.run(Command::wasm("exit", fs::read(exit).unwrap()));
            assert_eq!(output.unwrap().exit_code, status);
        }
        assert_eq!(sandbox.check().unwrap().problems, [""; 0]);
    };
    thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || work(thread));
        }
    });
}
