//! The core utilities that are larger or less used, and what makes uutils' agree with GNU's.
//!
//! They are apart from `coreutils` so that most runs need not load them, nor most stores keep them.

mod checklists;
mod comm;
mod date;
mod floats;
mod patterns;
mod wording;

use std::ffi::OsString;
use std::io::{self, BufRead};

use clap::parser::ValueSource;
use tapebox_fileutils::common::console::Result;
use tapebox_fileutils::common::size::parse_size;
use tapebox_fileutils::tool;
use tapebox_toolkit::{Failure, Tool};
use tapebox_uutils::{refuse_huge_precision, streams};

const OWN_COMMANDS: &[Tool] = &[tool!("comm", comm::run, 1), tool!("date", date::run, 1)];

fn main() {
    tapebox_uutils::module!(&[OWN_COMMANDS], adapt).run()
}

/// Respells the arguments that uutils would misread, and refuses those that it cannot serve.
fn adapt(name: &str, args: &mut Vec<OsString>) -> Result {
    wording::mend(name, args);
    match name {
        "csplit" => patterns::respell_for_csplit(args),
        // GNU's count a column for each byte.
        "expand" | "unexpand" => {
            if !args.iter().any(|word| word == "-U" || word == "--no-utf8") {
                args.insert(1, "--no-utf8".into());
            }
            Ok(())
        }
        "expr" => refuse_deep_expression(args),
        "nl" => patterns::respell_for_nl(args),
        "od" => {
            limit_od(args);
            Ok(())
        }
        "printf" => {
            let options = usize::from(args.get(1).is_some_and(|word| word == "--"));
            let Some((format, values)) = args[1 + options..].split_first_mut() else {
                return Ok(());
            };
            floats::respell_for_printf(format.as_encoded_bytes(), values);
            refuse_huge_precision(Some(format))
        }
        "split" => {
            serve_filter(args)?;
            if has_nothing_to_split(args) {
                std::process::exit(0);
            }
            Ok(())
        }
        // It would invent a block size.
        "truncate" => refuse(uu_truncate::uu_app(), args, &["io-blocks"]),
        _ if name.ends_with("sum") && name != "sum" => {
            checklists::respell(name, args);
            Ok(())
        }
        _ => Ok(()),
    }
}

/// An old-style count such as `-3`, or a negative number.
fn is_count(word: &OsString) -> bool {
    matches!(word.as_encoded_bytes(), [b'-', b'0'..=b'9', ..])
}

/// What the command will make of `args`. Faults are left for it to find.
fn preview(parser: clap::Command, args: &[OsString]) -> Option<clap::ArgMatches> {
    // The parser would stop at a count.
    let args = args.iter().filter(|word| !is_count(word));
    parser.ignore_errors(true).try_get_matches_from(args).ok()
}

/// Fails if `args` hold one of `options`.
fn refuse(parser: clap::Command, args: &[OsString], options: &[&str]) -> Result {
    // A count in place of each negative number keeps the options that take one in step.
    let args = (args.iter()).map(|word| {
        if is_count(word) {
            "0".into()
        } else {
            word.clone()
        }
    });
    let Some(matches) = preview(parser, &args.collect::<Vec<_>>()) else {
        return Ok(());
    };
    let is_given = |option: &&&str| matches.value_source(option) == Some(ValueSource::CommandLine);
    match options.iter().find(is_given) {
        Some(option) => Err(Failure::unsupported(format_args!("--{option}"))),
        None => Ok(()),
    }
}

/// `od -N` must leave the rest of standard input to the next command.
fn limit_od(args: &[OsString]) -> Option<()> {
    let matches = preview(uu_od::uu_app(), args)?;
    let text = |name| matches.get_raw(name)?.next_back()?.to_str();
    let size = |text| parse_size(text, "km").ok();
    let skipped = text("skip-bytes").map_or(Some(0), size)?;
    let length = size(text("read-bytes")?)?.checked_add(skipped)?;
    (matches.get_raw("FILENAME").is_none()).then(|| streams::limit_stdin(length))
}

/// uutils would make one empty piece of empty input.
fn has_nothing_to_split(args: &[OsString]) -> bool {
    let args = args.iter().filter(|word| !is_count(word));
    let Ok(matches) = uu_split::uu_app().try_get_matches_from(args) else {
        return false;
    };
    let value = |name| matches.get_raw(name)?.next_back();
    match value("input").filter(|name| *name != "-") {
        _ if value("number").is_some() => false,
        None => io::stdin().lock().fill_buf().is_ok_and(<[u8]>::is_empty),
        Some(name) if name == "/dev/null" => true,
        Some(name) => tapebox_sys::status(name).is_ok_and(|file| file.is_file() && file.size == 0),
    }
}

/// uutils ignores `--filter` on WASI, so the pieces are sent to the command from beneath it.
fn serve_filter(args: &[OsString]) -> Result {
    let Some(matches) = preview(uu_split::uu_app(), args) else {
        return Ok(());
    };
    let value = |name| matches.get_raw(name)?.next_back();
    if let Some(command) = value("filter") {
        if matches.get_flag("verbose") {
            return Err(Failure::unsupported("--verbose with --filter"));
        }
        let prefix = value("prefix").unwrap_or_default();
        streams::filter_new_files(command.as_encoded_bytes(), prefix.as_encoded_bytes());
    }
    Ok(())
}

/// uutils parses and drops an expression by recursion.
fn refuse_deep_expression(args: &[OsString]) -> Result {
    const DEEPEST: usize = 250;
    const MOST_WORDS: usize = 20_000;
    // A keyword's operands end with the parentheses around it, if not before.
    let (mut depth, mut outer) = (0, Vec::new());
    for word in args {
        match word.as_encoded_bytes() {
            b"(" => {
                outer.push(depth);
                depth += 1;
            }
            b")" => depth = outer.pop().unwrap_or(depth),
            b"index" | b"length" | b"match" | b"substr" => depth += 1,
            _ => {}
        }
        if depth > DEEPEST || args.len() > MOST_WORDS {
            return Err(Failure::new("the expression is nested too deeply").with_status(2));
        }
    }
    Ok(())
}
