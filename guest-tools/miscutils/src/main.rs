//! Small commands that share one module. Each has a file or a directory of its own.

mod bc;
mod cal;
mod cli;
mod column;
mod env;
mod envsubst;
mod file;
mod getopt;
mod hexdump;
mod iconv;
mod json;
mod kill;
mod kv;
mod launch;
mod ps;
mod rev;
mod strings;
mod timeout;
mod tree;
mod which;
mod wrappers;
mod xxd;

use tapebox_toolkit::{Failure, Tool};

type Outcome<T = u8> = Result<T, Failure>;

fn main() {
    tapebox_toolkit::main(&[
        Tool::new("bc", bc::run, 1),
        Tool::new("cal", cal::run, 64),
        Tool::new("column", column::run, 1),
        Tool::new("env", env::run, 125),
        Tool::new("envsubst", envsubst::run, 1),
        Tool::new("file", file::run, 1),
        Tool::new("getopt", getopt::run, 2),
        Tool::new("hexdump", hexdump::run, 1),
        Tool::new("iconv", iconv::run, 1),
        Tool::new("kill", kill::run, 1),
        Tool::new("kv", kv::run, 2),
        Tool::new("nice", wrappers::nice, 125),
        Tool::new("nohup", wrappers::nohup, 125),
        Tool::new("ps", ps::run, 1),
        Tool::new("rev", rev::run, 1),
        Tool::new("stdbuf", wrappers::stdbuf, 125),
        Tool::new("strings", strings::run, 1),
        Tool::new("timeout", timeout::run, 125),
        Tool::new("tree", tree::run, 1),
        Tool::new("which", which::run, 2),
        Tool::new("xxd", xxd::run, 1),
    ]);
}

/// Fills `buffer` unless the input ends first, and returns how much it holds.
fn read_fully(input: &mut impl std::io::Read, buffer: &mut [u8]) -> std::io::Result<usize> {
    let mut length = 0;
    while length < buffer.len() {
        match input.read(&mut buffer[length..])? {
            0 => break,
            count => length += count,
        }
    }
    Ok(length)
}
