//! A connection of the Python SDK to a store, through `client.py`.

use serde_json::{Value, json};

use crate::support::{Live, Store, in_tests, python};

pub struct Sdk(Live);

impl Sdk {
    /// Keeps the store open, or creates it, for as long as `work` takes.
    #[track_caller]
    pub fn with(store: &Store, work: impl FnOnce(&mut Self)) {
        let mut python = python();
        python.arg(in_tests("sdk/client.py")).arg(store.path());
        let mut sdk = Self(Live::start(&mut python));
        work(&mut sdk);
        sdk.0.finish().ok();
    }

    #[track_caller]
    pub fn ask(&mut self, request: Value) -> Value {
        self.0.send(&format!("{request}\n"));
        serde_json::from_str(&self.0.line()).unwrap()
    }

    #[track_caller]
    pub fn write(&mut self, path: &str, contents: impl AsRef<[u8]>) {
        self.ask(json!(["write", path, hex::encode(contents)]));
    }

    #[track_caller]
    pub fn read(&mut self, path: &str) -> Vec<u8> {
        hex::decode(self.ask(json!(["read", path])).as_str().unwrap()).unwrap()
    }
}
