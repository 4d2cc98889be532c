//! The host dies while the application holds a write.

use std::sync::{Arc, Mutex, mpsc};

use tapebox::{Command, Mount, Runtime, Sandbox};

use super::app::App;
use super::http::{mount, response, serve, sh};
use crate::browser::Browser;
use crate::support::{Live, Store, code_cache};

const SCRIPT: &str =
    "echo started; echo new > /a; exec 3< /old; rm /old; ln /same /link; echo 2 >> /link
                      echo first > /app/one; echo more > /b; echo hold > /app/two; echo late > /c";
const CHANGED: &str = "A\t/a\nA\t/b\nA\t/link\nD\t/old\nM\t/same\n";

/// Run 1 makes two files. Run 2 is killed at its second write, after `meanwhile`.
fn interrupt(store: &Store, meanwhile: impl FnOnce(&str)) {
    let ((arrived, held), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    let (url, _) = serve(move |request| {
        if request.body == b"hold\n" {
            arrived
                .send(request.header("idempotency-key").unwrap().to_owned())
                .unwrap();
            released.lock().unwrap().recv().unwrap_err();
        }
        response(200, "")
    });
    mount(store, &url, "");
    sh(store, "echo old > /old; echo 1 > /same").ok();
    let live = Live::start(&mut store.command(&["sh", "--config", "box.toml", "-c", SCRIPT]));
    meanwhile(&held.recv().unwrap());
    live.kill().exits(-9);
    drop(release);
}

fn interrupted() -> Store {
    let store = Store::new();
    interrupt(&store, |_| {});
    store
}

#[track_caller]
fn assert_holds_the_run(store: &Store) {
    let run = store.log().into_iter().find(|run| run["id"] == 2).unwrap();
    assert_eq!(run["state"], "interrupted");
    assert!(run["exit_code"].is_null());
    let trace = store.tapebox(&["trace", "2"]).ok();
    assert_eq!(run["calls"], trace.lines().count());
    assert!(
        trace.contains("/app/two") && !trace.contains("\"/c\""),
        "{trace}"
    );
    assert_eq!(store.tapebox(&["diff", "2", "--name-status"]).ok(), CHANGED);
    assert_eq!(store.value::<u64>("SELECT count(*) FROM tape_effects"), 2);
    store.assert_sound();
}

#[test]
fn the_write_is_durable_before_it_is_sent() {
    let (store, fork) = (Store::new(), Store::new());
    interrupt(&store, |key| {
        let sql = "SELECT concat_ws(' ', run, action, path, key, outcome, CAST(p.data AS TEXT))
                   FROM tape_effects e JOIN tape_payloads p ON hash = e.data WHERE number = 2";
        assert_eq!(
            store.value::<String>(sql),
            format!("2 write /app/two {key} hold\n")
        );
        assert_eq!(store.log()[1]["state"], "running");
        store.assert_sound();
        store.tapebox(&["fork", fork.path().to_str().unwrap()]).ok();
    });
    for store in [store, fork] {
        assert_holds_the_run(&store);
        store.tapebox(&["replay", "2"]).says("did not finish");
        assert_eq!(
            store.run(&["cat", "/a", "/b", "/same"]).ok(),
            "new\nmore\n1\n2\n"
        );
        store.run(&["cat", "/c"]).exits(1);
        assert_holds_the_run(&store);
    }
}

#[test]
fn undo_reverts_its_files_and_names_its_effects() {
    let store = interrupted();
    let undone = store.tapebox(&["undo", "2"]);
    undone
        .exits(0)
        .says("2 outside effects cannot be taken back");
    let doubts = undone.stderr.lines().filter(|line| line.contains("/app/"));
    let doubts = doubts.map(|line| line.ends_with("may or may not have happened"));
    assert_eq!(Vec::from_iter(doubts), [false, true]);
    assert_eq!(store.run(&["cat", "/old", "/same"]).ok(), "old\n1\n");
    store.run(&["cat", "/a"]).exits(1);
    store.assert_sound();
}

#[test]
fn history_and_upkeep_take_it_as_any_other_run() {
    let store = interrupted();
    let copy_by = |arguments: &[&str]| {
        let copy = Store::new();
        store
            .tapebox(&[arguments, &[copy.path().to_str().unwrap()]].concat())
            .ok();
        copy
    };
    assert_holds_the_run(&copy_by(&["export", "2"]));

    store.tapebox(&["archive", "1..2"]).ok();
    sh(&store, "echo again > /app/one").ok();
    assert_holds_the_run(&copy_by(&["fork", "--at", "2"]));
    let before = copy_by(&["fork", "--at", "1"]);
    assert_eq!(before.value::<u64>("SELECT count(*) FROM tape_effects"), 0);
    assert_eq!(before.read("/old"), b"old\n");

    let sent = "SELECT count(*) FROM tape_effects e JOIN tape_payloads p ON hash = e.data";
    store.tapebox(&["gc", "1"]).ok();
    assert_eq!(store.value::<u64>(sent), 3);
    store.tapebox(&["gc", "2"]).ok();
    assert_eq!(store.value::<u64>(sent), 1);
    assert_eq!(store.read("/b"), b"more\n");
    store.assert_sound();
}

#[test]
fn the_report_shows_what_was_kept() {
    let store = interrupted();
    store.tapebox(&["report", "2", "-o", "page.html"]).ok();
    let mut page = Browser::open(&store.host("page.html"));
    page.click("#run-2", "");
    let notes = page.texts(".note");
    assert!(
        notes.len() == 1 && notes[0].contains("had not ended"),
        "{notes:?}"
    );
    let cards = page.texts(".card").concat();
    assert!(
        cards.contains("started") && cards.contains("/app/two"),
        "{cards}"
    );
}

#[test]
fn a_retry_under_its_key_is_refused_and_sends_nothing() {
    // A fork has the store as a crash at that moment would leave it.
    let (crashed, runtime) = (Store::new(), Runtime::with_cache(code_cache()).unwrap());
    let store = Store::new();
    let sandbox = Sandbox::new(&runtime, store.path());
    let (source, target) = (sandbox.clone(), crashed.path());
    let app = Arc::new(App::with_hook(move |_, verb, _| {
        if verb == "write" {
            source.fork(&target).unwrap();
        }
        Ok(())
    }));
    let command = || {
        let command = Command::script("echo done > /app/status").idempotency_key("k");
        command.mount("/app", Mount::provider(app.clone()))
    };
    assert_eq!(sandbox.run(command()).unwrap().exit_code, 0);
    let retried = Sandbox::new(&runtime, crashed.path()).run(command());
    assert!(retried.unwrap_err().to_string().contains("interrupted"));
    assert_eq!(app.take_changes().len(), 1);
}

#[test]
fn its_rows_are_under_the_hash_chain() {
    let store = interrupted();
    store.execute("UPDATE tool_calls SET parameters = replace(parameters, '/app/two', '/app/six')");
    assert!(
        store
            .tapebox(&["check"])
            .exits(1)
            .to_string()
            .contains("run 2: its rows")
    );
}

#[test]
fn a_table_of_an_sdk_keeps_the_rows_consecutive() {
    let store = Store::new();
    store.run(&["true"]).ok();
    store.execute(
        "DELETE FROM tape_runs; DROP TABLE tool_calls;
         CREATE TABLE tool_calls (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL,
             parameters TEXT, result TEXT, error TEXT, status TEXT NOT NULL DEFAULT 'pending',
             started_at INTEGER NOT NULL, completed_at INTEGER, duration_ms INTEGER)",
    );
    interrupt(&store, |_| {});
    assert_holds_the_run(&store);
}
