//! The core utilities that uutils lacks or gets wrong on WASI, with the behaviour of GNU's.
//!
//! Each command is a module with a table of options and a `run` function; `common` holds what
//! they share. An option that the sandbox cannot honour is an error, never ignored.
//!
//! ```no_run
//! let (_, ls) = tapebox_fileutils::COMMANDS.iter().find(|(name, _)| *name == "ls").unwrap();
//! std::process::exit(ls(vec!["ls".into(), "-l".into()]));
//! ```

mod chmod;
mod common;
mod dd;
mod du;
mod identity;
mod install;
mod ls;
mod stat;

use std::ffi::OsString;

use common::console::execute;

/// Takes the arguments, the command's name first, and returns the exit status.
pub type Main = fn(Vec<OsString>) -> i32;

/// Every command, in order of name.
pub const COMMANDS: &[(&str, Main)] = &[
    ("chmod", |argv| execute("chmod", 1, chmod::run, argv)),
    ("dd", |argv| execute("dd", 1, dd::run, argv)),
    ("dir", |argv| execute("dir", 2, ls::dir, argv)),
    ("du", |argv| execute("du", 1, du::run, argv)),
    ("hostname", |argv| {
        execute("hostname", 1, identity::hostname, argv)
    }),
    ("id", |argv| execute("id", 1, identity::id, argv)),
    ("install", |argv| execute("install", 1, install::run, argv)),
    ("ls", |argv| execute("ls", 2, ls::ls, argv)),
    ("stat", |argv| execute("stat", 1, stat::run, argv)),
    ("vdir", |argv| execute("vdir", 2, ls::vdir, argv)),
    ("whoami", |argv| {
        execute("whoami", 1, identity::whoami, argv)
    }),
];
