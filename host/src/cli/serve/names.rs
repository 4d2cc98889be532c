//! The names of stores and profiles.

use super::failure::{Code, Result};

pub const PATTERN: &str = "^[a-z0-9][a-z0-9_-]{0,63}$";
const LONGEST: usize = 64;

/// With no dot, a name cannot spell a file that stands beside a store, such as `a.db-wal`. With no
/// capital, two names are two files on any filesystem.
pub fn check(what: &str, name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if name.starts_with(is_plain)
        && name.len() <= LONGEST
        && name.chars().all(|c| is_plain(c) || "_-".contains(c))
    {
        return Ok(());
    }
    Err(Code::InvalidRequest.because(format!(
        "the name of a {what} has 1 to {LONGEST} of a-z, 0-9, _ and -, and starts with a letter or digit"
    )))
}
