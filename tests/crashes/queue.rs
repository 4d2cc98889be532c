//! Writers go in the order in which they came, and readers do not wait for them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Live, Outcome, Store, names_in};

fn holder(store: &Store) -> Live {
    let mut tee = Live::start(&mut store.command(&["run", "tee", "/file"]));
    tee.send("started\n");
    tee.expect("started");
    tee
}

/// Starts a writer that sets the key, and returns once the kernel lists it as waiting.
fn waiter(store: &Store, key: &str) -> Child {
    let inode = format!(
        ":{} ",
        fs::metadata(store.host("agent.db-lock")).unwrap().ino()
    );
    let last_place = || {
        let locks = fs::read_to_string("/proc/locks").unwrap();
        let ranges = locks.lines().filter_map(|line| line.split_once(&inode));
        (ranges.filter_map(|(_, range)| range.split(' ').next()?.parse::<u64>().ok())).max()
    };
    // The list can miss a lock while others on the machine change.
    let before = (0..5).map(|_| last_place()).max().unwrap();
    let mut command = store.command(&["--wait", "600", "kv", "set", key, "1"]);
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    while last_place() <= before {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    child
}

fn keys_in_order(store: &Store) -> String {
    let log = store.log();
    (log[1..].iter().map(|run| run["argv"][2].as_str().unwrap())).collect()
}

#[test]
fn writers_go_in_the_order_in_which_they_came() {
    let store = Store::new();
    let first = holder(&store);
    let waiters = ["a", "b", "c", "d", "e", "f", "g", "h"].map(|key| waiter(&store, key));
    first.finish().ok();
    store.tapebox(&["kv", "set", "z", "1"]).ok();
    for child in waiters {
        Outcome::wait_for(child).ok();
    }
    assert_eq!(keys_in_order(&store), "abcdefghz");
    assert_eq!(names_in(&store.host("")), ["agent.db"]);
}

#[test]
fn a_waiter_that_dies_or_is_suspended_holds_up_nobody() {
    let store = Store::new();
    let first = holder(&store);
    let [mut dead, suspended, last] = ["a", "b", "c"].map(|key| waiter(&store, key));
    dead.kill().unwrap();
    Outcome::wait_for(dead).exits(-9);
    kill_process(Pid::from_child(&suspended), Signal::STOP).unwrap();
    first.finish().ok();
    let last = Outcome::wait_for(last);
    kill_process(Pid::from_child(&suspended), Signal::CONT).unwrap();
    last.ok();
    Outcome::wait_for(suspended).ok();
    assert_eq!(keys_in_order(&store), "cb");
    assert_eq!(names_in(&store.host("")), ["agent.db"]);
}

#[test]
fn the_busy_error_comes_only_after_the_wait() {
    let store = Store::new();
    let (first, started) = (holder(&store), Instant::now());
    let outcome = store.tapebox(&["--wait", "0.5", "kv", "set", "key", "1"]);
    assert!(started.elapsed() >= Duration::from_millis(500));
    outcome.exits(125).says("still writing to it after 500ms");
    first.finish().ok();
    assert_eq!(names_in(&store.host("")), ["agent.db"]);
}

#[test]
fn readers_do_not_wait_for_a_huge_transaction() {
    let store = Store::new();
    store.write("/file", "before");
    let mut run = holder(&store);
    let line = "x".repeat(30_000);
    while fs::metadata(store.host("agent.db-wal")).unwrap().len() < 20 << 20 {
        run.send(&format!("{line}\n"));
        run.expect(&line);
    }
    // The writer cannot end before these have, so a reader that waited would fail.
    assert_eq!(store.read("/file"), b"before");
    assert_eq!(store.log()[1]["state"], "running");
    store.tapebox(&["kv", "list"]).ok();
    store.assert_sound();
    run.finish().ok();
    assert_eq!(names_in(&store.host("")), ["agent.db"]);
}

#[test]
fn a_reader_finds_no_store_or_a_whole_one() {
    let runtime = tapebox::Runtime::with_cache(crate::support::code_cache()).unwrap();
    for _ in 0..10 {
        let store = Store::new();
        let sandbox = tapebox::Sandbox::new(&runtime, store.path());
        let mut writer = store.command(&["kv", "set", "key", "1"]).spawn().unwrap();
        while writer.try_wait().unwrap().is_none() {
            match sandbox.check() {
                Ok(report) => assert_eq!(report.problems, [""; 0]),
                Err(error) => assert!(matches!(error, tapebox::Error::NoStore { .. }), "{error}"),
            }
        }
        assert!(writer.wait().unwrap().success());
        assert_eq!(sandbox.kv_get("key").unwrap().unwrap(), "1");
    }
}

#[test]
fn the_log_of_a_deleted_store_does_not_enter_a_new_one() {
    let store = Store::new();
    holder(&store).kill().exits(-9);
    fs::remove_file(store.path()).unwrap();
    store.tapebox(&["kv", "set", "key", "1"]).ok();
    assert_eq!(store.log().len(), 1);
    store.assert_sound();
}
