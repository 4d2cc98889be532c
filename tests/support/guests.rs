//! Programs for the tests to run: the packages of `tests/guests`, and modules written as text.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use super::Outcome;

const WASM_TARGET: &str = "wasm32-wasip1";

/// The path of the wasm of a program in `tests/guests`.
pub fn guest(name: &str) -> String {
    static BUILT: LazyLock<PathBuf> =
        LazyLock::new(|| build("guests", &["--workspace", "--target", WASM_TARGET]));
    let path = BUILT.join(format!("{WASM_TARGET}/release/{name}.wasm"));
    assert!(path.exists(), "tests/guests has no program {name}");
    path.to_str().unwrap().to_owned()
}

/// The path of a program in `tests/guests`, linked as a preview 2 component. Every Rust toolchain
/// has this linker, which adapts whatever preview 1 calls the program makes.
pub fn component(name: &str) -> String {
    let linker = format!("target.{WASM_TARGET}.linker='wasm-component-ld'");
    let arguments = [
        "--package",
        name,
        "--target",
        WASM_TARGET,
        "--config",
        &linker,
    ];
    let path = build("components", &arguments).join(format!("{WASM_TARGET}/release/{name}.wasm"));
    path.to_str().unwrap().to_owned()
}

/// The path of a program in `tests/guests`, built for this machine.
pub fn native(name: &str) -> PathBuf {
    build("guests", &["--package", name])
        .join("release")
        .join(name)
}

/// Returns the target directory.
fn build(directory: &str, arguments: &[&str]) -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join(directory);
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/guests"))
        .args(["build", "--release", "--locked", "--target-dir"])
        .arg(&target)
        .args(arguments)
        // Flags meant for the host, such as those for coverage, do not suit wasm.
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS");
    Outcome::of(&mut cargo, b"").ok();
    target
}

/// The path of the wasm of a module or component in the text format.
pub fn module(text: &str) -> String {
    static WRITING: Mutex<()> = Mutex::new(());
    let wasm = wat::parse_str(text).unwrap_or_else(|error| panic!("{error}"));
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("modules");
    let path = directory.join(format!("{:.16}.wasm", blake3::hash(&wasm).to_hex()));
    let _turn = WRITING.lock().unwrap();
    if !fs::read(&path).is_ok_and(|found| found == wasm) {
        fs::create_dir_all(directory).unwrap();
        fs::write(&path, wasm).unwrap();
    }
    path.to_str().unwrap().to_owned()
}
