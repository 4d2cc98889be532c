//! `env`, as far as it goes without processes.

use std::ffi::OsString;
use std::os::wasi::ffi::OsStrExt;

use clap::Parser;

use crate::cli::{self, Result};

const TROUBLE: i32 = 125;

/// Write the environment, with the given changes. Running a command is not supported.
#[derive(Parser)]
#[command(name = "env")]
struct Options {
    /// Start with no variables, as a first operand of - does
    #[arg(short, long)]
    ignore_environment: bool,
    /// End each variable with NUL
    #[arg(short = '0', long)]
    null: bool,
    /// Leave out the variable NAME
    #[arg(short, long, value_name = "NAME")]
    unset: Vec<OsString>,
    /// The variables to set
    #[arg(value_name = "NAME=VALUE", trailing_var_arg = true)]
    operands: Vec<OsString>,
}

pub fn main(args: Vec<OsString>) -> i32 {
    cli::run(args, TROUBLE, run)
}

fn run(options: Options) -> Result {
    let after_dash = options.operands.strip_prefix(&["-".into()]);
    let mut variables: Vec<_> = std::env::vars_os()
        .map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat())
        .collect();
    if options.ignore_environment || after_dash.is_some() {
        variables.clear();
    }
    for name in &options.unset {
        if name.is_empty() || name.as_bytes().contains(&b'=') {
            return Err(format!(
                "cannot unset '{}': Invalid argument",
                name.display()
            ));
        }
        variables.retain(|variable| name_of(variable) != Some(name.as_bytes()));
    }
    for operand in after_dash.unwrap_or(&options.operands) {
        let Some(name) = name_of(operand.as_bytes()) else {
            return Err(format!(
                "'{}': running a command is not supported",
                operand.display()
            ));
        };
        match variables
            .iter_mut()
            .find(|variable| name_of(variable) == Some(name))
        {
            Some(variable) => *variable = operand.as_bytes().into(),
            None => variables.push(operand.as_bytes().into()),
        }
    }
    let terminator = if options.null { b"\0" } else { b"\n" };
    variables
        .iter()
        .try_for_each(|variable| cli::write(&[variable, &terminator[..]].concat()))
}

fn name_of(assignment: &[u8]) -> Option<&[u8]> {
    memchr::memchr(b'=', assignment).map(|end| &assignment[..end])
}
