//! Mounts, access rules and databases: what the model is told of them, and that every tool obeys them.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use super::client::{Client, assert_has};
use crate::support::{Store, component, guest};

const CONFIG: &str = r#"
mount = ["repo:/repo"]
read-only = ["/repo/LICENSE"]
hide = ["/repo/.env"]
cwd = "/repo"
timeout = 90

[databases.wiki]
sqlite = "wiki.db"
mounts."/wiki" = "SELECT path, body AS content FROM pages"

[databases.gone]
sqlite = "gone.db"
"#;

#[test]
fn an_agent_works_on_a_repository_and_a_database_and_it_all_replays_without_them() {
    let store = Store::new();
    store.host_file("agent.toml", CONFIG);
    let readme = store.host_file("repo/README", "old title\n");
    store.host_file("repo/LICENSE", "terms\n");
    store.host_file("repo/.env", "secret\n");
    let pages = "CREATE TABLE pages (path TEXT, body TEXT);
                 INSERT INTO pages VALUES ('a.md', 'figs'), ('b.md', 'pears')";
    let wiki = Connection::open(store.host("wiki.db")).unwrap();
    wiki.execute_batch(pages).unwrap();
    let probe = guest("syscalls");
    store.tapebox(&["tool", "add", "probe", &probe]).ok();

    let mut client = Client::start(&store, &["--config", "agent.toml"]);
    let description = client.description();
    for words in [
        "no network",
        "after 90 seconds",
        "Read-only: /repo/LICENSE",
        "/repo is a directory of the user's",
        "/wiki is a database's rows",
        "wiki (SQLite) has pages(path TEXT, body TEXT)",
        "gone (SQLite) did not answer",
        " jq ",
        " probe ",
    ] {
        assert_has(&description, words);
    }
    for unsaid in [".env", "wiki.db", "gone.db", "file:read"] {
        assert!(!description.contains(unsaid), "{description}");
    }

    let count = client.output("sql --tsv wiki 'SELECT count(*) AS n FROM pages'");
    assert_eq!(count, "n\n2\n");
    let page = client.call("read_file", json!({ "path": "/wiki/b.md" }));
    assert_eq!(page.ok(), "pears");
    let edit = json!({ "path": "README", "old_string": "old", "new_string": "new" });
    client.call("edit_file", edit).ok();
    let write = |path| json!({ "path": path, "content": "text\n" });
    client.call("write_file", write("docs/new")).ok();
    assert_eq!(client.output("cat README docs/*"), "new title\ntext\n");
    assert_has(client.call("history", json!({})).ok(), "  M /repo/README\n");
    assert_has(
        client.call("undo", json!({ "run": 5 })).ok(),
        "D /repo/docs/new",
    );

    client.output("ln -s .env link");
    for path in [".env", "link"] {
        let read = client.call("read_file", json!({ "path": path }));
        assert_has(read.error(), "No such file");
    }
    for path in ["LICENSE", ".env", "link", "/wiki/a.md"] {
        client.call("write_file", write(path)).error();
    }
    let edit = json!({ "path": "LICENSE", "old_string": "terms", "new_string": "" });
    client.call("edit_file", edit).error();
    assert_eq!(
        client.output("rm link; cat LICENSE; ls -A"),
        "terms\nLICENSE\nREADME\n"
    );
    client.finish();

    assert_eq!(fs::read(&readme).unwrap(), b"old title\n");
    store.tapebox(&["apply", "repo:/repo"]).ok();
    assert_eq!(fs::read(&readme).unwrap(), b"new title\n");
    fs::remove_dir_all(store.host("repo")).unwrap();
    fs::remove_file(store.host("wiki.db")).unwrap();
    store.assert_sound();
}

#[test]
fn an_applications_refusal_reaches_the_model_and_undo_names_what_it_accepted() {
    let (store, wasm) = (Store::new(), component("notes"));
    let config = format!("[providers.'/notes']\ncomponent = '{wasm}'\nstate = 'notes.state'");
    store.host_file("agent.toml", config);
    store.write("/jail/.keep", "");
    let mut client = Client::start(&store, &["--config", "agent.toml", "--root", "/jail"]);
    assert_has(client.description(), "/notes is a live application's state");
    let write = |content| json!({ "path": "/notes/new/a", "content": content });
    client.call("write_file", write("a plan")).ok();
    let edit = |new| json!({ "path": "/notes/new/a", "old_string": "plan", "new_string": new });
    let refusals = [
        client.call("write_file", write("a secret")).error(),
        client.call("edit_file", edit("secret")).error(),
    ];
    for refusal in refusals {
        assert_has(&refusal, "/notes/new/a: Permission denied: ");
        assert_has(&refusal, ": no secrets");
    }
    client.call("edit_file", edit("list")).ok();

    let undone = client.call("undo", json!({ "run": 2 })).ok();
    let effects = "could not be taken back:\n  create /notes/new\n  create /notes/new/a\n";
    assert_has(undone, effects);
    let read = client.call("read_file", json!({ "path": "/notes/new/a" }));
    assert_eq!(read.ok(), "a list");
    client.finish();
    store.assert_sound();
}

#[test]
fn a_dry_run_says_that_nothing_is_kept() {
    let store = Store::new();
    let mut client = Client::start(&store, &["--dry-run", "--cwd", "/tmp"]);
    assert_has(client.description(), "discarded");
    let wrote = client.call("write_file", json!({ "path": "a", "content": "" }));
    assert_has(wrote.notices(), "discards");
    assert_eq!(client.output("cd /; pwd"), "/\n");
    assert_eq!(client.output("pwd; ls"), "/tmp\n");
    assert_has(
        client.call("undo", json!({ "run": 1 })).error(),
        "discarded",
    );
    client.finish();
}

#[test]
fn a_mount_is_described_by_the_path_that_it_has_under_the_root() {
    let store = Store::new();
    store.host_file("repo/src/file", "");
    store.shell("mkdir /jail");
    for (mount, root, seen) in [
        ("repo/src:/repo", "/repo", "/"),
        ("repo:/repo", "/repo/src", "/"),
        ("repo/src:/jail/src", "/jail", "/src"),
        ("repo/src:/src", "/jail", "/src"),
    ] {
        let mut client = Client::start(&store, &["--mount", mount, "--root", root]);
        assert_has(
            client.description(),
            &format!("\n{seen} is a directory of the user's"),
        );
        client.output(&format!("cat {seen}/file"));
        client.finish();
    }
}
