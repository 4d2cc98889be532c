//! The tools `history` and `undo`, and what they keep from an agent.

use serde_json::json;

use super::client::{Client, assert_has};
use crate::support::Store;

#[test]
fn history_lists_the_changes_and_undo_reverts_them_or_names_the_conflict() {
    let store = Store::new();
    let mut client = Client::start(&store, &["--session", "mine"]);
    client.output("echo 1 > a\necho 1 > b");
    let write = json!({ "path": "a", "content": "2\n" });
    client.call("write_file", write).ok();
    client.bash("rm b; false");
    let history = [
        "run 3 (exit code 1): rm b; false\n  D /b\n",
        "run 2 (exit code 0): write_file a\n  M /a\n",
        "run 1 (exit code 0): echo 1 > a\\necho 1 > b\n  A /a\n  A /b\n",
    ];
    assert_eq!(client.call("history", json!({})).ok(), history.concat());
    let pages = client.pages("history", json!({ "limit": 1 }));
    assert_eq!(pages, [history[0].to_owned(), history[1..].concat()]);

    let mut undo = |run: u64| client.call("undo", json!({ "run": run }));
    let conflict = "Nothing was undone: since run 1, later work has touched\n  /a\n  /b\n\
        That work includes your runs 2,3.\n";
    assert_eq!(undo(1).error(), conflict);
    assert_eq!(undo(2).ok(), "Undid run 2, as run 4.\n  M /a\n");
    assert_eq!(store.read("/a"), b"1\n");
    undo(4).ok();
    assert_eq!(store.read("/a"), b"2\n");
    client.output("kept=yes");
    client.finish();

    let mut client = Client::start(&store, &["--session", "mine"]);
    client.call("undo", json!({ "run": 3 })).ok();
    assert_eq!(client.output("echo $kept; cat b"), "yes\n1\n");
    client.finish();
    store.assert_sound();
}

#[test]
fn an_agent_reaches_no_run_that_was_made_under_other_rules() {
    let store = Store::new();
    let script = "mkdir -p /jail /private; echo secret | tee /private/key";
    store.tapebox(&["sh", "--session", "s", "-c", script]).ok();
    for options in [
        &["--session", "s", "--root", "/jail"][..],
        &["--session", "s", "--hide", "/private"],
        &["--session", "s", "--read-only", "/private"],
        &["--session", "s", "--dry-run"],
        &["--session", "another"],
    ] {
        let mut client = Client::start(&store, options);
        assert_eq!(client.call("history", json!({})).ok(), "No runs.");
        for tool in ["undo", "read_output"] {
            let refusal = client.call(tool, json!({ "run": 1 })).error();
            assert_has(refusal, "you have no run 1");
        }
        client.finish();
    }
    assert_eq!(store.log().len(), 1);
}

#[test]
fn history_has_the_agents_undos_and_reads_no_run_that_it_does_not_list() {
    for rules in [&[][..], &["--hide", "/private"]] {
        let store = Store::new();
        store.shell("true");
        let mut client = Client::start(&store, &[&["--session", "s"], rules].concat());
        client.output("echo > a");
        client.call("undo", json!({ "run": 2 })).ok();
        store.tapebox(&["sh", "--session", "s", "-c", ":"]).ok();
        store.execute("UPDATE tape_runs SET argv = 'damaged' WHERE id = 1");
        let own = "run 3 (exit code 0): undo 2\n  D /a\nrun 2 (exit code 0): echo > a\n  A /a\n";
        let shared = if rules.is_empty() {
            "run 4 (exit code 0): :\n"
        } else {
            ""
        };
        assert_eq!(
            client.call("history", json!({})).ok(),
            [shared, own].concat()
        );
        client.finish();
    }
}

#[test]
fn paths_are_the_agents_own_and_a_conflict_names_nothing_hidden() {
    let store = Store::new();
    let outside = |script: &str| store.tapebox(&["sh", "-c", script]).ok();
    outside("mkdir -p /agents/one; ln -s agents/one /jail");
    let options = ["--root", "/jail", "--hide", "/made/secret"];
    let mut client = Client::start(&store, &options);
    client.output("mkdir made; echo > made/a; echo > moved; echo > linked");
    outside("cd /jail; echo > made/secret; echo >> made/a; mv moved /secret-place");
    outside("ln /jail/linked /secret-link");
    let history = client.call("history", json!({})).ok();
    assert!(history.ends_with("  A /linked\n  A /made/a\n  A /moved\n"));

    let conflict = client.call("undo", json!({ "run": 2 })).error();
    for named in ["/linked", "/made/a", "/moved", "something in /made"] {
        assert_has(&conflict, &format!("\n  {named}\n"));
    }
    for unnamed in ["secret", "agents", "jail"] {
        assert!(!conflict.contains(unnamed), "{conflict}");
    }
    client.finish();
}
