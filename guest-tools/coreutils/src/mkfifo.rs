//! `mkfifo`.

use std::path::Path;

use tapebox_fileutils::common::mode::ModeChange;
use tapebox_sys::{make_fifo, set_mode, umask};
use tapebox_toolkit::{Arguments, Failure};

use crate::cli::{self, Context, Opt, Result, Syntax, quoted};

const SYNTAX: Syntax<Option<u32>> = Syntax {
    synopsis: "[OPTION]... NAME...\nCreate a named pipe at each NAME.",
    options: &[
        Opt::value(
            "-m --mode=MODE",
            "give it this mode, written as for chmod",
            read_mode,
        ),
        Opt::unsupported("-Z --context[=CONTEXT]", "there is no SELinux"),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "",
};

fn read_mode(mode: &mut Option<u32>, text: &str) -> Result {
    let change = ModeChange::parse(text).ok_or_else(|| Failure::new("invalid mode"))?;
    let bits = change.apply(0o666, false, umask).bits;
    if bits > 0o777 {
        return Err(Failure::new("mode must specify only file permission bits"));
    }
    *mode = Some(bits);
    Ok(())
}

pub fn run(arguments: Arguments) -> Result {
    let mut mode = None;
    let names = SYNTAX.parse_paths(&[], arguments, &mut mode)?;
    if names.is_empty() {
        return Err(Failure::usage("missing operand"));
    }
    for path in &names {
        cli::report(create(path, mode));
    }
    Ok(())
}

fn create(path: &Path, mode: Option<u32>) -> Result {
    let made = make_fifo(path).and_then(|()| mode.map_or(Ok(()), |mode| set_mode(path, mode)));
    made.context(|| format!("cannot create fifo {}", quoted(path)))
}
