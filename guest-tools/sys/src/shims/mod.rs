//! Replacements for parts of wasi-libc. The linker sends each use of `NAME` to `__wrap_NAME`.
//!
//! Every function has the contract of the one that it replaces.

mod memory;
mod messages;
mod modes;
mod paths;
mod preopens;
