//! Taking connections, dropping those that stall, and letting them finish at a signal.

use std::io::{self, ErrorKind, IoSlice};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::select;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::time::{Sleep, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Server, dispatch};

/// More wait in the system's queue.
const MAX_CONNECTIONS: usize = 8192;
/// Also the bound on a request's line and headers.
const BUFFER_BYTES: usize = 64 << 10;
/// For cancelled runs to commit and be answered.
const LAST_ANSWERS: Duration = Duration::from_secs(5);
const LINGER: Duration = Duration::from_secs(5);

/// Returns once a signal has come and the requests have ended.
pub async fn serve(
    server: &Arc<Server>,
    listener: std::net::TcpListener,
    drain: Duration,
    announce: impl FnOnce(SocketAddr) -> io::Result<()>,
) -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut signalled = async || {
        select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let connections = Connections {
        router: dispatch::router(server),
        patience: server.client_timeout,
        draining: CancellationToken::new(),
        open: TaskTracker::new(),
    };
    announce(listener.local_addr()?)?;
    select! {
        () = connections.accept(listener) => {}
        () = signalled() => {}
    }
    connections.draining.cancel();
    connections.open.close();
    select! {
        _ = timeout(drain, connections.open.wait()) => {}
        () = async {
            // One request to stop can arrive twice, from a terminal and from a wrapper.
            let _ = timeout(crate::signals::ECHO, async { loop { signalled().await } }).await;
            signalled().await
        } => {}
    }
    server.stopping.cancel();
    // A client that is still not done loses its answer.
    let _ = timeout(LAST_ANSWERS, connections.open.wait()).await;
    Ok(())
}

#[derive(Clone)]
struct Connections {
    router: Router,
    patience: Duration,
    draining: CancellationToken,
    open: TaskTracker,
}

impl Connections {
    async fn accept(&self, mut listener: TcpListener) {
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(place) = places.clone().acquire_owned().await {
            // Unlike the listener's own method, this one waits out a lack of descriptors.
            let (mut stream, _) = Listener::accept(&mut listener).await;
            let (connections, open) = (self.clone(), self.open.token());
            tokio::spawn(async move {
                let is_orderly = connections.converse(&mut stream).await;
                drop(open);
                // Closing on the unread body of a refused request would destroy the refusal.
                if is_orderly {
                    let _ =
                        timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
                }
                drop(place);
            });
        }
    }

    /// Returns whether the connection ended without an error, which would be the client's.
    async fn converse(self, stream: &mut TcpStream) -> bool {
        // This only saves time.
        let _ = stream.set_nodelay(true);
        let stream = Impatient {
            stream,
            patience: self.patience,
            stalled: None,
        };
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.patience)
                .max_buf_size(BUFFER_BYTES)
                .serve_connection(TokioIo::new(stream), TowerToHyperService::new(self.router))
        );
        select! {
            outcome = &mut connection => return outcome.is_ok(),
            () = self.draining.cancelled() => connection.as_mut().graceful_shutdown(),
        }
        connection.await.is_ok()
    }
}

/// A stream whose writes fail once its peer has read nothing for a time.
struct Impatient<'a> {
    stream: &'a mut TcpStream,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for Impatient<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Impatient<'_> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut *self.stream).poll_write_vectored(context, slices);
        if written.is_ready() {
            self.stalled = None;
            return written;
        }
        let patience = self.patience;
        let stalled = (self.stalled).get_or_insert_with(|| Box::pin(sleep(patience)));
        ready!(stalled.as_mut().poll(context));
        Poll::Ready(Err(ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_shutdown(context)
    }
}
