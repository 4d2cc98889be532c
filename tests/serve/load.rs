//! Too many requests, clients that leave, and the server's own end.

use std::net::TcpStream;

use rustix::process::Signal;

use super::{Answer, Server};
use crate::support::{Live, Store, eventually};

const SPIN: &str = "echo begun > /a; while :; do :; done";

#[track_caller]
fn assert_shed(answer: &Answer, status: u16, code: &str) {
    answer.fails(status, code);
    assert_eq!(answer.headers["retry-after"], "1");
}

#[test]
fn a_tenant_that_floods_gets_429_and_leaves_the_others_a_worker() {
    let store = Store::new();
    let server = Server::on(&store, &["--workers", "2", "--max-requests", "64"]);
    let _flood = [(); 4].map(|()| server.send_run("greedy", "sleep 50"));
    server.await_metric("tapebox_requests_in_flight 4");
    assert_shed(&server.run("greedy", "true"), 429, "store_busy");
    assert_eq!(server.run("modest", "echo served").stdout(), "served\n");
}

#[test]
fn a_full_server_gives_503_and_recovers() {
    let store = Store::new();
    let server = Server::on(&store, &["--max-requests", "2"]);
    let busy = ["a", "b"].map(|name| server.send_run(name, "sleep 50"));
    server.await_metric("tapebox_workers_busy 2");
    assert_shed(&server.run("agent", "true"), 503, "overloaded");
    assert!(!store.path().exists());
    server.get("/health").ok();
    drop(busy);
    server.await_metric("tapebox_requests_in_flight 0");
    server.run("agent", "true").stdout();
}

#[test]
fn no_request_waits_longer_than_it_is_told() {
    let store = Store::new();
    let server = Server::on(&store, &["--workers", "1", "--wait", "0.2"]);
    let mut outsider = Live::start(&mut store.command(&["sh", "-c", "echo held; read"]));
    outsider.expect("held");
    assert_shed(&server.run("agent", "true"), 429, "store_busy");
    outsider.finish().exits(1);

    let _busy = server.send_run("a", "sleep 50");
    server.await_metric("tapebox_workers_busy 1");
    assert_shed(&server.run("a", "true"), 429, "store_busy");
    assert_shed(&server.run("b", "true"), 503, "overloaded");
}

#[test]
fn a_run_is_cancelled_when_its_client_leaves_and_a_waiting_one_never_starts() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let spinning = server.send_run("agent", SPIN);
    server.await_state("agent", "running");
    server.await_metric("tapebox_requests_in_flight 1");
    let waiting = server.send_run("agent", "true");
    server.await_metric("tapebox_requests_in_flight 2");
    drop(waiting);
    server.await_metric("tapebox_requests_in_flight 1");
    drop(spinning);
    server.await_metric("tapebox_requests_in_flight 0");
    let log = store.log();
    assert_eq!((log.len(), &log[0]["exit_code"]), (1, &130.into()));
    server.await_metric(r#"tapebox_requests_total{operation="run",status="499"} 2"#);
    store.assert_sound();
}

#[test]
fn sigterm_lets_requests_finish_and_takes_no_more() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let mut outsider = Live::start(&mut store.command(&["sh", "-c", "echo held; read"]));
    outsider.expect("held");
    let requests = [(); 2].map(|()| server.send_run("agent", "echo x >> /a; echo done"));
    server.await_metric("tapebox_requests_in_flight 2");
    server.signal(Signal::TERM);
    eventually(|| TcpStream::connect(&server.address).is_err());
    outsider.finish().exits(1);
    for request in requests {
        assert_eq!(Answer::on(request).stdout(), "done\n");
    }
    server.wait().exits(0);
    assert_eq!(store.copy().read("/a"), b"x\nx\n");
}

#[test]
fn what_outlasts_the_drain_is_cancelled_and_answered() {
    let store = Store::new();
    let server = Server::on(&store, &["--drain", "0.2"]);
    let spinning = server.send_run("agent", SPIN);
    server.await_state("agent", "running");
    let waiting = server.send_run("agent", "true");
    server.await_metric("tapebox_requests_in_flight 2");
    server.signal(Signal::TERM);
    let run = Answer::on(spinning).json();
    assert_eq!(
        (&run["exit_code"], &run["reason"]),
        (&130.into(), &"was cancelled".into())
    );
    Answer::on(waiting).fails(503, "shutting_down");
    server.wait().exits(0);
    assert_eq!(store.log().len(), 1);
    store.assert_sound();
}

#[test]
fn metrics_count_requests_and_name_nothing_that_a_client_chose() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    server.run("chosen", "false").ok();
    server.get("chosen/files/chosen").fails(404, "no_such_file");
    server.get("/chosen").fails(404, "no_such_route");
    let metrics = server.get("/metrics").text();
    for line in [
        r#"tapebox_requests_total{operation="run",status="200"} 1"#,
        r#"tapebox_requests_total{operation="read_file",status="404"} 1"#,
        r#"tapebox_requests_total{operation="none",status="404"} 1"#,
        r#"tapebox_request_duration_seconds_count{operation="run"} 1"#,
        r#"tapebox_runs_total{state="exited"} 1"#,
        "# EOF",
    ] {
        assert!(
            metrics.lines().any(|it| it == line),
            "no {line} in {metrics}"
        );
    }
    assert!(!metrics.contains("chosen"));
}
