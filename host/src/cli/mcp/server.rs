//! The protocol's requests: calls take turns, and each can be cancelled.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tapebox::Sandbox;
use tokio::sync::Mutex;
use tokio::task::{JoinError, spawn_blocking};

use super::agent::Agent;
use super::{describe, tools};
use crate::config::Profile;
use crate::signals;

const INSTRUCTIONS: &str = "A sandbox with its own files, bash and the usual Unix tools, and no \
    network. Each call that uses it is recorded as a numbered run, whose changes can be undone.";

#[derive(Clone)]
pub struct Server {
    sandbox: Sandbox,
    profile: Arc<Profile>,
    /// The lock is fair, so calls get it in order.
    agent: Arc<Mutex<Agent>>,
    /// Held while a run that was stopped is being committed.
    stopping: Arc<Mutex<()>>,
}

impl Server {
    pub fn new(sandbox: Sandbox, profile: Profile) -> Self {
        Self {
            agent: Arc::new(Mutex::new(Agent::new(sandbox.clone(), profile.clone()))),
            sandbox,
            profile: Arc::new(profile),
            stopping: Arc::default(),
        }
    }

    pub async fn keep_stopped_run(&self) {
        drop(self.stopping.lock().await);
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tapebox", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let description = describe::bash(&self.sandbox, &self.profile).await;
        Ok(ListToolsResult::with_all_items(tools::list(description)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = tools::named(&request.name).ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None)
        })?;
        let mut agent = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(cancelled()),
            agent = self.agent.clone().lock_owned() => agent,
        };
        let cancellation = signals::cancellation();
        agent.cancellation = cancellation.clone();
        let mut work = spawn_blocking(move || {
            let result = call(&mut agent, request.arguments.unwrap_or_default());
            if let Some(status) = signals::take_status() {
                std::process::exit(status.into());
            }
            result
        });
        let result = tokio::select! {
            result = &mut work => result,
            () = context.ct.cancelled() => {
                if !cancellation.abandon() {
                    return Err(cancelled());
                }
                let _stopping = self.stopping.lock().await;
                work.await
            }
        };
        let failed = |error: JoinError| ErrorData::internal_error(error.to_string(), None);
        result.map(CallToolResponse::Complete).map_err(failed)
    }
}

/// A client that cancelled is sent no answer, so only one whose input has ended sees this.
fn cancelled() -> ErrorData {
    ErrorData::internal_error("the call was cancelled", None)
}
