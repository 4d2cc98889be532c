//! Turns rows back into answers, and blocks of the archive back into rows. The host's layers from
//! the tape down are all here, on a store in memory.
//!
//! The first byte of the input chooses which. Each line of the rest is a row: its name, parameters,
//! result and error, between tabs.

#![no_main]
#![allow(dead_code, unused_imports, reason = "what only the layers above need")]

// `error` names this crate's error type, and nothing else here needs it.
extern crate self as wasmtime;
type Error = String;

#[path = "../../host/src/error.rs"]
mod error;
#[path = "../../host/src/file_id.rs"]
mod file_id;
#[path = "../../host/src/kernel/mod.rs"]
mod kernel;
#[path = "../../host/src/plumbing.rs"]
mod plumbing;
#[path = "../../host/src/store/mod.rs"]
mod store;
#[path = "../../host/src/tape/mod.rs"]
mod tape;
#[path = "../../host/src/vfs/mod.rs"]
mod vfs;

#[path = "../../host/src/store/upkeep/codec/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "it is private to the store")]
mod codec;

#[path = "tape/blocks.rs"]
mod blocks;
#[path = "tape/rows.rs"]
mod rows;

use plumbing::{is_default, lock, to_json};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match input {
        [b'B', rest @ ..] => blocks::encode_and_damage(rest),
        [b'S', rest @ ..] => blocks::decode_streams(rest),
        [_, rest @ ..] => rows::play(&String::from_utf8_lossy(rest)),
        [] => {}
    }
});

/// A row's name, parameters, result and error.
fn fields(line: &str) -> [Option<&str>; 4] {
    let mut fields = line.splitn(4, '\t');
    std::array::from_fn(|_| fields.next().filter(|field| !field.is_empty()))
}
