//! Parses an awk program. A file that it includes holds its own name.

#![no_main]
#![allow(dead_code, reason = "what only running a program needs")]

extern crate tapebox_fuzz as tapebox_toolkit;

#[path = "../../guest-tools/awk/src"]
mod awk {
    pub mod array;
    pub mod ast;
    pub mod builtin;
    pub mod characters;
    pub mod format;
    pub mod lexer;
    pub mod number;
    pub mod parser;
    pub mod regex;
    pub mod stack;
    pub mod string_table;
    pub mod value;
}

use awk::*;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut builder = parser::Builder::new(|name| Ok(name.into()));
    if builder.add_text("cmd. line", input).is_ok() {
        drop(builder.finish());
    }
});
