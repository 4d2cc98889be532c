//! The core utilities that uutils lacks or gets wrong on WASI, with the behaviour of GNU's.
//!
//! Each command is a module with a table of options and a `run` function; `common` holds what
//! they share. An option that the sandbox cannot honour is an error, never ignored.
//!
//! ```no_run
//! let ls = tapebox_fileutils::COMMANDS.iter().find(|tool| tool.name == "ls").unwrap();
//! tapebox_toolkit::run(ls, vec![b"-l".to_vec()]);
//! ```

mod chmod;
pub mod common;
mod dd;
mod du;
mod identity;
mod install;
mod ls;
mod owners;
mod stat;

use tapebox_toolkit::Tool;

/// Every command, in order of name.
pub const COMMANDS: &[Tool] = &[
    tool!("chgrp", owners::chgrp, 1),
    tool!("chmod", chmod::run, 1),
    tool!("chown", owners::chown, 1),
    tool!("dd", dd::run, 1),
    tool!("dir", ls::dir, 2),
    tool!("du", du::run, 1),
    tool!("groups", identity::groups, 1),
    tool!("hostname", identity::hostname, 1),
    tool!("id", identity::id, 1),
    tool!("install", install::run, 1),
    tool!("logname", identity::whoami, 1),
    tool!("ls", ls::ls, 2),
    tool!("stat", stat::run, 1),
    tool!("vdir", ls::vdir, 2),
    tool!("whoami", identity::whoami, 1),
];
