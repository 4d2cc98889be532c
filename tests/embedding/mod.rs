//! tapebox inside an application: stores in memory, async runs, and code compiled ahead of time.

mod examples;
mod memory;
mod pool;
mod precompiled;
mod threads;

use tapebox::{Command, Sandbox};

use crate::support::RUNTIME;

fn in_memory() -> Sandbox {
    Sandbox::in_memory(&RUNTIME).unwrap()
}

/// Asserts status 0, and returns standard output.
#[track_caller]
fn sh(sandbox: &Sandbox, script: &str) -> String {
    let output = sandbox.run(Command::script(script)).unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.exit_code, 0, "{script}: {stderr}");
    String::from_utf8(output.stdout).unwrap()
}
