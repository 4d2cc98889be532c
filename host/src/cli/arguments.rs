//! The command line's grammar and help.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::values::{self, Runs};

const EXAMPLES: &str = "\
Examples:
  tapebox put ./some-repo /repo
  tapebox run --cwd /repo sort -o sorted README.md
  tapebox sh --cwd /repo -c 'grep -rl TODO . | wc -l'
  tapebox run ./third-party.wasm --its-option
  tapebox log; tapebox trace 2; tapebox replay 2

Exit status: the guest's own; 124 timed out; 125 tapebox itself failed; 126 not runnable;
127 not found; 130 cancelled; 134 trapped; 137 stopped by another limit.";

/// Runs tools on files kept in one SQLite file, records every system call, and replays any run.
#[derive(Parser)]
#[command(name = "tapebox", version, after_help = EXAMPLES)]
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

#[derive(Subcommand)]
pub enum Action {
    /// Run a bundled or added tool, or a .wasm file of the host
    Run(Run),
    /// Run a bash script, or start a prompt on a terminal
    Sh(Shell),
    /// Copy a file or tree of the host to PATH in the store
    Put {
        host: PathBuf,
        path: String,
        /// Remove from PATH whatever HOST does not have
        #[arg(long)]
        delete: bool,
    },
    /// Copy a file or tree of the store to HOST
    Get {
        path: String,
        host: PathBuf,
        /// Remove from HOST whatever PATH does not have
        #[arg(long)]
        delete: bool,
    },
    /// Add, list and remove tools kept in the store
    #[command(subcommand)]
    Tool(ToolAction),
    /// List the runs
    Log {
        #[command(flatten)]
        runs: Select,
        /// Write JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// List one run's system calls
    Trace(Trace),
    /// Execute runs again from the tape alone; status 1 at the first difference
    Replay(Replay),
    /// Read and write the key-value table
    #[command(subcommand)]
    Kv(KvAction),
    /// Run one read-only SQL statement on the store
    Sql {
        query: String,
        /// Start with the column names
        #[arg(long, conflicts_with = "json")]
        header: bool,
        /// Write JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Verify the store and its tape; status 1 if anything is wrong
    Check,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub options: RunOptions,
    /// The tool and its arguments. A name that ends in .wasm is a file of the host
    #[arg(required = true, trailing_var_arg = true, value_name = "TOOL")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    pub options: RunOptions,
    /// The script to run. The words after it are $0, $1...
    #[arg(short = 'c', value_name = "SCRIPT", allow_hyphen_values = true)]
    pub script: Option<OsString>,
    /// Without -c: a script on the host, or else in the store, and its arguments
    #[arg(trailing_var_arg = true, value_name = "FILE")]
    pub words: Vec<OsString>,
}

#[derive(Args, Clone)]
pub struct RunOptions {
    /// The working directory [default: /]
    #[arg(long, value_name = "PATH")]
    pub cwd: Option<String>,
    /// Set a variable. The host's environment is never inherited
    #[arg(long, value_name = "NAME=VALUE", value_parser = OsStringValueParser::new().try_map(values::variable))]
    pub env: Vec<(OsString, OsString)>,
    /// Leave out the default PATH, HOME and PWD
    #[arg(long)]
    pub clear_env: bool,
    /// Make this directory of the store the guest's /
    #[arg(long, value_name = "PATH")]
    pub root: Option<String>,
    /// Give the guest no files at all
    #[arg(long, conflicts_with_all = ["root", "cwd"])]
    pub no_fs: bool,
    /// Label the run. A shell's directory, variables and functions carry over within a session
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// Keep the tape, and discard the changes
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub limits: LimitOptions,
}

#[derive(Args, Clone)]
pub struct LimitOptions {
    /// Wall time, or 0 for no limit [default for a run: 600]
    #[arg(long, value_name = "SECONDS", value_parser = values::duration)]
    pub timeout: Option<Duration>,
    /// Memory for all processes together, such as 64M or 1GiB [default for a run: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub memory: Option<u64>,
}

#[derive(Args)]
pub struct Select {
    /// A run's id, or a range such as 3..7, 3.. or ..7
    #[arg(value_name = "RUN", value_parser = values::runs)]
    pub runs: Option<Runs>,
    /// Only the runs with this label
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// Only runs from this time on: 2026-03-01, 2026-03-01T14:00 (UTC), or 2h for two hours ago
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    pub since: Option<SystemTime>,
    /// Only runs before this time
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    pub until: Option<SystemTime>,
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

#[derive(Args)]
#[command(group = ArgGroup::new("which").args(["runs", "all", "session", "since", "until"]).required(true).multiple(true))]
pub struct Replay {
    #[command(flatten)]
    pub select: Select,
    /// Every run, without writing its output again
    #[arg(long, conflicts_with = "runs")]
    pub all: bool,
    #[command(flatten)]
    pub limits: LimitOptions,
}

#[derive(Subcommand)]
pub enum ToolAction {
    /// Keep a wasm file in the store, to run by NAME
    Add { name: String, file: PathBuf },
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
