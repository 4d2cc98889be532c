//! `examples/invoices`, through the library and over HTTP.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use super::http::{mount, sh};
use crate::support::{Live, Outcome, Store, code_cache, example};

/// The example's server, which is ended even if the test fails.
struct Server(Option<Live>, String);

impl Server {
    fn start() -> Self {
        let mut live =
            Live::start(Command::new(example("invoices")).args(["serve", "127.0.0.1:0"]));
        let url = live.line();
        Self(Some(live), url)
    }

    fn ask(&self, method: &str, route: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(self.1.trim_start_matches("http://")).unwrap();
        let head = format!(
            "{method} /api/invoices{route} HTTP/1.0\r\nContent-Length: {}",
            body.len()
        );
        write!(stream, "{head}\r\n\r\n{body}").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response.split_once("\r\n\r\n").unwrap().1.to_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.take().map(Live::kill);
    }
}

#[test]
fn its_agent_reconciles_the_ledger() {
    let mut command = Command::new(example("invoices"));
    let said = Outcome::of(command.env("TAPEBOX_CACHE", code_cache()), b"").ok();
    for words in [
        "- Billed: 1440.00\n- Ordered: 1200.00\n",
        "INV-1002 is pending, and only a reconciled invoice can be approved\n",
        "  INV-1001 approved\n  INV-1002 disputed\n  INV-1003 approved\n",
        "  create /invoices/INV-1002/comments/difference.txt\n",
    ] {
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn its_api_and_its_files_share_one_state() {
    let (server, store) = (Server::start(), Store::new());
    mount(&store, &format!("{}/files", server.1), "");
    let within = |script: &str| sh(&store, &format!("cd /app/INV-1002; {script}"));
    assert_eq!(
        within("ls -p").ok(),
        "comments/\ninput/\nstatus\nsummary.md\n"
    );
    within("echo approved > status")
        .exits(1)
        .says("only a reconciled invoice can be approved");
    within("echo reconciled > status")
        .exits(1)
        .says("a comment must explain");
    within("echo x > summary.md")
        .exits(1)
        .says("only an invoice's status and comments");

    server.ask("PUT", "/INV-1002/comments/buyer", "Two more were agreed.\n");
    assert_eq!(within("cat comments/*").ok(), "Two more were agreed.\n");
    within("echo Checked. > 'comments/my note é' && rm comments/buyer && echo reconciled > status")
        .ok();
    let invoice: Value = serde_json::from_str(&server.ask("GET", "/INV-1002", "")).unwrap();
    assert_eq!(invoice["status"], "reconciled");
    assert_eq!(invoice["comments"], json!({ "my note é": "Checked.\n" }));

    server.ask("PUT", "/INV-1002/status", "approved");
    assert_eq!(
        within("grep Status summary.md").ok(),
        "- Status: approved\n"
    );
    drop(server);
    store.assert_sound();
}
