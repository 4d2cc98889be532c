//! JSON as text.

mod read;
mod write;

pub use read::{Parser, parse_all, parse_one, unescape};
pub use write::{Style, write};

/// How deep arrays and objects may nest in text, as in jq.
const DEEPEST: usize = 256;
