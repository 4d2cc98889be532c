//! The command line's grammar and help.

pub mod examples;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::changes::{DiffOptions, FilesOptions, ForkOptions};
use crate::replay::ReplayOptions;
use crate::report::ReportOptions;
use crate::run_options::{Run, Shell};
use crate::select::{Select, SelectWithPaths};
use crate::upkeep::UpkeepAction;
use crate::values;

/// Runs tools on files kept in one SQLite file, records every system call, and replays any run.
#[derive(Parser)]
#[command(name = "tapebox", version, after_help = examples::TAPEBOX)]
pub struct Arguments {
    /// The store. A command that writes creates it
    #[arg(
        long,
        global = true,
        help_heading = "Store",
        env = "TAPEBOX_DB",
        default_value = "agent.db",
        value_name = "FILE"
    )]
    pub db: PathBuf,

    /// How long to wait for another writer
    #[arg(long, global = true, help_heading = "Store", default_value = "30", value_name = "SECONDS", value_parser = values::duration)]
    pub wait: Duration,

    #[command(subcommand)]
    pub action: Action,
}

// Deferred, so that a start builds only the options of its own command.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Run a bundled or added tool, or a .wasm file of the host
    #[command(after_help = examples::RUN)]
    Run(Run),
    /// Run a bash script, or start a prompt on a terminal
    #[command(after_help = examples::SH)]
    Sh(Shell),
    /// Copy a file or tree of the host to PATH in the store
    #[command(after_help = examples::PUT)]
    Put {
        /// The file or directory to copy
        host: PathBuf,
        /// The path that the copy is to have, not a directory to put it in
        path: String,
        /// Remove from PATH whatever HOST does not have
        #[arg(long)]
        delete: bool,
    },
    /// Copy a file or tree of the store to HOST
    #[command(after_help = examples::GET)]
    Get {
        /// The file or directory to copy
        path: String,
        /// The path that the copy is to have, not a directory to put it in
        host: PathBuf,
        /// Remove from HOST whatever PATH does not have
        #[arg(long)]
        delete: bool,
    },
    /// Add, list and remove tools kept in the store
    #[command(subcommand, after_help = examples::TOOL)]
    Tool(ToolAction),
    /// List the runs, or those that wrote a path
    #[command(after_help = examples::LOG)]
    Log(Log),
    /// List one run's system calls
    #[command(after_help = examples::TRACE)]
    Trace(Trace),
    /// Execute runs again from the tape alone; status 1 at the first difference
    #[command(after_help = examples::REPLAY)]
    Replay(ReplayOptions),
    /// List the files that runs read and wrote
    #[command(after_help = examples::FILES)]
    Files(FilesOptions),
    /// Show what runs changed, as a patch for git apply
    #[command(after_help = examples::DIFF)]
    Diff(DiffOptions),
    /// Revert runs, as a new run; status 1 if later work touched the same things
    #[command(after_help = examples::UNDO)]
    Undo(Select),
    /// Write a mount's pending changes to its host directory; status 1 if the host has changed
    #[command(after_help = examples::APPLY)]
    Apply(crate::apply::ApplyOptions),
    /// Serve the sandbox to an agent by the Model Context Protocol, on stdio
    #[cfg(feature = "mcp")]
    #[command(after_help = examples::MCP)]
    Mcp(crate::mcp::McpOptions),
    /// Serve a store for each tenant over HTTP
    #[cfg(feature = "serve")]
    #[command(after_help = examples::SERVE)]
    Serve(crate::serve::ServeOptions),
    /// Copy the store, as it is or as it stood after a run
    #[command(after_help = examples::FORK)]
    Fork(ForkOptions),
    /// Write one HTML page on the runs: their processes, output, files, failed calls and diffs
    #[command(after_help = examples::REPORT)]
    Report(ReportOptions),
    #[command(flatten)]
    Upkeep(UpkeepAction),
    /// Read and write the key-value table
    #[command(subcommand, after_help = examples::KV)]
    Kv(KvAction),
    /// Run one read-only SQL statement on the store
    #[command(after_help = examples::SQL)]
    Sql {
        /// The statement. The views tape_log, tape_calls and tape_files answer most questions
        query: String,
        /// Start with the column names
        #[arg(long, conflicts_with = "json")]
        header: bool,
        /// Write JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Verify the store and its tape; status 1 if anything is wrong
    #[command(after_help = examples::CHECK)]
    Check,
    /// Compile the tools ahead of time, for a deployment
    #[command(after_help = examples::PRECOMPILE)]
    Precompile(crate::precompile::PrecompileOptions),
    /// Print a script that completes tapebox's commands and options in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

pub fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<u8> {
    // clap_complete panics at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "tapebox", &mut script);
    io::stdout().write_all(&script)?;
    Ok(0)
}

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    pub select: SelectWithPaths,
    /// Only the newest N
    #[arg(short = 'n', long, value_name = "N")]
    pub last: Option<u64>,
    /// Write JSON Lines
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Trace {
    /// The run's id
    pub run: u64,
    /// Only these calls, such as open,write
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub call: Vec<String>,
    /// Only calls on this file, or below this directory
    #[arg(long)]
    pub path: Option<String>,
    /// Only calls of this process
    #[arg(long)]
    pub pid: Option<u64>,
    /// Only calls that failed
    #[arg(long)]
    pub failed: bool,
    /// Write JSON Lines
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum ToolAction {
    /// Keep a wasm file in the store, to run by NAME
    Add {
        /// The command's name in /bin, where it hides a bundled one
        name: String,
        /// A WASI module or component of the host
        file: PathBuf,
    },
    /// List the added tools
    List {
        /// List the bundled tools too
        #[arg(long)]
        all: bool,
        /// Write JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Remove an added tool. Its runs still replay
    Remove { name: String },
}

#[derive(Subcommand)]
pub enum KvAction {
    /// Print a key's JSON value; status 1 if there is none
    Get { key: String },
    /// Set a key to a JSON value, or to standard input if that is -
    Set {
        key: String,
        #[arg(value_name = "JSON", allow_hyphen_values = true)]
        value: String,
    },
    /// Delete a key; status 1 if there is none
    Delete { key: String },
    /// List the keys that start with PREFIX
    List {
        #[arg(default_value = "", hide_default_value = true)]
        prefix: String,
        /// Write JSON Lines, with the values
        #[arg(long)]
        json: bool,
    },
}
