//! Names, sizes, slow clients, and what errors tell.

use std::io::{Cursor, Read, Write};
use std::net::TcpStream;

use reqwest::Method;
use reqwest::blocking::Body;

use super::{Answer, Server};
use crate::support::{Store, names_in};

#[test]
fn a_name_is_one_plain_file() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let long = "a".repeat(65);
    let names = [
        "Agent",
        "a.b",
        "a.db-wal",
        "a.db-lock",
        ".a",
        "-a",
        "_a",
        "..%2Fa",
        "%2Fa",
        "a%2Fb",
        "a%5Cb",
        "a%00",
        "a%20",
        "a%0A",
        "%C3%A9",
        &long,
    ];
    store.assert_unchanged_by(|| {
        for name in names {
            server.run(name, "true").is_invalid("the name of a store");
        }
        for name in ["..", ".", "%2e%2e"] {
            Answer::on(server.send_run(name, "true")).is_invalid("the name of a store");
        }
    });
    for name in ["a", "a-lock", "a-wal", "0_", &long[1..]] {
        assert_eq!(server.run(name, "true").json()["run"], 1);
        assert!(store.host(format!("{name}.db")).is_file());
    }
    assert_eq!(names_in(&store.host("")).len(), 5);
}

#[test]
fn unknown_routes_and_methods_are_errors_like_any_other() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    server.get("/v2/stores").fails(404, "no_such_route");
    let answer = server.get("agent/runs");
    answer.fails(405, "method_not_allowed");
    assert_eq!(answer.headers["allow"], "POST");
}

#[test]
fn a_header_that_would_change_what_is_written_is_refused() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    store.assert_unchanged_by(|| {
        for (name, value) in [
            ("content-encoding", "gzip"),
            ("content-range", "bytes 1-1/2"),
            ("if-none-match", "*"),
        ] {
            let request = server.request(Method::PUT, "agent/files/a").body("x");
            Answer::to(request.header(name, value)).is_invalid(name);
        }
    });
}

#[test]
fn a_body_past_the_limit_is_refused_whether_or_not_its_size_is_declared() {
    let store = Store::new();
    let server = Server::on(&store, &["--max-body", "200K"]);
    let in_chunks = |len: usize| {
        let body = Body::new(Cursor::new(vec![b'a'; len]));
        Answer::to(server.request(Method::PUT, "agent/files/a").body(body))
    };
    store.assert_unchanged_by(|| {
        let unsent = server.raw("POST", "agent/runs", "Content-Length: 204801", "");
        Answer::on(unsent).fails(413, "too_large");
        // This client reads nothing until it has sent all.
        let sent = server.raw(
            "POST",
            "agent/runs",
            "Content-Length: 20000000",
            &"a".repeat(20_000_000),
        );
        Answer::on(sent).fails(413, "too_large");
        in_chunks(204_801).fails(413, "too_large");
    });
    for _ in 0..3 {
        in_chunks(204_800).ok();
    }
    assert_eq!(store.read("/a").len(), 204_800);
}

#[test]
fn half_a_body_writes_nothing_and_holds_nobody_up() {
    let store = Store::new();
    let server = Server::on(&store, &["--workers", "1"]);
    let upload = server.raw("PUT", "agent/files/a", "Content-Length: 10", "half");
    server.await_metric("tapebox_requests_in_flight 1");
    server.put("agent/files/a", "whole").ok();
    drop(upload);
    server.await_metric("tapebox_requests_in_flight 0");
    assert_eq!(store.read("/a"), b"whole");
}

#[test]
fn a_client_that_stalls_is_dropped() {
    let store = Store::new();
    store.write("/large", vec![0; 24 << 20]);
    let server = Server::on(&store, &["--client-timeout", "1"]);
    let mut in_head = TcpStream::connect(&server.address).unwrap();
    in_head.write_all(b"GET /health HT").unwrap();
    let in_body = server.raw("PUT", "agent/files/a", "Content-Length: 10", "half");
    let mut not_reading = server.raw("GET", "agent/files/large", "Accept: */*", "");
    not_reading.read_exact(&mut [0]).unwrap();

    Answer::on(in_body).fails(408, "request_timeout");
    assert_eq!(in_head.read(&mut [0]).unwrap(), 0);
    server.await_metric("tapebox_requests_in_flight 0");
    let mut received = Vec::new();
    // It may end in a reset.
    let _ = not_reading.read_to_end(&mut received);
    assert!(received.len() < 24 << 20);
}

#[test]
fn only_the_servers_log_names_its_paths() {
    let store = Store::new();
    store.host_file("private/broken.db", "not a store");
    let mut command = store.command(&["serve", "--stores"]);
    let server = Server::start(command.arg(store.host("private")));
    for answer in [server.run("broken", "true"), server.get("broken/log")] {
        let error = answer.fails(500, "internal").to_string();
        assert!(
            !error.contains("private") && !error.contains(".db"),
            "{error}"
        );
    }
    server.signal(rustix::process::Signal::TERM);
    server.wait().exits(0).says("private/broken.db");
}
