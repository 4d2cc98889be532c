//! What the tests share: a temporary store, the `tapebox` command, and guests to run in it.

mod examples;
mod guests;
mod live;
mod markdown;
mod outcome;
mod patches;
mod python;
mod store;
mod syscalls;
mod tables;
mod tree;
mod waiting;

pub use self::examples::example;
pub use self::guests::{component, guest, module, native};
pub use self::live::Live;
pub use self::markdown::code_blocks;
pub use self::outcome::Outcome;
pub use self::patches::assert_applies;
pub use self::python::{in_tests, python};
pub use self::store::{RUNTIME, Store, code_cache};
pub use self::tables::Row;
pub use self::tree::{Tree, names_in};
pub use self::waiting::{PATIENCE, eventually};

/// Bytes that do not compress, and are the same for the same seed.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
