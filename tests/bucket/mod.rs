//! Idempotency keys, and stores on a real S3 server.

mod faults;
mod lambda;
mod objects;
mod providers;
mod proxy;
mod released;
mod retries;
mod s3;
mod servers;
mod site;
mod workers;

use tapebox::{Command, Sandbox, Selection};

use crate::support::RUNTIME;

/// Runs a script that must succeed, and returns what it printed.
#[track_caller]
fn sh(sandbox: &Sandbox, script: &str) -> tapebox::Result<String> {
    let output = sandbox.run(Command::script(script))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.exit_code, 0, "{script}: {errors}");
    Ok(String::from_utf8(output.stdout).unwrap())
}

fn count_runs(sandbox: &Sandbox) -> tapebox::Result<usize> {
    Ok(sandbox.runs(&Selection::default())?.len())
}
