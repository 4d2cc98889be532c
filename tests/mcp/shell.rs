//! The tool `bash`: its results, its state, its limits and its turn.

use serde_json::{Value, json};

use super::client::{Client, assert_has, wait_until_running};
use crate::support::{Live, Store};

#[test]
fn both_protocols_list_the_tools_and_run_commands() {
    for mode in ["auto", "legacy"] {
        let store = Store::new();
        let mut client = Client::in_mode(mode, &store, &[]);
        let listed = client.ask(json!(["list"]));
        let tools = listed["tools"].as_array().unwrap();
        let names: Vec<_> = tools.iter().map(|t| t["name"].as_str().unwrap()).collect();
        let expected = "bash read_file write_file edit_file read_output history undo";
        assert_eq!(names.join(" "), expected);
        assert_eq!(tools[0]["inputSchema"]["required"], json!(["command"]));
        let timeout = &tools[0]["inputSchema"]["properties"]["timeout"];
        assert_eq!(timeout["type"], "number");
        assert!(!listed.to_string().contains("uint"));
        let fields = json!(["stdout", "stderr", "exit_code", "run"]);
        assert_eq!(tools[0]["outputSchema"]["required"], fields);
        assert_eq!(client.call("history", json!({})).ok(), "No runs.");
        assert!(!store.path().exists());

        let command = "printf é; cat; echo oops >&2; exit 3";
        let reply = client.call("bash", json!({ "command": command }));
        let ran = json!({ "stdout": "é", "stderr": "oops\n", "exit_code": 3, "run": 1 });
        assert_eq!(reply.ran(), ran);
        assert_eq!(reply.ok(), "é\n[stderr]\noops\n[run 1, exit code 3]");

        for (arguments, cause) in [
            (json!({}), "missing field `command`"),
            (json!({ "command": 1 }), "expected a string"),
            (json!({ "command": "", "cwd": "/" }), "unknown field `cwd`"),
            (json!({ "command": "", "timeout": 0 }), "more than 0"),
            (json!({ "command": "a\0b" }), "NUL"),
        ] {
            assert_has(client.call("bash", arguments).error(), cause);
        }
        let unknown = client.call("python", json!({})).0;
        assert_has(unknown["protocolError"].as_str().unwrap(), "no tool");
        client.finish();
        assert_eq!(store.log().len(), 1);
        store.assert_sound();
    }
}

#[test]
fn the_shell_starts_as_the_options_say_and_then_keeps_its_own_state() {
    let store = Store::new();
    store.write("/repo/src/a", "");
    let options = ["--cwd", "/repo", "--env", "A=1", "--env", "B=2"];
    let mut client = Client::start(&store, &options);
    // A shell that is stopped saves nothing, so the options must count once more.
    let stopped = json!({ "command": "cd /; sleep 100", "timeout": 0.1 });
    assert_eq!(client.call("bash", stopped).ran()["exit_code"], 124);
    assert_eq!(client.output("echo $PWD $A $B"), "/repo 1 2\n");
    client.output("cd src; A=3; f() { echo f$1; }");
    assert_eq!(client.output("f $PWD; printenv A B"), "f/repo/src\n3\n2\n");

    let mut other = Client::start(&store, &[]);
    assert_eq!(other.output("echo $PWD $A; rm -r /repo"), "/\n");
    other.finish();
    let ran = client.bash("pwd");
    assert_eq!(ran["stdout"], "/\n");
    assert_has(
        ran["stderr"].as_str().unwrap(),
        "cannot return to /repo/src",
    );
    client.finish();
    store.assert_sound();
}

#[test]
fn a_call_can_lower_the_time_limit_but_not_raise_it_and_learns_why_it_stopped() {
    let store = Store::new();
    let mut client = Client::start(&store, &["--timeout", "1", "--max-output", "100"]);
    for (timeout, told) in [(0.2, "after 200ms"), (1e300, "after 1s")] {
        let arguments = json!({ "command": "sleep 1000", "timeout": timeout });
        let reply = client.call("bash", arguments);
        assert_eq!(reply.ran()["exit_code"], 124);
        assert_has(reply.ran()["stderr"].as_str().unwrap(), told);
        assert_has(reply.ok(), told);
    }
    let ran = client.bash("printf x >&2; yes");
    assert_eq!(ran["exit_code"], 137);
    assert_has(ran["stderr"].as_str().unwrap(), "x\ntapebox: run 3 stopped");
    assert_has(ran["stderr"].as_str().unwrap(), "--max-output");
    client.finish();
    store.assert_sound();
}

#[test]
fn calls_take_turns_in_order_and_a_cancelled_one_stops_or_never_starts() {
    let store = Store::new();
    let mut client = Client::start(&store, &[]);
    let mut start = |command: &str| client.ask(json!(["start", "bash", { "command": command }]));
    start("while :; do :; done");
    start("touch /never");
    for number in 0..10 {
        start(&format!("all+={number}; echo $all"));
    }
    wait_until_running(&store, 1);
    assert_has(client.description(), "no network");
    client.ask(json!(["cancel", 1]));
    client.ask(json!(["cancel", 0]));
    let replies = client.ask(json!(["finish"]));
    let last = &replies[9]["structuredContent"];
    assert_eq!(last["stdout"], "0123456789\n");
    assert_eq!(last["run"], 11);
    assert_eq!(client.bash("test -e /never")["exit_code"], 1);
    client.finish();
    let first: &Value = &store.log()[0];
    assert_eq!(first["state"], "stopped");
    assert_eq!(first["exit_code"], 130);
    store.assert_sound();
}

#[test]
fn a_call_that_waits_for_another_writer_can_be_cancelled() {
    let store = Store::new();
    let mut writer = Live::start(&mut store.command(&["sh", "-c", "echo holding; read"]));
    writer.expect("holding");
    let mut client = Client::start(&store, &["--session", "s"]);
    client.ask(json!(["start", "bash", { "command": "touch /never" }]));
    client.description();
    client.ask(json!(["cancel", 0]));
    // This has its turn only after the cancelled call.
    assert_eq!(client.call("history", json!({})).ok(), "No runs.");
    writer.finish().exits(1);
    assert_eq!(client.bash("test -e /never")["exit_code"], 1);
    client.finish();
    assert_eq!(store.log().len(), 2);
}
