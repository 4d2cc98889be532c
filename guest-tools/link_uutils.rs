//! The build script of each module with commands of uutils: it lists those, and links in the
//! replacements for libc functions.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

/// What `uutils/src/streams` replaces.
const STREAM_WRAPS: &[&str] = &[
    "__wasi_fd_close",
    "__wasi_fd_read",
    "__wasi_fd_seek",
    "__wasi_fd_tell",
    "__wasi_fd_write",
    "__wasi_path_open",
    "__wasi_poll_oneoff",
    "__wasi_proc_exit",
];

fn main() {
    println!("cargo::rerun-if-changed=../link_uutils.rs");
    println!("cargo::rerun-if-changed=commands.txt");
    println!("cargo::rerun-if-changed=Cargo.toml");

    let wraps = env::var("DEP_TAPEBOX_SYS_WRAPS").expect("tapebox-sys lists its wraps");
    for name in wraps.split(' ').chain(STREAM_WRAPS.iter().copied()) {
        println!("cargo::rustc-link-arg=--wrap={name}");
    }

    let listed = read("commands.txt").lines().count();
    println!("cargo::rustc-env=LISTED_COMMANDS={listed}");

    let out_dir = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out_dir).join("uutils.rs"), uutils_table()).expect("OUT_DIR is writable");
}

fn read(name: &str) -> String {
    fs::read_to_string(name).expect("the package has this file")
}

/// The entry point of each `uu_*` dependency, so that the manifest is the only list of them.
fn uutils_table() -> String {
    let manifest = read("Cargo.toml");
    let mut table = String::from("&[");
    for (name, _) in manifest
        .lines()
        .filter_map(|line| line.strip_prefix("uu_")?.split_once(' '))
    {
        write!(
            table,
            "({name:?}, |args| uu_{name}::uumain(args.into_iter())),"
        )
        .unwrap();
    }
    table + "]"
}
