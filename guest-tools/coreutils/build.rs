//! Links in the replacements for libc functions.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let wraps = std::env::var("DEP_TAPEBOX_SYS_WRAPS").expect("tapebox-sys lists its wraps");
    for name in wraps.split(' ') {
        println!("cargo::rustc-link-arg=--wrap={name}");
    }
}
