//! A store of tape format 2. Its runs are of the tools that the release bundled, whose wasm it has.
//!
//! | run | what |
//! | --- | --- |
//! | 1, 2 | the shell in a session, with a trap, a fork, a pipe and a job; archived |
//! | 3 | `sql`, and a database's tree; archived |
//! | 4 | a write that a provider took, and one that it refused; archived |
//! | 5, 6 | a change to `/tmp/project`, mounted at `/repo`, and its `apply` |
//! | 7, 8 | changes that are pending there: the shell's, and `file:remove` |
//! | 9 | a request to the HTTP server, with an idempotency key |
//! | 10 | collected |
//! | 11 | killed after a write to a provider |
//! | 12 | `kv set plan` |

use std::fs;

use serde_json::json;

use super::{format_of, store_of};
use crate::serve::Server;
use crate::support::{Store, names_in};

const HEAD: &str = "bcad9fc08736adda6ef1bbed9dd6d4f80f96495eda29f02ab1e34762339d18fa";

const PRINTED: &str = r#"caught
hello, fork
[hello, pipe]
3 /tmp
wiki	SQLite
pages(slug, body)
{"slug":"refunds"}
{"slug":"returns"}
/wiki/refunds /wiki/returns Within 30 days.
1 reconciled
/repo/added /repo/applied /repo/changed /repo/kept /repo/removed
done
"#;

fn second_format() -> Store {
    store_of(include_bytes!("2/store.db"))
}

#[track_caller]
fn assert_history_is_whole(store: &Store) {
    store.tapebox(&["check"]).ok();
    let replay = store.tapebox(&["replay", "1..12"]);
    assert_eq!(replay.ok(), PRINTED);
    replay
        .says("replayed 8 runs with 209 calls")
        .says("sql: wiki: no such column: none\n")
        .says("only a reconciled invoice can be approved\n");
    assert_eq!(
        store.tapebox(&["diff", "7..9", "--name-status"]).ok(),
        "A\t/count\nA\t/repo/added\nM\t/repo/changed\nD\t/repo/removed\n"
    );
    let patch = store.tapebox(&["diff", "2"]).ok();
    assert!(patch.ends_with(" one\n+two\n"), "{patch}");
    let asked = "SELECT parameters ->> 'query' FROM tape_calls WHERE name = 'sys.sql_query'";
    let asked = store.tapebox(&["sql", asked]).ok();
    assert_eq!(asked, "SELECT slug FROM pages\nSELECT none\n");
    store.tapebox(&["replay", "10"]).exits(125).says("gc");
    assert_eq!(store.log()[10]["state"], "interrupted");
    assert_eq!(store.read("/crash"), b"before\n");
    assert_eq!(store.tapebox(&["kv", "get", "plan"]).ok(), "{\"step\":2}\n");
}

#[test]
fn the_second_format_is_read_and_left_as_it_is() {
    let store = second_format();
    store.assert_unchanged_by(|| {
        assert_history_is_whole(&store);
        assert_eq!(store.log().len(), 12);
        assert_eq!(store.head(), HEAD);
    });
    assert_eq!(format_of(&store), 2);
}

#[test]
fn its_session_carries_on_in_this_shell() {
    let store = second_format();
    assert_eq!(store.shell_in("agent", "greet $PWD"), "hello, /tmp\n");
    assert_history_is_whole(&store);
    store.assert_sound();
}

#[test]
fn its_pending_changes_are_seen_and_applied() {
    let store = second_format();
    for (name, text) in [("kept", "kept\n"), ("changed", "old\n"), ("removed", "")] {
        store.host_file(&format!("project/{name}"), text);
    }
    let project = store.host("project").canonicalize().unwrap();
    let relocate = "UPDATE tape_bases SET base = json_replace(base, '$.host', ?)";
    (store.connect().execute(relocate, [project.to_str()])).unwrap();

    let seen = store.sh(&["--mount", "project:/repo"], "cat /repo/*");
    assert_eq!(seen.ok(), "added\nold\nnew\nkept\n");
    let apply = || store.tapebox(&["apply", "project:/repo"]);
    apply().exits(1).says("removed");
    store.host_file("project/removed", "gone\n");
    apply().exits(0).says("applied 3 changes");
    assert_eq!(names_in(&project), ["added", "changed", "kept"]);
    assert_eq!(fs::read(project.join("changed")).unwrap(), b"old\nnew\n");
    assert_history_is_whole(&store);
}

#[test]
fn its_outside_effects_stand_after_an_undo() {
    let store = second_format();
    for (run, key) in [
        ("4", "1a1ba19c02f158c0a58cfda029597e41"),
        ("11", "eeb742b271f7b0f0db42c2accfa06bfe"),
    ] {
        let undo = store.tapebox(&["undo", run]);
        undo.exits(0).says("1 outside effect");
        undo.says("write /invoices/INV-1001/status").says(key);
    }
    store.run(&["test", "!", "-e", "/crash"]).ok();
    store.assert_sound();
}

#[test]
fn its_idempotency_key_still_answers() {
    let store = second_format();
    let server = Server::on(&store, &[]);
    let again = server.run_with_key("agent", "echo counted >> /count; echo done", "once");
    assert_eq!(
        (again.stdout(), &again.json()["run"]),
        ("done\n".into(), &json!(9))
    );
    let other = server.run_with_key("agent", "echo other", "once");
    other.fails(422, "key_reused");
    assert_eq!(store.read("/count"), b"counted\n");
}

#[test]
fn its_runs_can_be_undone_forked_exported_and_archived() {
    let store = second_format();
    store.tapebox(&["fork", "fork.db", "--at", "11"]).ok();
    store.tapebox(&["--db", "fork.db", "check"]).ok();
    let plan = store.tapebox(&["--db", "fork.db", "kv", "get", "plan"]);
    plan.exits(1);
    store.tapebox(&["export", "2..4", "export.db"]).ok();
    let replay = store.tapebox(&["--db", "export.db", "replay", "--all"]);
    replay.exits(0).says("replayed 3 runs with 143 calls");
    store.tapebox(&["archive"]).ok();
    assert_history_is_whole(&store);
    store.tapebox(&["undo", "2"]).ok();
    store.tapebox(&["undo", "7..8"]).ok();
    assert_eq!(store.read("/note"), b"one\n");
    assert_eq!(store.read("/repo/removed"), b"gone\n");
    store.assert_sound();
}
