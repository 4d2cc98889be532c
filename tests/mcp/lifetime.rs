//! The server's start, its idleness and its end. Where the test needs the process or its raw output,
//! it speaks the protocol itself.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::client::{Client, wait_until_running};
use crate::sdk::Sdk;
use crate::support::{Live, Store};

fn request(server: &mut Live, id: u64, method: &str, params: Value) {
    let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
    server.send(&format!("{request}\n"));
}

fn initialize(server: &mut Live) {
    let hello = json!({
        "protocolVersion": "2024-11-05",
        "capabilities": {},
        "clientInfo": { "name": "test", "version": "0" },
    });
    request(server, 0, "initialize", hello);
    let reply: Value = serde_json::from_str(&server.line()).unwrap();
    assert_eq!(reply["result"]["serverInfo"]["name"], "tapebox");
    server.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
}

fn start(store: &Store) -> Live {
    let mut server = Live::start(&mut store.command(&["mcp"]));
    initialize(&mut server);
    server
}

fn bash(server: &mut Live, id: u64, command: &str) {
    let call = json!({ "name": "bash", "arguments": { "command": command } });
    request(server, id, "tools/call", call);
}

#[test]
fn an_idle_server_leaves_the_store_to_others() {
    let store = Store::new();
    let mut client = Client::start(&store, &[]);
    client.output("echo mcp > /a");
    client.description();
    client.call("history", json!({})).ok();
    store
        .tapebox(&["--wait", "0", "sh", "-c", "echo cli >> /a"])
        .ok();
    Sdk::with(&store, |sdk| sdk.write("/b", "sdk\n"));
    assert_eq!(client.output("cat /a /b"), "mcp\ncli\nsdk\n");
    assert_eq!(store.copy().log().len(), 3);
    client.finish();
    store.assert_sound();
}

#[test]
fn it_answers_and_ends_without_waiting_for_the_tools_to_compile() {
    let store = Store::new();
    let (mut command, cache) = (store.command(&["mcp"]), store.host("cache"));
    let mut server = Live::start(command.env("TAPEBOX_CACHE", &cache));
    initialize(&mut server);
    request(&mut server, 1, "tools/list", json!({}));
    assert!(server.line().contains("no network"));
    server.finish().ok();
    let directories = fs::read_dir(&cache).into_iter().flatten().flatten();
    let files = directories.flat_map(|entry| fs::read_dir(entry.path()).into_iter().flatten());
    let bytes: u64 = (files.flatten().map(|file| file.metadata().unwrap().len())).sum();
    assert!(bytes < 8 << 20, "it waited for {bytes} bytes of code");
}

#[test]
fn the_end_of_input_stops_a_run_and_keeps_it_and_all_output_is_protocol() {
    let store = Store::new();
    store.tapebox(&["mcp"]).exits(0);
    let mut server = start(&store);
    server.send("not JSON\n");
    bash(&mut server, 1, "echo out; echo error >&2");
    bash(&mut server, 2, "sleep 1000");
    bash(&mut server, 3, "touch /never");
    wait_until_running(&store, 2);
    let replies = server.finish().json_lines();
    assert!(replies.iter().all(|reply| reply["jsonrpc"] == "2.0"));
    let reply = |id: u64| replies.iter().find(|reply| reply["id"] == id).unwrap();
    assert_eq!(reply(1)["result"]["structuredContent"]["stdout"], "out\n");
    assert_eq!(reply(2)["result"]["structuredContent"]["exit_code"], 130);
    assert!(reply(3)["error"].is_object());
    assert_eq!(store.log().len(), 2);
    store.assert_sound();
}

#[test]
fn a_signal_ends_the_server_and_keeps_the_run_in_hand() {
    let store = Store::new();
    let idle = start(&store);
    idle.signal(Signal::TERM);
    idle.wait().exits(143);

    let mut busy = start(&store);
    bash(&mut busy, 1, "sleep 1000");
    wait_until_running(&store, 1);
    busy.signal(Signal::TERM);
    busy.wait().exits(143);
    assert_eq!(store.log()[0]["state"], "stopped");
    store.assert_sound();
}
