//! Runs a command of uutils, in the setting that makes it agree with GNU's.

use std::env;
use std::ffi::OsString;

use crate::{Main, cli};

pub const COMMANDS: &[(&str, Main)] = include!(concat!(env!("OUT_DIR"), "/uutils.rs"));

pub fn run(name: &str, main: Main, args: Vec<OsString>) -> i32 {
    if name != "printenv" {
        choose_locale(name);
    }
    let ready = uucore::locale::setup_localization(name).map_err(|error| error.to_string());
    match cli::report(ready.and_then(|()| refuse_unsupported(name, &args))) {
        Some(()) => main(args),
        None => 1,
    }
}

/// Leaves two locales, C and C.UTF-8, so that `comm` and `join` always agree with `sort`.
fn choose_locale(name: &str) {
    let variables = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter();
    let wanted = variables
        .filter_map(env::var_os)
        .find(|locale| !locale.is_empty());
    // GNU's `cut` and `uniq` count bytes in any locale.
    let counts_bytes = matches!(name, "cut" | "uniq");
    let is_ascii = counts_bytes || wanted.is_some_and(|locale| locale == "C" || locale == "POSIX");
    // SAFETY: there is only one thread.
    unsafe {
        env::remove_var("LANG");
        env::set_var("LC_ALL", if is_ascii { "C" } else { "C.UTF-8" });
    }
}

/// Fails on the options at which uutils would panic, or which it would ignore.
fn refuse_unsupported(name: &str, args: &[OsString]) -> cli::Result {
    let (parser, options): (_, &[_]) = match name {
        "date" => (uu_date::uu_app(), &["set", "resolution"]),
        "split" => (uu_split::uu_app(), &["filter"]),
        _ => return Ok(()),
    };
    let Ok(matches) = parser.ignore_errors(true).try_get_matches_from(args) else {
        return Ok(());
    };
    let is_given =
        |option| matches.value_source(option) == Some(clap::parser::ValueSource::CommandLine);
    match options.iter().find(|&&option| is_given(option)) {
        Some(option) => Err(format!("--{option} is not supported")),
        None => Ok(()),
    }
}
