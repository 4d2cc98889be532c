//! The provider protocol, against servers that answer as a test tells them to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use tapebox::{Command, HttpProvider, Mount, Runtime, Sandbox};

use crate::support::{Outcome, Store, code_cache};

const TOKEN: &str = "open-sesame-1234";
const FILE: &str = r#"{"kind": "file", "modified": 86400.5}"#;

/// A request's first line, its headers in lower case, and its body.
pub struct Request {
    pub line: String,
    headers: Vec<String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        headers.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub fn response(status: u16, body: &str) -> String {
    let len = body.len();
    format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {len}\r\n\r\n{body}")
}

/// Gives a URL, and each request before it is answered. Everything is a file, and `answer` gives
/// the raw response to any request but `stat`.
pub fn serve(
    answer: impl Fn(&Request) -> String + Send + Sync + 'static,
) -> (String, Receiver<Request>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/base/", listener.local_addr().unwrap());
    let (seen, requests) = mpsc::channel();
    thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let lines = stream.by_ref().lines().map_while(Result::ok);
            let mut lines = lines.take_while(|line| !line.is_empty());
            let mut request = Request {
                line: lines.next().unwrap_or_default().replace(" HTTP/1.1", ""),
                headers: lines.map(|line| line.to_lowercase()).collect(),
                body: Vec::new(),
            };
            let len = request
                .header("content-length")
                .map_or(0, |len| len.parse().unwrap());
            (stream.by_ref().take(len).read_to_end(&mut request.body)).unwrap();
            let text = match request.line.contains("/stat?") {
                true => response(200, FILE),
                false => answer(&request),
            };
            // Neither the test nor the client need still be listening.
            let _ = seen.send(request);
            let _ = stream.get_mut().write_all(text.as_bytes());
        }
    });
    (url, requests)
}

pub fn mount(store: &Store, url: &str, settings: &str) {
    let config = format!("[providers.'/app']\nurl = '{url}'\n{settings}");
    store.host_file("box.toml", config);
}

pub fn sh(store: &Store, script: &str) -> Outcome {
    store.tapebox(&["sh", "--config", "box.toml", "-c", script])
}

#[test]
fn the_requests_are_as_documented() {
    let (url, requests) = serve(|request| match request.line.contains("/list?") {
        true => response(
            200,
            r#"[{"name": "a b", "kind": "file"}, {"name": "../x", "kind": "file"}]"#,
        ),
        false => response(200, "text"),
    });
    let store = Store::new();
    mount(&store, &url, "");
    let script = "cd /app; echo *; date -ur x +%F; echo $(< 'a b&é+%2e') > x; rm x";
    assert_eq!(sh(&store, script).ok(), "a b\n1970-01-02\n");
    let requests = requests
        .try_iter()
        .filter(|request| !request.line.contains("/stat?"));
    let mut seen = Vec::from_iter(requests.map(|request| (request.line, request.body)));
    seen.retain(|(line, _)| line != "GET /base/read?path=%2Fx");
    let expected = [
        ("GET /base/list?path=%2F", ""),
        ("GET /base/read?path=%2Fa+b%26%C3%A9%2B%252e", ""),
        ("POST /base/write?path=%2Fx", "text\n"),
        ("POST /base/remove?path=%2Fx", ""),
    ];
    assert_eq!(
        seen,
        expected.map(|(line, body)| (line.into(), body.into()))
    );
}

#[test]
fn credentials_reach_the_application_alone_and_no_proxy_is_used() {
    let (url, requests) = serve(|_| response(401, &format!("{TOKEN} has expired")));
    let (proxy, proxied) = serve(|_| response(200, "from the proxy"));
    let store = Store::new();
    mount(
        &store,
        &url,
        "token-env = 'APP_TOKEN'\nheaders = { X-Team = 'red' }",
    );
    sh(&store, "true").exits(125).says("APP_TOKEN is not set");

    let script = "env; echo x > /app/status";
    let mut command = store.command(&["sh", "--config", "box.toml", "-c", script]);
    command
        .env("APP_TOKEN", format!("{TOKEN}\r\n"))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy");
    command.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &proxy)));
    let outcome = Outcome::of(&mut command, b"");
    outcome.exits(1).says("/app/status: *** has expired");
    let request = requests.try_iter().last().unwrap();
    assert_eq!(
        request.header("authorization"),
        Some(&*format!("bearer {TOKEN}"))
    );
    assert_eq!(request.header("x-team"), Some("red"));
    assert_eq!(proxied.try_iter().count(), 0);
    let file = String::from_utf8_lossy(&std::fs::read(store.path()).unwrap()).into_owned();
    for text in [file, outcome.text()] {
        assert!(!text.contains(TOKEN) && !text.contains(&url));
    }
}

#[test]
fn bad_answers_are_loud() {
    let (elsewhere, redirected) = serve(|_| response(200, "moved"));
    let (url, _) = serve(
        move |request| match request.line.rsplit("%2F").next().unwrap() {
            "moved" => {
                format!("HTTP/1.1 307 X\r\nLocation: {elsewhere}\r\nContent-Length: 0\r\n\r\n")
            }
            "short" => "HTTP/1.1 200 X\r\nContent-Length: 100\r\n\r\nhalf".into(),
            "claims" => "HTTP/1.1 200 X\r\nContent-Length: 999999999999\r\n\r\n".into(),
            "endless" => format!("HTTP/1.1 200 X\r\n\r\n{}", "x".repeat(1 << 20)),
            "broken" => response(500, "out of order"),
            "busy" => response(429, "slow down"),
            "late" => response(408, ""),
            "gone" => response(404, ""),
            "slow" => loop {
                thread::park();
            },
            _ => response(200, "<html>"),
        },
    );
    let store = Store::new();
    mount(&store, &url, "max-size = '4K'\ntimeout = 1");
    let cases = [
        ("cat /app/moved", "redirects are not followed"),
        ("cat /app/short", "broke off"),
        ("cat /app/claims", "limit of 4 KiB"),
        ("cat /app/endless", "limit of 4 KiB"),
        ("cat /app/broken", "500 Internal Server Error: out of order"),
        ("stat -c %s /app/busy", "429 Too Many Requests: slow down"),
        ("find /app/late -empty", "408 Request Timeout"),
        ("cat /app/gone", "No such file"),
        ("ls /app", "answer to list is not as it must be"),
        ("cat /app/slow", "did not answer within 1s"),
    ];
    for (script, words) in cases {
        let outcome = sh(&store, script);
        assert!(
            outcome.says(words).code != 0 && outcome.stdout.is_empty(),
            "{outcome}"
        );
    }
    assert_eq!(redirected.try_iter().count(), 0);
    store.assert_sound();
}

#[test]
fn a_change_whose_connection_drops_is_sent_once_more_with_its_key() {
    let (url, requests) = serve(|_| String::new());
    let store = Store::new();
    mount(&store, &url, "");
    sh(&store, "echo x > /app/status")
        .exits(1)
        .says("may or may not have been made");
    let key: String = store.value("SELECT key FROM tape_effects");
    let keys = requests
        .try_iter()
        .filter_map(|sent| Some(sent.header("idempotency-key")?.to_owned()));
    assert_eq!(Vec::from_iter(keys), [&*key, &*key]);
}

#[tokio::test]
async fn it_can_be_made_used_and_dropped_in_async_code() {
    let (url, _) = serve(|_| response(200, "text"));
    let sandbox = Sandbox::in_memory(&Runtime::with_cache(code_cache()).unwrap()).unwrap();
    let mount = Mount::provider(HttpProvider::new(&url).unwrap());
    let command = || Command::script("cat /app/a").mount("/app", mount.clone());
    assert_eq!(sandbox.run(command()).unwrap().stdout, b"text");
    assert_eq!(sandbox.run_async(command()).await.unwrap().stdout, b"text");
}
