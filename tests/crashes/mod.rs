//! Kills, full disks and rival writers lose nothing.

mod full_disk;
mod kills;
mod queue;

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Resource, Rlimit, setrlimit};

/// Gives the command's process a limit, as `ulimit` does.
pub fn limit(command: &mut Command, resource: Resource, most: u64) -> &mut Command {
    let (current, maximum) = (Some(most), Some(most));
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(setrlimit(resource, Rlimit { current, maximum })?)) }
}

/// How often a seeded test repeats, which the variable can raise.
pub fn repetitions(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |count| count.parse().unwrap())
}
