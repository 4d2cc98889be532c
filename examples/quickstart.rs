//! Opens a store, runs a script and reads the result.

use tapebox::{Command, Runtime, Sandbox};

fn main() -> tapebox::Result<()> {
    let sandbox = Sandbox::new(&Runtime::new()?, "agent.db");
    let output = sandbox.run(Command::script("date >> visits; wc -l < visits"))?;
    print!("visits: {}", String::from_utf8_lossy(&output.stdout));
    Ok(())
}
