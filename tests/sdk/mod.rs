//! Stores pass between tapebox and the real AgentFS SDK for Python, in both directions.

mod client;

use serde_json::json;

pub use self::client::Sdk;
use crate::support::{Store, noise};

#[test]
fn tapebox_works_on_a_store_that_the_sdk_made() {
    let (store, mut large) = (Store::new(), noise(1, 150_000));
    let mut search = json!(null);
    Sdk::with(&store, |sdk| {
        sdk.write("/deep/er/large", &large);
        sdk.write("/deep/empty", "");
        sdk.write("/é", "b\na\n");
        sdk.ask(json!(["mkdir", "/deep/hollow"]));
        sdk.ask(json!(["set", "user", { "name": "é" }]));
        search = sdk.ask(json!(["start", "search", { "query": "figs" }]));
    });

    // Before tapebox has added its own tables.
    assert!(store.read("/deep/er/large") == large);
    assert!(store.log().is_empty());
    store.assert_sound();
    let user = store.tapebox(&["kv", "get", "user"]).json_lines();
    assert_eq!(user, [json!({ "name": "é" })]);

    assert_eq!(store.run(&["ls", "/deep"]).ok(), "empty\ner\nhollow\n");
    store.run(&["sort", "-o", "/deep/empty", "/é"]).ok();
    store.expect_syscalls(
        &[],
        "open deep/er/large rw -> 4
         pwrite 4 4094 border  -> 6
         truncate 4 100000     -> ok
         pwrite 4 120000 x     -> 1
         rmdir deep/hollow     -> ok",
    );
    large[4094..4100].copy_from_slice(b"border");
    large.truncate(100_000);
    large.resize(120_000, 0);
    large.push(b'x');

    Sdk::with(&store, |sdk| {
        assert!(sdk.read("/deep/er/large") == large);
        assert_eq!(sdk.read("/deep/empty"), b"a\nb\n");
        assert_eq!(sdk.ask(json!(["list", "/deep"])), json!(["empty", "er"]));
        sdk.ask(json!(["succeed", search, ["a fig"]]));
        let calls = sdk.ask(json!(["calls", "search"]));
        assert_eq!(calls[0]["result"], json!(["a fig"]));
        assert_eq!(sdk.ask(json!(["totals"]))["run"], 3);
    });
    store.assert_sound();
}

#[test]
fn the_sdk_works_on_a_store_that_tapebox_made() {
    let (store, large) = (Store::new(), noise(1, 300_000));
    store.write("/deep/er/large", &large);
    store.run(&["chmod", "600", "/deep/er/large"]).ok();
    store.run(&["ln", "/deep/er/large", "/deep/twin"]).ok();
    store.run(&["truncate", "-s", "200000", "/hole"]).ok();
    store.syscalls(&[], &["mkdir deep"]).ok();
    store.tapebox(&["kv", "set", "ours", "[1, null]"]).ok();

    let theirs = noise(2, 200_000);
    Sdk::with(&store, |sdk| {
        assert!(sdk.read("/deep/twin") == large);
        assert!(sdk.read("/hole") == vec![0; 200_000]);
        assert_eq!(sdk.ask(json!(["list", "/deep"])), json!(["er", "twin"]));
        let stat = sdk.ask(json!(["stat", "/deep/er/large"]));
        assert_eq!(stat["mode"], 0o100600);
        assert_eq!(stat["nlink"], 2);
        assert_eq!(sdk.ask(json!(["get", "ours"])), json!([1, null]));
        let mkdir = &sdk.ask(json!(["calls", "sys.mkdir"]))[0];
        assert_eq!(mkdir["parameters"]["path"], "/deep");
        assert_eq!(mkdir["status"], "error");
        assert_eq!(mkdir["error"], "EEXIST");

        sdk.write("/deep/new/theirs", &theirs);
        sdk.ask(json!(["remove", "/deep/twin"]));
        sdk.ask(json!(["set", "ours", "changed"]));
        let call = sdk.ask(json!(["start", "search", {}]));
        sdk.ask(json!(["succeed", call, "found"]));
    });

    assert!(store.run(&["cat", "/deep/new/theirs"]).exits(0).stdout == theirs);
    assert!(store.read("/deep/er/large") == large);
    assert_eq!(store.tapebox(&["kv", "get", "ours"]).ok(), "\"changed\"\n");
    let query = "SELECT result FROM tool_calls WHERE name = 'search'";
    assert_eq!(store.tapebox(&["sql", query]).ok(), "\"found\"\n");
    store.assert_sound();
}

#[test]
fn a_run_replays_after_the_sdk_has_changed_and_deleted_its_files() {
    let store = Store::new();
    let files = ["/changed", "/moved", "/dir/deleted"];
    for (seed, file) in (1..).zip(files) {
        store.write(file, noise(seed, 100_000));
    }
    let sums = store.run(&[&["md5sum"], &files[..]].concat()).ok();
    Sdk::with(&store, |sdk| {
        sdk.write("/changed", "short");
        sdk.ask(json!(["rename", "/moved", "/elsewhere"]));
        sdk.ask(json!(["remove", "/dir"]));
    });
    assert_eq!(store.read("/changed"), b"short");
    assert_eq!(store.tapebox(&["replay", "4"]).ok(), sums);
    store.run(&["--dry-run", "rm", "/elsewhere"]).ok();
    store.assert_sound();
}

#[test]
fn an_open_sdk_connection_is_named_as_the_cause_of_a_lock() {
    let store = Store::new();
    store.write("/file", "kept");
    Sdk::with(&store, |sdk| {
        assert_eq!(sdk.read("/file"), b"kept");
        store.assert_unchanged_by(|| {
            // Side by side, since each waits a few seconds before it gives up.
            std::thread::scope(|scope| {
                for command in [&["run", "rm", "/file"][..], &["log"]] {
                    let store = &store;
                    scope.spawn(move || {
                        let outcome = store.tapebox(command);
                        outcome.exits(125).says("locked").says("AgentFS SDK");
                    });
                }
            });
        });
        sdk.write("/later", "theirs");
    });
    assert_eq!(store.run(&["cat", "/file", "/later"]).ok(), "kepttheirs");
    assert_eq!(store.log().len(), 2);
}

#[test]
fn the_sdk_goes_on_after_archive_gc_and_export() {
    let store = Store::new();
    store.write("/file", "ours");
    store.run(&["cat", "/file"]).ok();
    store.run(&["cp", "/file", "/copy"]).ok();
    let last: u64 = store.value("SELECT max(id) FROM tool_calls");
    store.tapebox(&["archive"]).ok();
    store.tapebox(&["gc", "2"]).ok();
    let export = Store::new();
    let file = export.path();
    store.tapebox(&["export", "3", file.to_str().unwrap()]).ok();

    for store in [store, export] {
        Sdk::with(&store, |sdk| {
            assert_eq!(sdk.ask(json!(["start", "search", {}])), last + 1);
            sdk.write("/theirs", "text");
            sdk.ask(json!(["rename", "/theirs", "/moved"]));
        });
        assert_eq!(store.run(&["cat", "/moved"]).ok(), "text");
        let query = "SELECT run, path FROM tape_files WHERE access = 'read' AND run > 2";
        assert_eq!(store.tapebox(&["sql", query]).ok(), "3|/file\n4|/moved\n");
        store.assert_sound();
    }
}
