//! A host with no disk: the store lives in memory, and is kept as bytes between requests.

use tapebox::{Command, Replay, Runtime, Sandbox, ToolCall, Verdict};

fn main() -> tapebox::Result<()> {
    // One for the process. It holds the compiled tools.
    let runtime = Runtime::new()?;

    let sandbox = Sandbox::in_memory(&runtime)?;
    let sort = Command::script("sort > fruit").stdin(&b"pear\napple\nfig\n"[..]);
    let sorted = sandbox.run(sort)?;
    sandbox.kv_set("customer", r#"{"plan": "free"}"#)?;
    let mut search = ToolCall::new("web_search");
    search.parameters = Some(r#"{"query": "figs"}"#.into());
    search.result = Some(r#"["ficus carica"]"#.into());
    sandbox.record_tool_call(&search)?;

    // These are a whole store. Written to a file, they open with the `tapebox` command.
    let bytes = sandbox.to_bytes()?;
    drop(sandbox);

    let sandbox = Sandbox::from_bytes(&runtime, &bytes)?;
    let output = sandbox.run(Command::script("head -n 1 fruit; kv get customer"))?;
    print!("{}", String::from_utf8_lossy(&output.stdout));
    for call in sandbox.tool_calls()? {
        println!("the application called {}", call.name);
    }
    match sandbox.replay(Replay::new(sorted.run))? {
        Verdict::Identical { .. } => println!("run {} replays", sorted.run),
        other => println!("{other:?}"),
    }
    Ok(())
}
