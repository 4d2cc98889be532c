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

use tapebox_toolkit::{Arguments, Failure, Tool};

type Outcome<T = u8> = Result<T, Failure>;

const fn tool(name: &'static str, run: fn(Arguments) -> Outcome, failure_status: u8) -> Tool {
    Tool {
        name,
        run,
        failure_status,
    }
}

fn main() {
    tapebox_toolkit::main(&[
        tool("bc", bc::run, 1),
        tool("cal", cal::run, 64),
        tool("column", column::run, 1),
        tool("env", env::run, 125),
        tool("envsubst", envsubst::run, 1),
        tool("file", file::run, 1),
        tool("getopt", getopt::run, 2),
        tool("hexdump", hexdump::run, 1),
        tool("iconv", iconv::run, 1),
        tool("kill", kill::run, 1),
        tool("kv", kv::run, 2),
        tool("nice", wrappers::nice, 125),
        tool("nohup", wrappers::nohup, 125),
        tool("ps", ps::run, 1),
        tool("rev", rev::run, 1),
        tool("stdbuf", wrappers::stdbuf, 125),
        tool("strings", strings::run, 1),
        tool("timeout", timeout::run, 125),
        tool("tree", tree::run, 1),
        tool("which", which::run, 2),
        tool("xxd", xxd::run, 1),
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
