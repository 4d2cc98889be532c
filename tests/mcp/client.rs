//! A connection of the official Python client to `tapebox mcp`, through `mcp_client.py`.

use serde_json::{Value, json};

use crate::support::{Live, Store, code_cache, eventually, in_tests, python};

pub struct Client(Live);

/// A tool's result.
#[derive(Debug)]
pub struct Reply(pub Value);

impl Client {
    pub fn start(store: &Store, options: &[&str]) -> Self {
        Self::in_mode("auto", store, options)
    }

    /// `legacy` begins with `initialize`, and `auto` takes the newest protocol, which has none.
    pub fn in_mode(mode: &str, store: &Store, options: &[&str]) -> Self {
        let mut python = python();
        python
            .arg(in_tests("mcp/mcp_client.py"))
            .args([mode, env!("CARGO_BIN_EXE_tapebox"), "mcp"])
            .args(options)
            .current_dir(store.host(""))
            .env("TAPEBOX_CACHE", code_cache());
        Self(Live::start(&mut python))
    }

    #[track_caller]
    pub fn ask(&mut self, request: Value) -> Value {
        self.0.send(&format!("{request}\n"));
        serde_json::from_str(&self.0.line()).unwrap()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        Reply(self.ask(json!(["call", tool, arguments])))
    }

    /// The structured result.
    #[track_caller]
    pub fn bash(&mut self, command: &str) -> Value {
        self.call("bash", json!({ "command": command })).ran()
    }

    /// Asserts status 0, and returns standard output.
    #[track_caller]
    pub fn output(&mut self, command: &str) -> String {
        let ran = self.bash(command);
        assert_eq!(ran["exit_code"], 0, "{ran}");
        ran["stdout"].as_str().unwrap().to_owned()
    }

    /// That of `bash`.
    #[track_caller]
    pub fn description(&mut self) -> String {
        let tools = self.ask(json!(["list"]));
        tools["tools"][0]["description"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The text of each page, from this call through all that the notices lead to.
    #[track_caller]
    pub fn pages(&mut self, tool: &str, first: Value) -> Vec<String> {
        let (mut pages, mut next) = (Vec::new(), Some(first));
        while let Some(arguments) = next {
            let reply = self.call(tool, arguments);
            pages.push(reply.ok());
            let notices = reply.notices();
            next = notices
                .split_once("To go on")
                .map(|(_, how)| arguments_in(how));
        }
        pages
    }

    #[track_caller]
    pub fn finish(self) {
        self.0.finish().ok();
    }
}

impl Reply {
    /// Asserts success, and returns the first text.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert_eq!(self.0["isError"], false, "{}", self.0);
        self.texts().remove(0)
    }

    /// Asserts failure, and returns the first text.
    #[track_caller]
    pub fn error(&self) -> String {
        assert_eq!(self.0["isError"], true, "{}", self.0);
        self.texts().remove(0)
    }

    #[track_caller]
    pub fn ran(&self) -> Value {
        self.ok();
        self.0["structuredContent"].clone()
    }

    /// The texts after the first.
    pub fn notices(&self) -> String {
        self.texts()[1..].join("\n")
    }

    fn texts(&self) -> Vec<String> {
        let blocks = self.0["content"].as_array().unwrap().iter();
        (blocks.map(|block| block["text"].as_str().unwrap().to_owned())).collect()
    }
}

/// The first JSON object in a notice.
#[track_caller]
pub fn arguments_in(notice: &str) -> Value {
    let values = serde_json::Deserializer::from_str(&notice[notice.find('{').unwrap()..]);
    values.into_iter().next().unwrap().unwrap()
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, words: &str) {
    let text = text.as_ref();
    assert!(text.contains(words), "expected {words:?} in {text:.4000}");
}

pub fn wait_until_running(store: &Store, run: u64) {
    let query = format!("SELECT 1 FROM tape_runs WHERE id = {run}");
    eventually(|| !store.tapebox(&["sql", &query]).stdout.is_empty());
}
