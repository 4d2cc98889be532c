//! The log, traces, diffs, undo, replay and downloads.

use std::fs;

use serde_json::{Value, json};

use super::Server;
use crate::support::Store;

#[test]
fn the_log_is_the_command_lines_a_page_at_a_time() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    for run in 1..=45 {
        let session = if run % 9 == 0 { "rare" } else { "usual" };
        (server.post("agent/runs", json!({ "script": ":", "session": session }))).ok();
    }
    let whole = json!({ "runs": store.log(), "before": null });
    assert_eq!(server.get("agent/log").json(), whole);
    let page = |query: &str| {
        let log = server.get(&format!("agent/log?{query}")).json();
        let ids = log["runs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|run| run["id"].as_u64().unwrap());
        (Vec::from_iter(ids), log["before"].as_u64())
    };
    assert_eq!(page("limit=20"), (Vec::from_iter(26..=45), Some(26)));
    assert_eq!(page("limit=25&before=26"), (Vec::from_iter(1..=25), None));
    assert_eq!(
        page("session=rare&limit=2&before=45"),
        (vec![27, 36], Some(27))
    );
    assert_eq!(page("before=0"), (vec![], None));
    server.get("agent/log?limit=0").is_invalid("limit");
    server.get("agent/log?n=1").is_invalid("unknown field");
}

#[test]
fn a_page_of_long_scripts_ends_early() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    for _ in 0..4 {
        server.run("agent", &"#".repeat(1_500_000)).ok();
    }
    assert_eq!(server.get("agent/log").json()["before"], 2);
}

#[test]
fn a_trace_is_the_command_lines_a_page_at_a_time() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    server.run("agent", "echo a > /a; cat /a /absent").ok();
    server.run("agent", "true").ok();
    let expected: Vec<Value> = store.tapebox(&["trace", "1", "--json"]).json_lines();
    let page =
        |after: &Value| (server.get(&format!("agent/runs/1/trace?limit=7&after={after}"))).json();
    for is_archived in [false, true] {
        if is_archived {
            store.tapebox(&["archive"]).ok();
        }
        let (mut calls, mut after) = (Vec::new(), json!(0));
        while !after.is_null() {
            let page = page(&after);
            assert!((1..=7).contains(&page["calls"].as_array().unwrap().len()));
            calls.extend_from_slice(page["calls"].as_array().unwrap());
            after = page["after"].clone();
        }
        assert_eq!(calls, expected);
        for beyond in [expected.len() as u64, u64::MAX] {
            assert_eq!(page(&json!(beyond)), json!({ "calls": [], "after": null }));
        }
    }
    server.get("agent/runs/3/trace").fails(404, "no_such_run");
    server.get("agent/runs/last/trace").is_invalid("id");
}

#[test]
fn a_page_of_a_trace_does_not_read_the_calls_before_it() {
    let store = Store::new();
    store.shell("echo a > /a; cat /a");
    let expected: Vec<Value> = store.tapebox(&["trace", "1", "--json"]).json_lines();
    store.execute("UPDATE tool_calls SET name = x'ff' WHERE id = 3");
    store.tapebox(&["trace", "1"]).exits(125);
    let page = Server::on(&store, &[]).get("agent/runs/1/trace?after=3");
    assert_eq!(page.json()["calls"], json!(expected[3..]));
}

#[test]
fn runs_are_compared_and_undone() {
    let store = Store::new();
    let server = Server::with_config(&store, "[profiles.small]\nmax-output = 100");
    server.run("agent", "echo 1 > /a; echo 1 > /b").stdout();
    server.run("agent", "echo 2 > /a").stdout();
    for (url, words) in [
        ("2/diff", &["2"][..]),
        ("1..2/diff", &["1..2"]),
        ("1../diff?path=/b", &["1..", "/b"]),
    ] {
        let patch = store.tapebox(&[&["diff"], words].concat()).ok();
        assert!(patch.contains("@@"));
        assert_eq!(server.get(&format!("agent/runs/{url}")).text(), patch);
    }
    let small = server.tenant("agent", "small");
    small.get("agent/runs/1/diff").fails(422, "stopped");
    server.get("agent/runs/3/diff").fails(404, "no_such_run");

    let undo = |runs: &str, body| server.post(&format!("agent/runs/{runs}/undo"), body);
    let message = undo("1", json!({})).fails(409, "conflict")["message"].to_string();
    assert!(message.contains("/a"), "{message}");
    undo("2", json!({ "force": true })).is_invalid("force");
    undo("9", json!({})).fails(404, "no_such_run");
    assert_eq!(
        undo("2", json!({})).json(),
        json!({ "run": 3, "reverted": [2], "effects": [] })
    );
    assert_eq!(store.read("/a"), b"1\n");
}

#[test]
fn a_replay_gives_the_output_again_or_the_first_difference() {
    let store = Store::new();
    let server = Server::with_config(&store, "[profiles.small]\nmax-output = 4");
    let stdout = server
        .run("agent", "echo $RANDOM$RANDOM. > /a; date; cat /a")
        .stdout();
    store.write("/b", "");
    let replay = |run: u32| server.post(&format!("agent/runs/{run}/replay"), json!({}));
    let expected = json!({
        "identical": true,
        "calls": store.log()[0]["calls"],
        "stdout": stdout,
        "stderr": "",
        "truncated": false,
    });
    assert_eq!(replay(1).json(), expected);
    let cut = (server.tenant("agent", "small")).post("agent/runs/1/replay", json!({}));
    assert_eq!(cut.json()["stdout"], stdout[..4]);
    assert_eq!(cut.json()["truncated"], true);
    replay(2).fails(409, "not_replayable");

    let edit = "UPDATE tool_calls SET name = 'sys.yield' WHERE id = 2";
    (rusqlite::Connection::open(store.path())
        .unwrap()
        .execute(edit, []))
    .unwrap();
    let different = replay(1).json();
    assert_eq!(different["identical"], false);
    assert_eq!(different["difference"]["call"], 2);
}

#[test]
fn a_download_is_whole_though_a_run_goes_on() {
    let (store, copy) = (Store::new(), Store::new());
    let server = Server::on(&store, &[]);
    server.run("agent", "echo before > /a").stdout();
    let _connection = server.send_run("agent", "echo during > /a; sleep 50");
    server.await_state("agent", "running");
    let download = server.get("agent/download");
    let disposition = &download.headers["content-disposition"];
    assert_eq!(disposition, "attachment; filename=\"agent.db\"");
    fs::write(copy.path(), download.ok()).unwrap();
    assert_eq!(copy.read("/a"), b"before\n");
    assert_eq!(copy.log().len(), 1);
    copy.assert_sound();
}

#[test]
fn only_a_script_or_a_put_creates_a_store() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    store.assert_unchanged_by(|| {
        let reads = [
            "files",
            "files/a",
            "tools",
            "log",
            "runs/1/trace",
            "runs/1/diff",
            "download",
        ];
        let others = [
            server.delete("agent/files/a"),
            server.delete("agent/tools/a"),
            server.post("agent/runs/1/undo", json!({})),
            server.post("agent/runs/1/replay", json!({})),
        ];
        let reads = reads.map(|path| server.get(&format!("agent/{path}")));
        for answer in reads.into_iter().chain(others) {
            answer.fails(404, "no_such_store");
        }
    });
}
