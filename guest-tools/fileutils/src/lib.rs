//! The file commands that need modes and owners.

use std::ffi::OsString;

/// A command's entry point: takes argv, with argv[0], and returns the exit status.
pub type Main = fn(Vec<OsString>) -> i32;

/// Each command's name and entry point.
pub const COMMANDS: &[(&str, Main)] = &[];
