//! The `tapebox` command, a front end on the library's public API.

mod apply;
mod arguments;
mod changes;
mod config;
mod console;
#[cfg(all(target_env = "gnu", not(feature = "mimalloc")))]
mod heap;
mod log;
#[cfg(feature = "mcp")]
mod mcp;
mod messages;
mod precompile;
mod prompt;
mod replay;
mod report;
mod run;
mod run_options;
mod select;
#[cfg(feature = "serve")]
mod serve;
mod signals;
mod store;
mod stream;
mod trace;
mod tuning;
mod upkeep;
mod values;

use std::io::ErrorKind;
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use clap::Parser;
use tapebox::{Error, Runtime, Sandbox};

use crate::arguments::{Action, Arguments};

const FAILED: u8 = 125;
const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

fn main() -> ExitCode {
    tuning::tune();
    let status = obey();
    messages::finish();
    status
}

fn obey() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) if usage.use_stderr() => {
            console::reject(&usage);
            return FAILED.into();
        }
        Err(help) => {
            // If this cannot be printed, nothing can.
            let _ = help.print();
            return ExitCode::SUCCESS;
        }
    };
    #[cfg(all(target_env = "gnu", not(feature = "mimalloc")))]
    heap::prepare_for(&arguments.action);
    let outcome = perform(arguments);
    console::end_progress();
    outcome.unwrap_or_else(|error| report(&error)).into()
}

/// Returns the exit status.
fn perform(arguments: Arguments) -> anyhow::Result<u8> {
    // A runtime would refuse the very directory that this is to write.
    if let Action::Precompile(options) = &arguments.action {
        return precompile::precompile(options);
    }
    // The process is about to end when it would be dropped, and that frees its code faster.
    let runtime = ManuallyDrop::new(Runtime::new()?);
    let sandbox = Sandbox::new(&runtime, arguments.db)
        .lock_wait(arguments.wait)
        .on_event(console::show);
    match arguments.action {
        Action::Run(run) => run::tool(&sandbox, run),
        Action::Sh(shell) => run::shell(&runtime, &sandbox, shell),
        Action::Put { host, path, delete } => store::put(&sandbox, host, path, delete),
        Action::Get { path, host, delete } => store::get(&sandbox, host, path, delete),
        Action::Tool(action) => store::tool(&sandbox, action),
        Action::Log(options) => log::log(&sandbox, options),
        Action::Trace(trace) => trace::trace(&sandbox, &trace),
        Action::Replay(options) => replay::replay(&sandbox, &options),
        Action::Files(options) => changes::files(&sandbox, options),
        Action::Diff(options) => changes::diff(&sandbox, options),
        Action::Undo(select) => changes::undo(&sandbox, &select),
        Action::Fork(options) => changes::fork(&sandbox, &options),
        Action::Apply(options) => apply::apply(&sandbox, options),
        #[cfg(feature = "mcp")]
        Action::Mcp(options) => mcp::mcp(&runtime, sandbox, options),
        #[cfg(feature = "serve")]
        Action::Serve(options) => serve::serve(&runtime, arguments.wait, options),
        Action::Report(options) => report::report(&sandbox, options),
        Action::Upkeep(action) => upkeep::perform(&sandbox, action),
        Action::Kv(action) => store::kv(&sandbox, action),
        Action::Sql {
            query,
            header,
            json,
        } => store::sql(&sandbox, &query, header, json),
        Action::Precompile(_) => unreachable!("it needs no sandbox"),
        Action::Completions { shell } => arguments::print_completions(shell),
        Action::Check => store::check(&sandbox),
    }
}

/// Says what went wrong, and returns the exit status for it.
fn report(error: &anyhow::Error) -> u8 {
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        return 0;
    }
    console::say(format_args!("{error:#}"));
    match error.downcast_ref() {
        Some(Error::ToolNotFound { .. }) => NOT_FOUND,
        Some(Error::NotRunnable { .. }) => NOT_RUNNABLE,
        _ => error
            .downcast_ref::<run::Unreadable>()
            .map_or(FAILED, run::Unreadable::status),
    }
}
