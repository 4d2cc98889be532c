//! Scripts, and what comes of them.

use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::json;

use super::{Answer, Server};
use crate::support::{Store, noise};

#[test]
fn a_run_creates_a_store_that_the_command_line_opens() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let run = server.run("agent", "echo é | tee /note; echo oops >&2; exit 3");
    let expected =
        json!({ "run": 1, "exit_code": 3, "stdout": "é\n", "stderr": "oops\n", "state": "exited" });
    assert_eq!(run.json(), expected);
    assert_eq!(store.read("/note"), "é\n".as_bytes());
    store.write("/note", "from outside");
    assert_eq!(server.run("agent", "cat /note").stdout(), "from outside");
    assert_eq!(server.run("other", "test -e /note").json()["exit_code"], 1);
    store.assert_sound();
}

#[test]
fn what_was_acknowledged_outlives_a_kill() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    server.run("agent", "echo kept > /note").stdout();
    let _connection = server.send_run("agent", "echo lost > /note; sleep 50");
    server.await_state("agent", "running");
    drop(server);
    let server = Server::on(&store, &[]);
    assert_eq!(server.run("agent", "cat /note").stdout(), "kept\n");
    store.assert_sound();
}

#[test]
fn a_run_takes_a_session_a_directory_variables_and_input() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let first = json!({
        "script": "read -r line; kept=$line; echo \"$PWD $WHO ${TAPEBOX_TOKEN-unset}\"",
        "session": "s",
        "cwd": "/tmp",
        "env": { "WHO": "a b" },
        "stdin": "typed\n",
    });
    assert_eq!(
        server.post("agent/runs", first).stdout(),
        "/tmp a b unset\n"
    );
    let next =
        |session| json!({ "script": "echo \"$PWD $kept\"", "session": session, "env": null });
    assert_eq!(
        server.post("agent/runs", next("s")).stdout(),
        "/tmp typed\n"
    );
    assert_eq!(server.post("agent/runs", next("t")).stdout(), "/ \n");
}

#[test]
fn bytes_that_are_not_text_go_both_ways_unchanged() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let encoded = BASE64_STANDARD.encode(noise(1, 300_000));
    let wrapped = format!("{}\n{}\n", &encoded[..76], &encoded[76..]);
    let request = json!({ "script": r"cat; printf 'a\377' >&2", "stdin_base64": wrapped });
    let run = server.post("agent/runs", request).json();
    assert!(run["stdout_base64"] == encoded);
    assert_eq!(run["stderr"], "a\u{fffd}");
    assert_eq!(run["stderr_base64"], "Yf8=");
    let text = server.run("agent", r"printf 'a\0\r\n'").json();
    assert_eq!(text["stdout"], "a\0\r\n");
    assert_eq!(text.get("stdout_base64"), None);
}

#[test]
fn a_stopped_run_says_why() {
    let store = Store::new();
    let config = "[profiles.default]\nmax-output = 10\n[profiles.brief]\ntimeout = 0.2";
    let server = Server::with_config(&store, config);
    let run = server.run("agent", "while :; do echo abc; done").json();
    assert_eq!(run["stdout"], "abc\nabc\nab");
    assert_eq!(run["exit_code"], 137);
    assert_eq!(run["state"], "stopped");
    assert_eq!(run["limit"], "max-output");
    let run = server
        .tenant("agent", "brief")
        .run("agent", "while :; do :; done");
    let run = run.json();
    assert_eq!(run["exit_code"], 124);
    assert_eq!(run["limit"], "timeout");
    assert_eq!(run["reason"], "timed out after 200ms (--timeout)");
}

#[test]
fn a_retry_with_its_key_runs_nothing() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let script = "echo x >> /count; wc -l < /count";
    let first = server.run_with_key("agent", script, "k").json();
    let second_server = Server::on(&store, &[]);
    assert_eq!(
        second_server.run_with_key("agent", script, "k").json(),
        first
    );
    (server.run_with_key("agent", "true", "k")).fails(422, "key_reused");
    assert_eq!(server.run_with_key("agent", script, "l").stdout(), "2\n");
    for key in ["", &"k".repeat(129)] {
        (server.run_with_key("agent", script, key)).is_invalid("Idempotency-Key");
    }
}

#[test]
fn a_key_is_refused_where_it_would_not_make_a_retry_safe() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    server.run("agent", "echo > /a").stdout();
    let send = |method, path| Answer::on(server.raw(method, path, "Idempotency-Key: k", ""));
    for (method, path) in [("POST", "agent/runs/1/undo"), ("DELETE", "agent/tools/a")] {
        send(method, path).is_invalid("Idempotency-Key");
    }
    send("POST", "agent/runs/1/replay").ok();
    assert_eq!(send("GET", "agent/files/a").text(), "\n");
}

#[test]
fn runs_that_come_together_take_turns() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let increment = || {
        server
            .run("agent", "read n < /n; echo $((n + 1)) > /n")
            .stdout()
    };
    thread::scope(|scope| (0..24).for_each(|_| drop(scope.spawn(increment))));
    assert_eq!(store.read("/n"), b"24\n");
}

#[test]
fn a_wrong_request_is_refused_and_creates_nothing() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let with =
        |field: &str, value| server.post("agent/runs", json!({ "script": "true", field: value }));
    store.assert_unchanged_by(|| {
        for field in ["timeout", "memory", "mount", "config", "profile", "root"] {
            with(field, json!("1")).is_invalid(&format!("unknown field `{field}`"));
        }
        with("env", json!({ "A": 1 })).is_invalid("env.A");
        with("env", json!({ "A=B": "" })).is_invalid("name of a variable");
        let many = (0..1025).map(|n| (format!("V{n}"), "")).collect();
        with("env", many).is_invalid("1024");
        with("session", json!("a/b")).is_invalid("slash");
        with("stdin_base64", json!("!")).is_invalid("stdin_base64");
        with("script", json!("\0")).is_invalid("NUL");
        with("script", json!("#".repeat(3 << 20))).is_invalid("2 MiB");
        assert_eq!(
            with("cwd", json!("/absent")).fails(404, "no_such_file")["errno"],
            "ENOENT"
        );
        let both = json!({ "script": "", "stdin": "", "stdin_base64": "" });
        server.post("agent/runs", both).is_invalid("not both");
        server.post("agent/runs", json!({})).is_invalid("script");
        (server.post("agent/runs?timeout=9", json!({ "script": "" }))).is_invalid("timeout");
        for body in ["", "echo hi", "[\"true\"]", "{\"script\": \"\"} x"] {
            let request = server.request(Method::POST, "agent/runs").body(body);
            Answer::to(request).fails(400, "invalid_request");
        }
    });
}
