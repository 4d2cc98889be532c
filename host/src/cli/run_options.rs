//! The options of `run` and `sh`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use tapebox::Limits;

use crate::values::{self, HostMount};

const LIMITS: &str = "Limits";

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
    /// A TOML file with any of these options, providers and databases. Flags override it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Flags,
}

// Each is also a key of a config file, which takes its name, type and parser from here.
#[derive(Args, Clone)]
pub struct Flags {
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
    #[arg(long, conflicts_with_all = ["root", "cwd", "mount"])]
    pub no_fs: bool,
    /// Show a directory of the host at PATH. Changes stay in the store until `apply`
    #[arg(long, value_name = "HOST:PATH[:ro]", value_parser = OsStringValueParser::new().try_map(values::mount))]
    pub mount: Vec<HostMount>,
    /// Refuse every change to this file, or below this directory
    #[arg(long, value_name = "PATH", value_parser = values::absolute)]
    pub read_only: Vec<String>,
    /// Make this file or directory seem not to exist
    #[arg(long, value_name = "PATH", value_parser = values::absolute)]
    pub hide: Vec<String>,
    /// Label the run. A shell's directory, variables and functions carry over within a session
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// Keep the tape, and discard the changes
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub limits: LimitOptions,
    #[command(flatten)]
    pub call_limits: CallLimitOptions,
}

// The limits that a replay has too.
#[derive(Args, Clone)]
pub struct LimitOptions {
    /// Wall time, or 0 for no limit [default for a run: 600]
    #[arg(long, help_heading = LIMITS, value_name = "SECONDS", value_parser = time_limit)]
    pub timeout: Option<Duration>,
    /// Computing, at about one unit for each wasm instruction [default for a run: 1e13]
    #[arg(long, help_heading = LIMITS, value_name = "N", value_parser = count)]
    fuel: Option<u64>,
    /// Memory for all processes together, such as 64M or 1GiB [default for a run: 1GiB]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = values::size)]
    memory: Option<u64>,
    /// Elements of one wasm table [default for a run: 10M]
    #[arg(long, help_heading = LIMITS, value_name = "N", value_parser = count)]
    max_table: Option<u64>,
    /// Processes alive at once [default for a run: 1024]
    #[arg(long, help_heading = LIMITS, value_name = "N", value_parser = count)]
    max_processes: Option<u64>,
    /// The size of one program that is not bundled [default: 256MiB]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = values::size)]
    pub max_wasm: Option<u64>,
    /// Time to compile one such program, or 0 for no limit [default: --timeout, within 5 to 120]
    #[arg(long, help_heading = LIMITS, value_name = "SECONDS", value_parser = time_limit)]
    compile_timeout: Option<Duration>,
    /// Memory to compile one such program [default: 4GiB]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = values::size)]
    compile_memory: Option<u64>,
}

// The limits on calls, which a replay does not make.
#[derive(Args, Clone)]
pub struct CallLimitOptions {
    /// What the run adds to the store, with its tape [default: 4GiB]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = values::size)]
    pub max_store: Option<u64>,
    /// Standard output and error together [default: 2GiB]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = values::size)]
    pub max_output: Option<u64>,
    /// System calls [default: 25M]
    #[arg(long, help_heading = LIMITS, value_name = "N", value_parser = count)]
    max_calls: Option<u64>,
    /// Descriptors of one process [default: 1024]
    #[arg(long, help_heading = LIMITS, value_name = "N", value_parser = count)]
    max_descriptors: Option<u64>,
    /// The length of a path, with its closing NUL [default: 4096]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = values::size)]
    max_path: Option<u64>,
    /// The arguments and variables of one program [default: 2MiB]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = values::size)]
    max_arguments: Option<u64>,
}

impl LimitOptions {
    pub fn limits(&self) -> Limits {
        self.add_to(Limits::default())
    }

    pub fn add_to(&self, limits: Limits) -> Limits {
        let times: [Setting<Duration>; _] = [
            (self.timeout, Limits::timeout),
            (self.compile_timeout, Limits::compile_timeout),
        ];
        let numbers: [Setting<u64>; _] = [
            (self.fuel, Limits::fuel),
            (self.memory, Limits::memory),
            (self.max_table, Limits::max_table),
            (self.max_processes, Limits::max_processes),
            (self.max_wasm, Limits::max_wasm),
            (self.compile_memory, Limits::compile_memory),
        ];
        set(set(limits, &times), &numbers)
    }
}

impl CallLimitOptions {
    pub fn add_to(&self, limits: Limits) -> Limits {
        let numbers: [Setting<u64>; _] = [
            (self.max_store, Limits::max_store),
            (self.max_output, Limits::max_output),
            (self.max_calls, Limits::max_calls),
            (self.max_descriptors, Limits::max_descriptors),
            (self.max_path, Limits::max_path),
            (self.max_arguments, Limits::max_arguments),
        ];
        set(limits, &numbers)
    }
}

/// An option's value, and the method that takes it.
type Setting<T> = (Option<T>, fn(Limits, T) -> Limits);

fn set<T: Copy>(limits: Limits, settings: &[Setting<T>]) -> Limits {
    let apply = |limits, &(value, set): &Setting<T>| value.into_iter().fold(limits, set);
    settings.iter().fold(limits, apply)
}

pub fn time_limit(text: &str) -> Result<Duration, &'static str> {
    values::duration(text).map(|time| if time.is_zero() { Duration::MAX } else { time })
}

fn count(text: &str) -> Result<u64, &'static str> {
    let parser = parse_size::Config::new().with_byte_suffix(parse_size::ByteSuffix::Deny);
    (parser.parse_size(text)).map_err(|_| "expected a number such as 5000, 25M or 1e9")
}
