//! Picking a module's tool, running it, and ending the process.

use std::ffi::OsString;
use std::io::Write;
use std::sync::OnceLock;

use crate::{Failure, Stdout, warn};

/// A tool's arguments, without its own name. They need not be UTF-8.
pub type Arguments = Vec<Vec<u8>>;

pub struct Tool {
    pub name: &'static str,
    /// Returns the exit status.
    pub run: fn(Arguments) -> Result<u8, Failure>,
    /// The exit status after a [`Failure`] that names none.
    pub failure_status: u8,
}

impl Tool {
    pub const fn new(
        name: &'static str,
        run: fn(Arguments) -> Result<u8, Failure>,
        failure_status: u8,
    ) -> Self {
        Self {
            name,
            run,
            failure_status,
        }
    }
}

static TOOL_NAME: OnceLock<&str> = OnceLock::new();

pub fn tool_name() -> &'static str {
    TOOL_NAME.get().copied().unwrap_or_default()
}

/// Runs the tool that the program's name picks, or else its first argument, or else the first.
pub fn main(tools: &[Tool]) -> ! {
    tapebox_sys::enter_working_directory();
    let mut arguments = std::env::args_os()
        .map(OsString::into_encoded_bytes)
        .peekable();
    let named = |name: &Vec<u8>| {
        let base = name.rsplit(|&byte| byte == b'/').next()?;
        tools.iter().find(|tool| tool.name.as_bytes() == base)
    };
    let mut tool = arguments.next().as_ref().and_then(named);
    if tool.is_none() && tools.len() > 1 {
        tool = arguments
            .next_if(|name| named(name).is_some())
            .as_ref()
            .and_then(named);
    }
    run(tool.unwrap_or(&tools[0]), arguments.collect())
}

/// Runs a tool and exits, for a program that has picked the tool and entered its directory itself.
pub fn run(tool: &Tool, arguments: Arguments) -> ! {
    TOOL_NAME.get_or_init(|| tool.name);
    let outcome = (tool.run)(arguments).and_then(|status| {
        Stdout
            .flush()
            .map_err(|error| Failure::io("write error", &error))?;
        Ok(status)
    });
    let status = outcome.unwrap_or_else(|failure| {
        warn(&failure.message);
        failure.status.unwrap_or(tool.failure_status)
    });
    std::process::exit(status.into())
}

/// The outcome of a tool that has only this to say, as under `--help`.
pub fn print_answer(text: &str) -> Result<u8, Failure> {
    Stdout.write_all(text.as_bytes())?;
    Ok(0)
}

/// The answer to `--version`, which names the program that the tool follows.
pub fn print_version(original: &str) -> Result<u8, Failure> {
    print_answer(&format!(
        "{} (tapebox), compatible with {original}\n",
        tool_name()
    ))
}
