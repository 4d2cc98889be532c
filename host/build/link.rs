//! Linker options that shorten the command's start. It works the same without them.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::Result;

/// Globs for the functions that short commands use, written by `scripts/hot_code.py`.
const HOT_CODE: &str = include_str!("hot-code.txt");
/// The unwinder is all that is needed of libgcc_s, which is then not loaded.
const OWN_UNWINDER: &str = "-Wl,--whole-archive,-lgcc_eh,--no-whole-archive";

pub fn for_quick_start(out: &Path) -> Result<()> {
    if env::var("PROFILE")? != "release" {
        return Ok(());
    }
    let script = out.join("hot-code.ld");
    fs::write(&script, hot_code_together())?;
    for option in [&format!("-T{}", script.display()), OWN_UNWINDER] {
        if is_accepted(option, out)? {
            println!("cargo::rustc-link-arg-bins={option}");
        }
    }
    Ok(())
}

/// The kernel maps code 64 KiB at a time, and these functions would lie all over 25 MiB of it.
fn hot_code_together() -> String {
    let sections = |name| format!(".text.{name} .text.unlikely.{name}\n");
    let sections: String = HOT_CODE.lines().map(sections).collect();
    format!("SECTIONS {{ .text.hot : {{ *({sections}) }} }} INSERT BEFORE .text;")
}

/// Links an empty program as the command will be. mold, for one, takes no such script.
fn is_accepted(option: &str, out: &Path) -> Result<bool> {
    fs::write(out.join("empty.rs"), "fn main() {}")?;
    let linked = Command::new(env::var("RUSTC")?)
        .args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(["--target", &env::var("TARGET")?])
        .arg(format!("-Clink-arg={option}"))
        .arg("--out-dir")
        .args([out, &out.join("empty.rs")])
        .output()?;
    Ok(linked.status.success())
}
