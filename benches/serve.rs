//! Durable requests to `tapebox serve`, from clients on the same machine.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::{Bench, code_cache, report};

const TOKEN: &str = "benchmark";
const STORES: usize = 100;
const CLIENTS: usize = 16;
const PHASE: Duration = Duration::from_secs(10);
/// Requests a second, where they are paced.
const RATE: f64 = 300.0;
/// Each run changes a file, and prints.
const SCRIPT: &str = "echo line >> /journal; echo done";

pub fn measure(bench: &Bench) {
    let server = Server::start(bench);
    let started = Instant::now();
    (0..STORES).for_each(|store| drop(server.run(store, "true")));
    let creation = milliseconds(started.elapsed() / STORES as u32);
    report("serve: the first run of a store", creation);

    let mut acknowledged = phases(&server, "alone");
    let spinner = server.spin();
    acknowledged += phases(&server, "beside a spinner");
    assert_eq!(server.spinner_state(), "running");
    drop((spinner, server));

    // The server was killed, so this is what the files hold.
    let server = Server::start(bench);
    let lines = |store| server.run(store, "cat /journal").lines().count();
    assert_eq!((0..STORES).map(lines).sum::<usize>(), acknowledged);
}

/// Returns how many requests it made.
fn phases(server: &Server, company: &str) -> usize {
    let phase = |(pace, rate)| {
        let started = Instant::now();
        let mut times = load(server, rate);
        let achieved = times.len() as f64 / started.elapsed().as_secs_f64();
        times.sort();
        let [p50, p99] = [50, 99].map(|percent| milliseconds(times[times.len() * percent / 100]));
        report(
            &format!("serve: {pace}, {company}"),
            format!("{achieved:.0} requests/s over {STORES} stores, p50 {p50}, p99 {p99}"),
        );
        times.len()
    };
    let paces = [("flat out", None), ("paced", Some(RATE))];
    paces.into_iter().map(phase).sum()
}

/// Returns each request's time. With a rate, that counts from when the request was due, so that a
/// server that falls behind cannot hide it.
fn load(server: &Server, rate: Option<f64>) -> Vec<Duration> {
    let (started, next) = (Instant::now(), AtomicUsize::new(0));
    let client = || {
        let mut times = Vec::new();
        while started.elapsed() < PHASE {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let due = rate.map_or_else(Instant::now, |rate| {
                started + Duration::from_secs_f64(number as f64 / rate)
            });
            thread::sleep(due.saturating_duration_since(Instant::now()));
            assert_eq!(server.run(number % STORES, SCRIPT), "done\n");
            times.push(due.elapsed());
        }
        times
    };
    thread::scope(|scope| {
        let clients = [(); CLIENTS].map(|()| scope.spawn(client));
        (clients
            .into_iter()
            .flat_map(|client| client.join().unwrap()))
        .collect()
    })
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

struct Server {
    process: Child,
    address: String,
    client: Client,
}

impl Server {
    fn start(bench: &Bench) -> Self {
        let mut process = Command::new(env!("CARGO_BIN_EXE_tapebox"))
            .args(["serve", "--listen", "127.0.0.1:0", "--stores", "stores"])
            .current_dir(&bench.0)
            .env("TAPEBOX_TOKEN", TOKEN)
            .env("TAPEBOX_CACHE", code_cache())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next();
        // Another group may have come first.
        #[allow(deprecated, reason = "ring is the one provider that is built")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Self {
            process,
            address: line.unwrap().unwrap().replace("listening on http://", ""),
            client: Client::builder().no_proxy().build().unwrap(),
        }
    }

    /// Returns standard output.
    fn run(&self, store: usize, script: &str) -> String {
        let url = format!("http://{}/v1/stores/tenant-{store}/runs", self.address);
        let request = self.client.post(url).bearer_auth(TOKEN);
        let response = request.json(&json!({ "script": script })).send();
        let run: Value = response.unwrap().json().unwrap();
        assert_eq!(run["exit_code"], 0, "{run}");
        run["stdout"].as_str().unwrap().into()
    }

    /// Starts a run that computes for as long as the connection is kept.
    fn spin(&self) -> TcpStream {
        let body = json!({ "script": "while :; do :; done" }).to_string();
        let request = format!(
            "POST /v1/stores/spinner/runs HTTP/1.1\r\nHost: benchmark\r\n\
             Authorization: Bearer {TOKEN}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut connection = TcpStream::connect(&self.address).unwrap();
        connection.write_all(request.as_bytes()).unwrap();
        while self.spinner_state().is_null() {
            thread::sleep(Duration::from_millis(10));
        }
        connection
    }

    fn spinner_state(&self) -> Value {
        let url = format!("http://{}/v1/stores/spinner/log", self.address);
        let response = self.client.get(url).bearer_auth(TOKEN).send();
        response.unwrap().json::<Value>().unwrap()["runs"][0]["state"].clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
