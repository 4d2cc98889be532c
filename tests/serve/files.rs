//! Files and tools.

use std::fs;

use serde_json::json;

use super::Server;
use crate::support::{Store, module, noise};

#[test]
fn files_are_written_read_listed_and_removed_as_runs() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let (url, bytes) = ("agent/files/a%20b/caf%C3%A9%25.bin", noise(1, 400_000));
    assert_eq!(server.put(url, &bytes[..]).json(), json!({ "run": 1 }));
    assert!(store.read("/a b/café%.bin") == bytes);
    let read = server.get(url);
    assert!(read.ok() == bytes);
    assert_eq!(read.headers["tapebox-run"], "2");
    assert_eq!(read.headers["content-length"], "400000");
    assert_eq!(
        server.get(&format!("{url}?offset=7&length=3")).ok(),
        &bytes[7..10]
    );
    assert_eq!(
        server.get(&format!("{url}?offset=399998")).ok(),
        &bytes[399_998..]
    );

    (server.run("agent", "cd '/a b'; mkdir -m 700 d; ln -s d link")).stdout();
    let listing = server.get("agent/files?path=/a%20b").json();
    let file = json!({ "name": "café%.bin", "kind": "file", "size": 400_000, "mode": 0o644 });
    assert_eq!(listing["entries"][0], file);
    assert_eq!(listing["entries"][1]["kind"], "directory");
    assert_eq!(listing["entries"][1]["mode"], 0o700);
    assert_eq!(listing["entries"][2]["kind"], "link");
    assert_eq!(
        server.get("agent/files").json()["entries"][0]["name"],
        "a b"
    );

    assert_eq!(server.delete(url).json(), json!({ "run": 8 }));
    server.get(url).fails(404, "no_such_file");
    server.put(url, "").ok();
    assert_eq!(server.get(url).ok(), b"");
    assert_eq!(store.log().len(), 11);
    store.assert_sound();
}

#[test]
fn a_path_that_cannot_be_used_gives_its_errno() {
    let store = Store::new();
    let server = Server::with_config(&store, "[profiles.default]\nmax-output = '1K'");
    server.put("agent/files/d/large", [0; 2000]).ok();
    let cases = [
        (
            server.get("agent/files/absent"),
            404,
            "no_such_file",
            "ENOENT",
        ),
        (
            server.delete("agent/files/absent"),
            404,
            "no_such_file",
            "ENOENT",
        ),
        (server.get("agent/files/d"), 409, "conflict", "EISDIR"),
        (server.put("agent/files/d", "x"), 409, "conflict", "EISDIR"),
        (server.delete("agent/files/d"), 409, "conflict", "ENOTEMPTY"),
        (
            server.get("agent/files?path=d/large"),
            409,
            "conflict",
            "ENOTDIR",
        ),
    ];
    for (run, (answer, status, code, errno)) in (2..).zip(cases) {
        let error = answer.fails(status, code);
        assert_eq!(
            (&error["errno"], &error["run"]),
            (&json!(errno), &json!(run))
        );
    }
    server.get("agent/files/d/large").fails(422, "stopped");
    assert_eq!(
        server.get("agent/files/d/large?offset=1000").ok(),
        [0; 1000]
    );
    server.get("agent/files/%FF").is_invalid("UTF-8");
    server.get("agent/files/a%00b").is_invalid("NUL");
}

#[test]
fn no_path_leads_to_the_host() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let secret = store.host_file("secret", "of the host");
    server
        .put("agent/files/..%2F..%2Fsecret", "of the store")
        .ok();
    assert_eq!(store.read("/secret"), b"of the store");
    assert_eq!(fs::read(&secret).unwrap(), b"of the host");
    let by_host_path = format!("agent/files/{}", secret.display());
    server.get(&by_host_path).fails(404, "no_such_file");
}

#[test]
fn a_browser_is_told_to_show_nothing_from_a_store() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    server
        .put("agent/files/page.html", "<script>1</script>")
        .ok();
    for path in [
        "agent/files/page.html",
        "agent/runs/1/diff",
        "agent/download",
    ] {
        let headers = server.get(path).headers;
        assert_eq!(headers["content-type"], "application/octet-stream");
        assert!(
            headers["content-disposition"]
                .as_bytes()
                .starts_with(b"attachment")
        );
        assert_eq!(headers["x-content-type-options"], "nosniff");
        assert_eq!(
            headers["content-security-policy"],
            "default-src 'none'; sandbox"
        );
        assert_eq!(headers["cache-control"], "no-store");
    }
}

pub fn tool_that_exits_with_7() -> Vec<u8> {
    let text = r#"(module
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1)
        (func (export "_start") (call $exit (i32.const 7))))"#;
    fs::read(module(text)).unwrap()
}

#[test]
fn tools_are_added_listed_and_removed() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    store.assert_unchanged_by(|| {
        server
            .put("agent/tools/seven", "text")
            .fails(422, "not_runnable");
    });
    let wasm = tool_that_exits_with_7();
    assert_eq!(server.put("agent/tools/seven", &wasm[..]).json()["run"], 1);
    assert_eq!(server.run("agent", "seven").json()["exit_code"], 7);
    let tools = server.get("agent/tools").json();
    let added = (tools["tools"].as_array().unwrap().iter()).filter(|tool| tool["bundled"] == false);
    let hash = blake3::hash(&wasm).to_string();
    let seven = json!({ "name": "seven", "hash": hash, "bundled": false });
    assert_eq!(Vec::from_iter(added), [&seven]);
    server.delete("agent/tools/seven").ok();
    assert_eq!(server.run("agent", "seven").json()["exit_code"], 127);
    server
        .delete("agent/tools/seven")
        .fails(404, "no_such_tool");
    server.delete("agent/tools/cat").is_invalid("bundled");
}
