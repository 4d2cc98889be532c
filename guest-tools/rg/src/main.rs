//! rg: ripgrep's command line and choice of files, on its own searcher, printers and ignore rules.

mod clock;
mod flags;
mod matcher;
mod report;
mod search;
mod walk;

use std::io::{Read, Write};
use std::ops::ControlFlow;

use tapebox_toolkit::{Arguments, Failure, FileKind, Input, Stdout, Tool};

use crate::flags::Flags;
use crate::search::Search;
use crate::walk::Walk;

const NOTHING_SEARCHED: &str =
    "No files were searched, which means ripgrep probably applied a filter you didn't expect.";

fn main() {
    tapebox_toolkit::main(&[Tool::new("rg", rg, 2)]);
}

fn rg(arguments: Arguments) -> Result<u8, Failure> {
    let mut flags = Flags::parse(arguments)?;
    match flags.last_of(&["-h", "-V", "--type-list", "--files"]) {
        Some("-h") => Stdout.write_all(include_bytes!("help.txt"))?,
        Some("-V") => writeln!(Stdout, "ripgrep 13.0.0 (tapebox's compatible version)")?,
        Some("--type-list") => {
            for definition in walk::types(&flags)?.definitions() {
                writeln!(
                    Stdout,
                    "{}: {}",
                    definition.name(),
                    definition.globs().join(", ")
                )?;
            }
        }
        Some(_) => return list_files(&flags),
        None => {
            let patterns = patterns(&mut flags)?;
            return search(flags, &patterns);
        }
    }
    Ok(0)
}

fn patterns(flags: &mut Flags) -> Result<Vec<String>, Failure> {
    let mut patterns = Vec::new();
    for (name, value) in flags.each(&["-e", "-f"]) {
        if name == "-e" {
            patterns.push(value.to_vec());
            continue;
        }
        let mut content = String::new();
        let read = Input::open(value).and_then(|mut input| input.read_to_string(&mut content));
        read.map_err(|error| Failure::io(value, &error))?;
        patterns.extend(content.lines().map(Vec::from));
    }
    if flags.last_of(&["-e", "-f"]).is_none() {
        if flags.operands.is_empty() {
            return Err(Failure::usage("a pattern is required"));
        }
        patterns.push(flags.operands.remove(0));
    }
    let checked: Result<_, _> = patterns.into_iter().map(String::from_utf8).collect();
    checked.map_err(|_| {
        Failure::new("found invalid UTF-8 in pattern: write such bytes as (?-u:\\xFF)")
    })
}

fn status(found: bool, failed: bool, flags: &Flags) -> u8 {
    if failed && !(found && flags.has("-q")) {
        2
    } else {
        u8::from(!found)
    }
}

fn list_files(flags: &Flags) -> Result<u8, Failure> {
    let mut printer = report::path_printer(flags)?;
    let quiet = flags.has("-q");
    let mut found = false;
    let failed = Walk::new(flags)?.run(&mut |path, _| {
        found = true;
        if quiet {
            return Ok(ControlFlow::Break(()));
        }
        printer.write(path).map(ControlFlow::Continue)
    })?;
    Ok(status(found, failed, flags))
}

fn search(mut flags: Flags, patterns: &[String]) -> Result<u8, Failure> {
    if patterns.is_empty() || flags.number("-m")? == Some(0) {
        return Ok(1);
    }
    if flags.operands.is_empty()
        && flags.each(&["-f"]).all(|(_, file)| file != b"-")
        && is_stdin_readable()
    {
        flags.operands.push(b"-".to_vec());
    }
    let walk = Walk::new(&flags)?;
    let mut search = Search::new(&flags, patterns, walk.is_one_file())?;
    let mut failed = walk.run(&mut |path, is_named| search.file(path, is_named))?;
    if flags.operands.is_empty() && !search.has_searched {
        if !flags.has("--no-messages") {
            tapebox_toolkit::warn(NOTHING_SEARCHED);
        }
        failed = true;
    }
    search.report.finish()?;
    Ok(status(search.has_matched, failed, &flags))
}

fn is_stdin_readable() -> bool {
    tapebox_sys::status_of(0).is_ok_and(|status| {
        matches!(
            FileKind::of(&status),
            FileKind::File | FileKind::Fifo | FileKind::Socket
        )
    })
}
