//! The core utilities as one module. The command is the base name of argv[0], or else argv[1].
//!
//! A command comes from uutils unless that would need threads or file modes, or would give a wrong
//! answer on WASI. Those are written here and in `tapebox-fileutils`.

mod cat;
mod cli;
mod copy;
mod ends;
mod fmt;
mod fold;
mod mkdir;
mod mkfifo;
mod mktemp;
mod paths;
mod pr;
mod rm;
mod sort;
mod streams;
mod sync;
mod tac;
mod test;
mod uname;
mod uutils;
mod wc;

use std::ffi::{OsStr, OsString};
use std::path::Path;

use tapebox_fileutils::tool;
use tapebox_toolkit::Tool;

const OWN_COMMANDS: &[Tool] = &[
    tool!("[", test::bracket, 2),
    tool!("arch", uname::arch, 1),
    tool!("cat", cat::run, 1),
    tool!("cp", copy::cp::run, 1),
    tool!("fmt", fmt::run, 1),
    tool!("fold", fold::run, 1),
    tool!("head", ends::head::run, 1),
    tool!("ln", copy::ln::run, 1),
    tool!("mkdir", mkdir::run, 1),
    tool!("mkfifo", mkfifo::run, 1),
    tool!("mktemp", mktemp::run, 1),
    tool!("mv", copy::mv::run, 1),
    tool!("pr", pr::run, 1),
    tool!("rm", rm::run, 1),
    tool!("sort", sort::run, 2),
    tool!("sync", sync::run, 1),
    tool!("tac", tac::run, 1),
    tool!("tail", ends::tail::run, 1),
    tool!("test", test::test, 2),
    tool!("uname", uname::uname, 1),
    tool!("wc", wc::run, 1),
];

// A test runs each name in `commands.txt`. With equal counts, the list is also complete.
const _: () = {
    let served = OWN_COMMANDS.len() + uutils::COMMANDS.len() + tapebox_fileutils::COMMANDS.len();
    let listed = usize::from_str_radix(env!("LISTED_COMMANDS"), 10);
    assert!(
        matches!(listed, Ok(listed) if listed == served),
        "commands.txt is out of date"
    );
};

const NOT_FOUND: i32 = 127;

fn main() {
    tapebox_sys::enter_working_directory();
    let args: Vec<OsString> = uucore::args_os().collect();
    let status = dispatch(&args).or_else(|| {
        uucore::set_utility_is_second_arg();
        dispatch(args.get(1..)?)
    });
    // Returning would not reach `proc_exit`, which is where `streams` writes the last output.
    std::process::exit(status.unwrap_or_else(|| list_or_complain(args.get(1))));
}

/// Runs the command that `args[0]` names, if there is one.
fn dispatch(args: &[OsString]) -> Option<i32> {
    let name = Path::new(args.first()?).file_name()?.to_str()?;
    if let Some(tool) = own_commands().find(|tool| tool.name == name) {
        let arguments = args[1..].iter().map(|word| word.as_encoded_bytes().into());
        tapebox_toolkit::run(tool, arguments.collect());
    }
    let (_, main) = uutils::COMMANDS.iter().find(|entry| entry.0 == name)?;
    Some(uutils::run(
        name,
        *main,
        [&[name.into()], &args[1..]].concat(),
    ))
}

fn own_commands() -> impl Iterator<Item = &'static Tool> {
    OWN_COMMANDS.iter().chain(tapebox_fileutils::COMMANDS)
}

fn list_or_complain(argument: Option<&OsString>) -> i32 {
    match argument
        .map(OsString::as_os_str)
        .map(OsStr::to_string_lossy)
        .as_deref()
    {
        Some("--list") => {
            let mut names: Vec<_> = own_commands().map(|tool| tool.name).collect();
            names.extend(uutils::COMMANDS.iter().map(|entry| entry.0));
            names.sort_unstable();
            println!("{}", names.join("\n"));
            return 0;
        }
        Some(name) => eprintln!("coreutils: {name}: command not found"),
        None => eprintln!("usage: coreutils COMMAND [ARGUMENT...] | coreutils --list"),
    }
    NOT_FOUND
}
