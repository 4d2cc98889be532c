//! The everyday core utilities as one module. `extrautils` has the rest.
//!
//! A command comes from uutils unless that would need threads or file modes, or would give a wrong
//! answer on WASI. Those are written here and in `tapebox-fileutils`.

mod cat;
mod cli;
mod copy;
mod ends;
mod fmt;
mod fold;
mod input;
mod mkdir;
mod mkfifo;
mod mktemp;
mod paths;
mod pr;
mod rm;
mod sort;
mod sync;
mod tac;
mod test;
mod touch;
mod uname;
mod wc;

use std::ffi::OsString;

use tapebox_fileutils::tool;
use tapebox_toolkit::{Failure, Tool};
use tapebox_uutils::refuse_huge_precision;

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
    tool!("touch", touch::run, 1),
    tool!("uname", uname::uname, 1),
    tool!("wc", wc::run, 1),
];

fn main() {
    tapebox_uutils::module!(&[OWN_COMMANDS, tapebox_fileutils::COMMANDS], adapt).run()
}

/// Respells the arguments that uutils would misread, and refuses those that it cannot serve.
#[expect(clippy::ptr_arg, reason = "other modules add arguments")]
fn adapt(name: &str, args: &mut Vec<OsString>) -> cli::Result {
    match name {
        // It would answer with the working directory, and a script might then remove that.
        "readlink" if args.iter().any(|word| word.is_empty()) => {
            Err(Failure::new("'': No such file or directory"))
        }
        "seq" => refuse_huge_precision(
            args.iter()
                .rfind(|word| word.as_encoded_bytes().contains(&b'%')),
        ),
        _ => Ok(()),
    }
}
