//! Runs the commands of uutils, in the setting that makes them agree with GNU's.
//!
//! A module of them has `link_uutils.rs` as its build script, and runs a [`module!`].

pub mod streams;
mod values;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use tapebox_fileutils::common::console::Result;
use tapebox_fileutils::common::options::version;
use tapebox_toolkit::{Failure, Tool};

const NOT_FOUND: i32 = 127;

/// Takes argv, with argv[0], and returns the exit status.
type Main = fn(Vec<OsString>) -> i32;

pub struct Module {
    /// The commands that do not come from uutils.
    pub own: &'static [&'static [Tool]],
    pub uutils: &'static [(&'static str, Main)],
    /// Respells the arguments that uutils would misread, and refuses those that it cannot serve.
    pub adapt: fn(&str, &mut Vec<OsString>) -> Result,
}

/// The [`Module`] of the calling package, whose `uu_*` dependencies are commands too.
#[macro_export]
macro_rules! module {
    ($own:expr, $adapt:expr) => {
        const {
            let module = $crate::Module {
                own: $own,
                uutils: include!(concat!(env!("OUT_DIR"), "/uutils.rs")),
                adapt: $adapt,
            };
            // A test runs each name in `commands.txt`. With equal counts, the list is also complete.
            let listed = usize::from_str_radix(env!("LISTED_COMMANDS"), 10);
            assert!(
        matches!(listed, Ok(listed) if listed == module.command_count()),
                "commands.txt is out of date"
            );
            module
        }
    };
}

impl Module {
    pub const fn command_count(&self) -> usize {
        let (mut count, mut tables) = (self.uutils.len(), self.own);
        while let [first, rest @ ..] = tables {
            (count, tables) = (count + first.len(), rest);
        }
        count
    }

    /// Runs the command that the base name of argv[0] picks, or else argv[1].
    pub fn run(&self) -> ! {
        tapebox_sys::enter_working_directory();
        let args: Vec<OsString> = uucore::args_os().collect();
        let status = self.dispatch(&args).or_else(|| {
            uucore::set_utility_is_second_arg();
            self.dispatch(args.get(1..)?)
        });
        // Returning would not reach `proc_exit`, which is where `streams` writes the last output.
        std::process::exit(status.unwrap_or_else(|| self.list_or_complain(args.get(1))))
    }

    /// Runs the command that `args[0]` names, if there is one.
    fn dispatch(&self, args: &[OsString]) -> Option<i32> {
        let name = Path::new(args.first()?).file_name()?.to_str()?;
        if let Some(tool) = self.own_commands().find(|tool| tool.name == name) {
            let arguments = args[1..].iter().map(|word| word.as_encoded_bytes().into());
            tapebox_toolkit::run(tool, arguments.collect());
        }
        let (_, main) = self.uutils.iter().find(|entry| entry.0 == name)?;
        Some(self.run_uutil(name, *main, [&[name.into()], &args[1..]].concat()))
    }

    fn own_commands(&self) -> impl Iterator<Item = &'static Tool> {
        self.own.iter().copied().flatten()
    }

    fn run_uutil(&self, name: &str, main: Main, mut args: Vec<OsString>) -> i32 {
        let names_pipe = (args.iter()).any(|word| word.as_encoded_bytes().starts_with(b"/dev/"));
        streams::start_buffering(names_pipe);
        if args[1..] == ["--version"] && name != "false" {
            print!("{}", version(name));
            return 0;
        }
        if name != "printenv" {
            choose_locale(name);
        }
        values::protect(name, &mut args);
        let ready = uucore::locale::setup_localization(name).map_err(Failure::new);
        match ready.and_then(|()| (self.adapt)(name, &mut args)) {
            Ok(()) => main(args),
            Err(failure) => {
                uucore::show_error!("{}", failure.message);
                failure.status.map_or(1, i32::from)
            }
        }
    }

    fn list_or_complain(&self, argument: Option<&OsString>) -> i32 {
        match argument.map(|word| word.to_string_lossy()).as_deref() {
            Some("--list") => {
                let mut names: Vec<_> = self.own_commands().map(|tool| tool.name).collect();
                names.extend(self.uutils.iter().map(|entry| entry.0));
                names.sort_unstable();
                println!("{}", names.join("\n"));
                return 0;
            }
            Some(name) => eprintln!("coreutils: {name}: command not found"),
            None => eprintln!("usage: coreutils COMMAND [ARGUMENT...] | coreutils --list"),
        }
        NOT_FOUND
    }
}

/// Whether the environment asks for bytes as characters. Any other locale counts as C.UTF-8.
pub fn is_c_locale() -> bool {
    let variables = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter();
    let wanted = variables
        .filter_map(std::env::var_os)
        .find(|locale| !locale.is_empty());
    wanted.is_some_and(|locale| locale == "C" || locale == "POSIX")
}

/// Leaves two locales, C and C.UTF-8, so that `join` always agrees with `sort`.
fn choose_locale(name: &str) {
    // GNU's `cut` and `uniq` count bytes in any locale.
    let is_c = matches!(name, "cut" | "uniq") || is_c_locale();
    // SAFETY: there is only one thread.
    unsafe {
        env::remove_var("LANG");
        env::set_var("LC_ALL", if is_c { "C" } else { "C.UTF-8" });
    }
}

/// uutils drops a float's decimals if there are over a thousand, and panics at 65536.
pub fn refuse_huge_precision(format: Option<&OsString>) -> Result {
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
        return Err(Failure::new("a precision above 500 is not supported"));
    }
    Ok(())
}

/// Replaces an option's value, be it a word of its own or the end of the option's word.
pub fn replace_value(args: &mut [OsString], old: &str, new: &str) {
    for at in (1..args.len()).rev() {
        // An operand may have the same text.
        let follows_option = args[at - 1].as_encoded_bytes().starts_with(b"-");
        if let Some(start) = args[at].to_str().and_then(|word| word.strip_suffix(old))
            && (start.is_empty() && follows_option || start.starts_with('-'))
        {
            args[at] = format!("{start}{new}").into();
            return;
        }
    }
}
