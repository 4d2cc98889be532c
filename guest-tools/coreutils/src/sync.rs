//! `sync`. A run is one transaction, so there is nothing to write out before it ends.

use tapebox_toolkit::Arguments;

use crate::cli::{self, Context, Opt, Result, Syntax, quoted};

const SYNTAX: Syntax<()> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nCheck that each FILE exists. Changes reach the disk when the run ends.",
    options: &[
        Opt::flag("-d --data", "no effect", |_| {}),
        Opt::flag("-f --file-system", "no effect", |_| {}),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "",
};

pub fn run(arguments: Arguments) -> Result {
    for path in SYNTAX.parse_paths(&[], arguments, &mut ())? {
        cli::report(
            tapebox_sys::status(&path).context(|| format!("error opening {}", quoted(&path))),
        );
    }
    Ok(())
}
