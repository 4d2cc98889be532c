//! One plain WASI program on a large file, beside wasmtime's own WASI on a real directory.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::tasks::python_peer;
use crate::{Bench, MEBIBYTE, project, report};

pub fn measure(bench: &Bench) {
    let (directory, wasm) = (bench.0.path(), &build());
    project::write(&directory.join("work"), 20);
    fs::rename(directory.join("work/requests.log"), directory.join("large")).unwrap();
    let size = directory.join("large").metadata().unwrap().len() / MEBIBYTE as u64;
    for work in ["sha256", "deflate", "copy"] {
        let store = Bench::new();
        store.once(&["put", directory.join("large").to_str().unwrap(), "/large"]);
        store.once(&["run", wasm, work, "/dev/null", "/out"]);
        let run = ["run", wasm, work, "/large", "/out"];
        let (first, later) = (store.once(&run).time, store.median(3, &run));
        let [first_s, later_s] = [first, later].map(|time| time.as_secs_f64());
        let mut figures = format!("{first_s:.2} s at first, then {later_s:.2} s");
        if let Some((plain, _)) = python_peer("in_wasmtime.py", directory, &run[1..]) {
            store.once(&["get", "/out", "out"]);
            let [ours, theirs] =
                [store.0.path(), directory].map(|top| fs::read(top.join("out")).unwrap());
            assert!(ours == theirs, "{work}");
            let plain = plain.as_secs_f64();
            figures += &format!(
                "; wasmtime {plain:.2} s: {:.2}x, then {:.2}x",
                first_s / plain,
                later_s / plain
            );
        }
        report(&format!("{work} of {size} MiB"), figures);
    }
}

fn build() -> String {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("third-party");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/guests"))
        .args([
            "build",
            "--quiet",
            "--release",
            "--package",
            "plain",
            "--target",
            "wasm32-wasip1",
        ])
        .args(["--config", "profile.release.opt-level=3", "--target-dir"]);
    assert!(cargo.arg(&target).status().unwrap().success());
    format!("{}/wasm32-wasip1/release/plain.wasm", target.display())
}
