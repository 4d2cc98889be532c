//! `bash` and `sh`: an interpreter of non-interactive bash 5.2.
//!
//! `parser` turns bytes into the tree of `ast`, one command at a time. `run` walks that tree, with
//! `expand` for words and `builtins` for the commands that need no process. All state is in one
//! `Shell`, and a subshell is a fork of the whole instance.

mod arithmetic;
mod ast;
mod builtins;
mod descriptors;
mod expand;
mod invocation;
mod jobs;
mod moved;
mod options;
mod parser;
mod pattern;
mod printer;
mod quoting;
mod refusals;
mod run;
mod session;
mod shell;
mod text;
mod traps;
mod variables;

fn main() {
    tapebox_sys::enter_working_directory();
    let mut arguments = std::env::args_os().map(std::ffi::OsString::into_encoded_bytes);
    let name = arguments.next().unwrap_or_else(|| b"bash".to_vec());
    let mut shell = shell::Shell::new(name, &tapebox_process::identify());
    let flow = shell.start_up(&arguments.collect::<Vec<_>>());
    std::process::exit(shell.finish(flow).into());
}
