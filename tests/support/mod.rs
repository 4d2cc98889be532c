//! What the tests share: a temporary store, the `tapebox` command, and guests to run in it.

mod guests;
mod outcome;
mod store;
mod syscalls;
mod tables;

pub use self::guests::{guest, module, native};
pub use self::outcome::Outcome;
pub use self::store::{Store, code_cache};
