//! The SDK's transport on stdio, with word of when the input ends.

use std::io;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{Stdin, Stdout, stdin, stdout};
use tokio::sync::Notify;

pub struct Stdio {
    lines: AsyncRwTransport<RoleServer, Stdin, Stdout>,
    input_ended: Arc<Notify>,
}

pub fn stdio() -> (Stdio, Arc<Notify>) {
    let ended = Arc::new(Notify::new());
    let stdio = Stdio {
        lines: AsyncRwTransport::new(stdin(), stdout()),
        input_ended: ended.clone(),
    };
    (stdio, ended)
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.lines.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.lines.receive().await;
        if message.is_none() {
            self.input_ended.notify_one();
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}
