//! `uname` and `arch`. They describe the sandbox, which is the same on every host. Its name is
//! `Linux`, since scripts choose between GNU's tools and BSD's by that.

use tapebox_toolkit::Arguments;

use crate::cli::{self, Opt, Result, Syntax, limit_operands};

const MACHINE: &str = "wasm32";

#[derive(Default)]
struct Asked {
    all: bool,
    kernel_name: bool,
    nodename: bool,
    kernel_release: bool,
    kernel_version: bool,
    machine: bool,
    processor: bool,
    hardware_platform: bool,
    operating_system: bool,
}

const UNAME: Syntax<Asked> = Syntax {
    synopsis: "[OPTION]...\nDescribe the system. With no option, write its name.",
    options: &[
        Opt::flag("-a --all", "the same as -snrvmo", |s| s.all = true),
        Opt::flag(
            "-s --kernel-name",
            "the kernel whose behaviour the sandbox follows",
            |s| s.kernel_name = true,
        ),
        Opt::flag("-n --nodename", "the host name", |s| s.nodename = true),
        Opt::flag(
            "-r --kernel-release",
            "the release of the system interface",
            |s| s.kernel_release = true,
        ),
        Opt::flag(
            "-v --kernel-version",
            "the version of the system interface",
            |s| s.kernel_version = true,
        ),
        Opt::flag("-m --machine", "the instruction set", |s| s.machine = true),
        Opt::flag("-p --processor", "the processor, which is unknown", |s| {
            s.processor = true
        }),
        Opt::flag(
            "-i --hardware-platform",
            "the hardware, which is unknown",
            |s| s.hardware_platform = true,
        ),
        Opt::flag("-o --operating-system", "the operating system", |s| {
            s.operating_system = true
        }),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "",
};

const ARCH: Syntax<()> = Syntax {
    synopsis: "[OPTION]...\nWrite the name of the instruction set.",
    options: &[Opt::HELP, Opt::VERSION],
    notes: "",
};

pub fn uname(arguments: Arguments) -> Result {
    let mut asked = Asked::default();
    limit_operands(&UNAME.parse(arguments, &mut asked)?, 0)?;
    let facts = [
        (asked.all || asked.kernel_name, "Linux"),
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
}

pub fn arch(arguments: Arguments) -> Result {
    limit_operands(&ARCH.parse(arguments, &mut ())?, 0)?;
    cli::say(MACHINE)
}
