//! Tells dependents which libc functions `src/shims` replaces.
//!
//! Link arguments do not pass from a library to its dependents, so a binary's own build script
//! reads `DEP_TAPEBOX_SYS_WRAPS` and gives the linker `--wrap=NAME` for each word in it.

const WRAPS: &[&str] = &[
    // modes.rs
    "chmod",
    "fchmod",
    "fstat",
    "fstatat",
    "lstat",
    "stat",
    // preopens.rs
    "__wasi_fd_fdstat_get",
    "__wasi_fd_prestat_dir_name",
    "__wasi_fd_prestat_get",
    // messages.rs
    "strerror_r",
    // memory.rs
    "memcmp",
    // paths.rs
    "__wasilibc_find_relpath_alloc",
    "rename",
    "rmdir",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=wraps={}", WRAPS.join(" "));
}
