//! The core utilities as one module. The command is the base name of argv[0], or else argv[1].
//!
//! A command comes from uutils unless that would need threads or file modes, or would give a wrong
//! answer on WASI. Those are written here and in `tapebox-fileutils`.

mod cat;
mod cli;
mod copy;
mod ends;
mod env;
mod mkdir;
mod mktemp;
mod paths;
mod rm;
mod sort;
mod streams;
mod tac;
mod test;
mod uname;
mod uutils;
mod wc;

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// Takes argv, with argv[0], and returns the exit status.
type Main = fn(Vec<OsString>) -> i32;

const OWN_COMMANDS: &[(&str, Main)] = &[
    ("[", test::bracket),
    ("arch", uname::arch),
    ("cat", cat::main),
    ("cp", copy::cp::main),
    ("env", env::main),
    ("head", ends::head::main),
    ("ln", copy::ln::main),
    ("mkdir", mkdir::main),
    ("mktemp", mktemp::main),
    ("mv", copy::mv::main),
    ("rm", rm::main),
    ("sort", sort::main),
    ("tac", tac::main),
    ("tail", ends::tail::main),
    ("test", test::main),
    ("uname", uname::main),
    ("wc", wc::main),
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
    let find = |table: &[(&str, Main)]| Some(table.iter().find(|entry| entry.0 == name)?.1);
    let args = || [&[name.into()], &args[1..]].concat();

    // These choose the size of each read and write themselves, as `dd` must.
    if let Some(main) = find(tapebox_fileutils::COMMANDS) {
        return Some(main(args()));
    }
    if let Some(main) = find(OWN_COMMANDS) {
        streams::gather_output();
        return Some(main(args()));
    }
    let main = find(uutils::COMMANDS)?;
    streams::gather_output();
    streams::buffer_files();
    Some(uutils::run(name, main, args()))
}

fn list_or_complain(argument: Option<&OsString>) -> i32 {
    match argument
        .map(OsString::as_os_str)
        .map(OsStr::to_string_lossy)
        .as_deref()
    {
        Some("--list") => {
            let commands = [OWN_COMMANDS, uutils::COMMANDS, tapebox_fileutils::COMMANDS].concat();
            let mut names: Vec<_> = commands.iter().map(|entry| entry.0).collect();
            names.sort_unstable();
            println!("{}", names.join("\n"));
            return 0;
        }
        Some(name) => eprintln!("coreutils: {name}: command not found"),
        None => eprintln!("usage: coreutils COMMAND [ARGUMENT...] | coreutils --list"),
    }
    NOT_FOUND
}
