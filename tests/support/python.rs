//! Python with the packages of `tests/requirements.txt`.
//!
//! `TAPEBOX_TEST_PYTHON` names an interpreter that has them. Without it, the tests install them in
//! a virtual environment of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::Outcome;

const REQUIREMENTS: &str = include_str!("../requirements.txt");

static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::var_os("TAPEBOX_TEST_PYTHON").map_or_else(virtual_environment, PathBuf::from)
});

/// The interpreter, with no arguments yet. It leaves no bytecode beside the tests.
pub fn python() -> Command {
    let mut command = Command::new(&*PYTHON);
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

/// The path of a file below `tests/`.
pub fn in_tests(name: &str) -> PathBuf {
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
