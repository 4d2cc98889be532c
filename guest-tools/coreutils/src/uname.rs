//! `uname` and `arch`. They describe the sandbox, which is the same on every host.

use std::ffi::OsString;

use clap::Parser;

use crate::cli;

const MACHINE: &str = "wasm32";

/// Describe the system. With no option, write its name.
#[derive(Parser)]
#[command(name = "uname")]
struct Uname {
    /// The same as -snrvmo
    #[arg(short, long)]
    all: bool,
    /// The name of the system interface
    #[arg(short = 's', long)]
    kernel_name: bool,
    /// The host name
    #[arg(short, long)]
    nodename: bool,
    /// The release of the system interface
    #[arg(short = 'r', long)]
    kernel_release: bool,
    /// The version of the system interface
    #[arg(short = 'v', long)]
    kernel_version: bool,
    /// The instruction set
    #[arg(short, long)]
    machine: bool,
    /// The processor, which is unknown
    #[arg(short, long)]
    processor: bool,
    /// The hardware, which is unknown
    #[arg(short = 'i', long)]
    hardware_platform: bool,
    /// The operating system
    #[arg(short, long)]
    operating_system: bool,
}

/// Write the name of the instruction set.
#[derive(Parser)]
#[command(name = "arch")]
struct Arch {}

pub fn main(args: Vec<OsString>) -> i32 {
    cli::run(args, 1, |asked: Uname| {
        let facts = [
            (asked.all || asked.kernel_name, "WASI"),
            (asked.all || asked.nodename, "tapebox"),
            (asked.all || asked.kernel_release, "0.1"),
            (asked.all || asked.kernel_version, "preview1"),
            (asked.all || asked.machine, MACHINE),
            (!asked.all && asked.processor, "unknown"),
            (!asked.all && asked.hardware_platform, "unknown"),
            (asked.all || asked.operating_system, "tapebox"),
        ];
        let words: Vec<_> = facts
            .iter()
            .filter(|fact| fact.0)
            .map(|fact| fact.1)
            .collect();
        cli::say(if words.is_empty() {
            facts[0].1.into()
        } else {
            words.join(" ")
        })
    })
}

pub fn arch(args: Vec<OsString>) -> i32 {
    cli::run(args, 1, |Arch {}| cli::say(MACHINE))
}
