//! Runs a command of uutils, in the setting that makes it agree with GNU's.

mod patterns;
mod zones;

use std::env;
use std::ffi::OsString;

use clap::parser::ValueSource;

use crate::{Main, cli};

pub const COMMANDS: &[(&str, Main)] = include!(concat!(env!("OUT_DIR"), "/uutils.rs"));

pub fn run(name: &str, main: Main, mut args: Vec<OsString>) -> i32 {
    if name != "printenv" {
        choose_locale(name);
    }
    let ready = uucore::locale::setup_localization(name).map_err(|error| error.to_string());
    cli::report(ready.and_then(|()| adapt(name, &mut args))).map_or(1, |()| main(args))
}

/// Respells the arguments that uutils would misread, and refuses those that it cannot serve.
fn adapt(name: &str, args: &mut [OsString]) -> cli::Result {
    match name {
        "csplit" => patterns::respell_for_csplit(args),
        "date" => {
            zones::respell_for_date(args);
            // It would panic.
            refuse(uu_date::uu_app(), args, &["set", "resolution"])
        }
        "nl" => patterns::respell_for_nl(args),
        // It would pad the columns regardless.
        "pr" => refuse(uu_pr::uu_app(), args, &["separator", "sep-string"]),
        "printf" => refuse_huge_precision(args.iter().skip(1).find(|word| *word != "--")),
        // It would answer with the working directory, and a script might then remove that.
        "readlink" if args.iter().any(|word| word.is_empty()) => {
            Err("'': No such file or directory".into())
        }
        "seq" => refuse_huge_precision(
            args.iter()
                .rfind(|word| word.as_encoded_bytes().contains(&b'%')),
        ),
        // It would ignore the command.
        "split" => refuse(uu_split::uu_app(), args, &["filter"]),
        // It would invent a block size.
        "truncate" => refuse(uu_truncate::uu_app(), args, &["io-blocks"]),
        _ => Ok(()),
    }
}

/// Leaves two locales, C and C.UTF-8, so that `comm` and `join` always agree with `sort`.
fn choose_locale(name: &str) {
    // GNU's `cut` and `uniq` count bytes in any locale.
    let is_c = matches!(name, "cut" | "uniq") || cli::is_c_locale();
    // SAFETY: there is only one thread.
    unsafe {
        env::remove_var("LANG");
        env::set_var("LC_ALL", if is_c { "C" } else { "C.UTF-8" });
    }
}

/// Fails if `args` hold one of `options`. Other faults are left for the command to find.
fn refuse(parser: clap::Command, args: &[OsString], options: &[&str]) -> cli::Result {
    // The parser would stop at an old-style count such as `-3`.
    let is_count = |word: &&OsString| matches!(word.as_encoded_bytes(), [b'-', b'0'..=b'9', ..]);
    let args = args.iter().map(|word| {
        if is_count(&word) {
            "0".into()
        } else {
            word.clone()
        }
    });
    let Ok(matches) = parser.ignore_errors(true).try_get_matches_from(args) else {
        return Ok(());
    };
    let is_given = |option: &&&str| matches.value_source(option) == Some(ValueSource::CommandLine);
    options
        .iter()
        .find(is_given)
        .map_or(Ok(()), |option| Err(format!("--{option} is not supported")))
}

/// uutils drops a float's decimals if there are over a thousand, and panics at 65536.
fn refuse_huge_precision(format: Option<&OsString>) -> cli::Result {
    let format = format
        .map(|format| format.to_string_lossy())
        .unwrap_or_default();
    let is_huge = |directive: &str| {
        let precision =
            directive.trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #'".contains(c));
        let Some(precision) = precision.strip_prefix('.') else {
            return false;
        };
        let (digits, rest) =
            precision.split_at(precision.bytes().take_while(u8::is_ascii_digit).count());
        !digits.is_empty()
            && !digits.parse().is_ok_and(|digits: u32| digits <= 500)
            && !rest.starts_with(['s', 'b'])
    };
    if format.split('%').skip(1).any(is_huge) {
        return Err("a precision above 500 is not supported".into());
    }
    Ok(())
}

/// Replaces an option's value, be it a word of its own or the end of the option's word.
fn replace_value(args: &mut [OsString], old: &str, new: &str) {
    for word in args[1..].iter_mut().rev() {
        if let Some(start) = word.to_str().and_then(|word| word.strip_suffix(old))
            && (start.is_empty() || start.starts_with('-'))
        {
            *word = format!("{start}{new}").into();
            return;
        }
    }
}
