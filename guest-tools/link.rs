//! The build script of each tool: it links in `tapebox-sys`'s replacements for libc functions.

/// Room for deeply nested scripts and expressions. All of it counts towards the memory limit.
const STACK_BYTES: usize = 2 << 20;

fn main() {
    println!("cargo::rerun-if-changed=../link.rs");
    let wraps = std::env::var("DEP_TAPEBOX_SYS_WRAPS").expect("tapebox-sys lists its wraps");
    for name in wraps.split(' ') {
        println!("cargo::rustc-link-arg-bins=--wrap={name}");
    }
    println!("cargo::rustc-link-arg-bins=-zstack-size={STACK_BYTES}");
    println!("cargo::rustc-link-arg-bins=--export=__stack_pointer");
}
