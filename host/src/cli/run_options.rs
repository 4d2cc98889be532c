//! The options of `run` and `sh`.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};

use crate::values;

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
