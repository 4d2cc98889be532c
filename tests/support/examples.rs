//! The programs of `examples/`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Outcome;

/// The path of an example's program. `cargo test` builds them all, unless it is told which tests to
/// build, and then this builds one that is missing.
pub fn example(name: &str) -> PathBuf {
    let built = Path::new(env!("CARGO_BIN_EXE_tapebox")).parent().unwrap();
    let path = built.join("examples").join(name);
    if !path.exists() {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
        cargo.args(["build", "--locked", "--example", name]);
        cargo.args(built.ends_with("release").then_some("--release"));
        Outcome::of(&mut cargo, b"").ok();
    }
    path
}
