//! A running server, and a client for it.

use std::fmt;
use std::io::Write;
use std::net::TcpStream;
use std::process::Command;
use std::sync::LazyLock;

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Live, Outcome, PATIENCE, Store, eventually};

pub const TOKEN: &str = "the-admin's-token";

static HTTP: LazyLock<reqwest::blocking::Client> = LazyLock::new(|| {
    // Another test may have come first.
    #[allow(deprecated, reason = "ring is the one provider that is built")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::blocking::Client::builder().no_proxy();
    builder.timeout(PATIENCE).build().unwrap()
});

/// It is killed when dropped. It also stands for a client with the admin's token.
pub struct Server {
    process: Option<Live>,
    admin: Client,
}

impl Server {
    /// Serves the directory of `store`, which is then the one named `agent`.
    pub fn on(store: &Store, options: &[&str]) -> Self {
        Self::start(store.command(&["serve", "--stores", "."]).args(options))
    }

    pub fn with_config(store: &Store, config: &str) -> Self {
        store.host_file("server.toml", config);
        Self::on(store, &["--config", "server.toml"])
    }

    /// Starts a `tapebox serve` that lacks only its address and its token.
    pub fn start(command: &mut Command) -> Self {
        let command = command.args(["--listen", "127.0.0.1:0"]);
        let mut process = Live::start(command.env("TAPEBOX_TOKEN", TOKEN));
        let line = process.line();
        let admin = Client {
            address: line.strip_prefix("listening on http://").unwrap().into(),
            token: Some(TOKEN.into()),
        };
        let process = Some(process);
        Self { process, admin }
    }

    pub fn signal(&self, signal: Signal) {
        self.process.as_ref().unwrap().signal(signal);
    }

    pub fn wait(mut self) -> Outcome {
        self.process.take().unwrap().wait()
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(outcome) = self.process.take().map(Live::kill)
            && std::thread::panicking()
        {
            eprintln!("--- the server's log\n{}", outcome.stderr);
        }
    }
}

/// In its paths, one that does not start with a slash is below `/v1/stores/`.
#[derive(Clone)]
pub struct Client {
    pub address: String,
    pub token: Option<String>,
}

impl Client {
    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self {
            address: self.address.clone(),
            token: token.map(String::from),
        }
    }

    /// A client with a token that this one has had issued.
    #[track_caller]
    pub fn tenant(&self, store: &str, profile: &str) -> Self {
        let issued = self.post("/v1/tokens", json!({ "store": store, "profile": profile }));
        self.with_token(issued.json()["token"].as_str())
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = HTTP.request(method, format!("http://{}{}", self.address, whole(path)));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(&body))
    }

    pub fn put(&self, path: &str, body: impl Into<Vec<u8>>) -> Answer {
        Answer::to(self.request(Method::PUT, path).body(body.into()))
    }

    pub fn delete(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::DELETE, path))
    }

    pub fn run(&self, store: &str, script: &str) -> Answer {
        self.post(&format!("{store}/runs"), json!({ "script": script }))
    }

    pub fn run_with_key(&self, store: &str, script: &str, key: &str) -> Answer {
        let request = self.request(Method::POST, &format!("{store}/runs"));
        Answer::to((request.header("Idempotency-Key", key)).json(&json!({ "script": script })))
    }

    /// Sends a request as it is given, and leaves its connection to the caller.
    pub fn raw(&self, method: &str, path: &str, header: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (path, token) = (whole(path), self.token.as_deref().unwrap_or_default());
        let request = format!(
            "{method} {path} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\
             Authorization: Bearer {token}\r\n{header}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    /// Sends a script, and does not wait for its answer.
    pub fn send_run(&self, store: &str, script: &str) -> TcpStream {
        let body = json!({ "script": script }).to_string();
        let length = format!("Content-Length: {}", body.len());
        self.raw("POST", &format!("{store}/runs"), &length, &body)
    }

    /// Waits until the store's newest run is in this state.
    #[track_caller]
    pub fn await_state(&self, store: &str, state: &str) {
        eventually(|| {
            let log = self.get(&format!("{store}/log?limit=1"));
            log.status == 200 && log.json()["runs"][0]["state"] == state
        });
    }

    /// Waits until the metrics have this line.
    #[track_caller]
    pub fn await_metric(&self, line: &str) {
        eventually(|| self.get("/metrics").text().lines().any(|it| it == line));
    }
}

fn whole(path: &str) -> String {
    match path.starts_with('/') {
        true => path.into(),
        false => format!("/v1/stores/{path}"),
    }
}

#[must_use]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn to(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes().unwrap().into(),
        }
    }

    /// Reads what a connection of [`Client::raw`] gets. Its headers are left out.
    #[track_caller]
    pub fn on(stream: TcpStream) -> Self {
        let text = std::io::read_to_string(stream).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect("an answer");
        Self {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            headers: HeaderMap::new(),
            body: body.into(),
        }
    }

    /// Asserts status 200, as do `text` and `json`.
    #[track_caller]
    pub fn ok(&self) -> &[u8] {
        assert!(self.status == 200, "{self}");
        &self.body
    }

    #[track_caller]
    pub fn text(&self) -> String {
        String::from_utf8(self.ok().into()).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(self.ok()).unwrap()
    }

    /// Asserts that a script exited with 0.
    #[track_caller]
    pub fn stdout(&self) -> String {
        let run = self.json();
        assert!(run["exit_code"] == 0, "{self}");
        run["stdout"].as_str().unwrap().into()
    }

    /// Returns the error's fields.
    #[track_caller]
    pub fn fails(&self, status: u16, code: &str) -> Value {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let is_expected = self.status == status && body["error"]["code"] == code;
        assert!(is_expected, "expected {status} {code}, but {self}");
        body["error"].clone()
    }

    /// Asserts status 400, and that the message has these words.
    #[track_caller]
    pub fn is_invalid(&self, words: &str) {
        let error = self.fails(400, "invalid_request");
        assert!(error["message"].as_str().unwrap().contains(words), "{self}");
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let body = String::from_utf8_lossy(&self.body);
        write!(f, "got {}: {body:.2000}", self.status)
    }
}
