//! A connection of the Python SDK to a store, through `client.py`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Live, Outcome, Store};

const REQUIREMENTS: &str = include_str!("../requirements.txt");

/// An interpreter that has the SDK.
static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::var_os("TAPEBOX_TEST_PYTHON").map_or_else(virtual_environment, PathBuf::from)
});

fn in_tests(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/{name}"))
}

fn virtual_environment() -> PathBuf {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python");
    let (python, installed) = (home.join("bin/python"), home.join("installed.txt"));
    if !python.exists() || !fs::read_to_string(&installed).is_ok_and(|text| text == REQUIREMENTS) {
        let mut create = Command::new("python3");
        Outcome::of(create.args(["-m", "venv", "--clear"]).arg(&home), b"").ok();
        let mut install = Command::new(&python);
        install.args(["-m", "pip", "install", "--requirement"]);
        Outcome::of(install.arg(in_tests("requirements.txt")), b"").ok();
        fs::write(installed, REQUIREMENTS).unwrap();
    }
    python
}

pub struct Sdk(Live);

impl Sdk {
    /// Keeps the store open, or creates it, for as long as `work` takes.
    #[track_caller]
    pub fn with(store: &Store, work: impl FnOnce(&mut Self)) {
        let mut python = Command::new(&*PYTHON);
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
