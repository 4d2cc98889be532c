//! `mcp`: the sandbox as an agent's tools, by the Model Context Protocol on standard input and output.

mod agent;
mod bash;
mod describe;
mod files;
mod history;
mod server;
mod text;
mod tools;
mod transport;

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tapebox::{Runtime, Sandbox};

use self::server::Server;
use crate::run_options::RunOptions;
use crate::{console, messages, signals};

/// How long the calls in hand may go on once the input has ended. Clients wait two seconds before
/// they send a signal.
const GRACE: Duration = Duration::from_millis(1500);
/// How long the end waits for work that cannot be stopped, such as compiling.
const LAST_WAIT: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct McpOptions {
    #[command(flatten)]
    options: RunOptions,
}

pub fn mcp(runtime: &Runtime, sandbox: Sandbox, options: McpOptions) -> anyhow::Result<u8> {
    let server = Server::new(sandbox, options.options.profile()?);
    if io::stdin().is_terminal() {
        console::say("this is for an MCP client to start; `tapebox sh` has a prompt");
    }
    // From here on, a signal between calls ends the server with the usual status.
    signals::cancellation();
    let runtime = runtime.clone();
    // The first call loads what this has not, and can tell the agent of a failure.
    let _ = std::thread::Builder::new().spawn(move || runtime.load_tools());
    // On one thread, calls start in the order in which they arrive.
    let executor = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = executor.block_on(serve(server));
    executor.shutdown_timeout(LAST_WAIT);
    // A client need not read standard error.
    messages::wait_until(Some(Instant::now()));
    outcome.map(|()| 0)
}

async fn serve(server: Server) -> anyhow::Result<()> {
    let (stdio, input_ended) = transport::stdio();
    let service = match server.clone().serve(stdio).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        started => started?,
    };
    let calls = service.cancellation_token();
    tokio::spawn(async move {
        input_ended.notified().await;
        tokio::time::sleep(GRACE).await;
        calls.cancel();
    });
    service.waiting().await?;
    server.keep_stopped_run().await;
    Ok(())
}
