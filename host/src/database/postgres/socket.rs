//! The way to a server. It counts what arrives, since the driver would buffer a row of any size.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};
use tokio_postgres::config::{Config, Host};

const DEFAULT_PORT: u16 = 5432;

pub(super) struct Address {
    pub host: Host,
    port: u16,
    /// What the server's certificate should say.
    pub name: String,
}

/// How many more bytes may arrive. Clones are the same meter.
#[derive(Clone)]
pub(super) struct Meter(Arc<AtomicUsize>);

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Socket {
    stream: Box<dyn Stream>,
    meter: Meter,
}

impl Address {
    /// In the order in which to try them.
    pub fn all_in(config: &Config) -> impl Iterator<Item = Self> {
        let ports = config.get_ports();
        (config.get_hosts().iter().enumerate()).map(move |(index, host)| Self {
            host: match config.get_hostaddrs().get(index) {
                Some(numeric) => Host::Tcp(numeric.to_string()),
                None => host.clone(),
            },
            port: *ports.get(index).or(ports.first()).unwrap_or(&DEFAULT_PORT),
            name: match host {
                Host::Tcp(name) => name.clone(),
                Host::Unix(_) => String::new(),
            },
        })
    }

    pub async fn connect(&self, meter: Meter) -> io::Result<Socket> {
        let stream: Box<dyn Stream> = match &self.host {
            Host::Tcp(host) => {
                let stream = TcpStream::connect((host.as_str(), self.port)).await?;
                stream.set_nodelay(true)?;
                Box::new(stream)
            }
            Host::Unix(directory) => {
                let path = directory.join(format!(".s.PGSQL.{}", self.port));
                Box::new(UnixStream::connect(path).await?)
            }
        };
        Ok(Socket { stream, meter })
    }
}

impl Default for Meter {
    fn default() -> Self {
        Self(Arc::new(usize::MAX.into()))
    }
}

impl Meter {
    pub fn allow(&self, bytes: usize) {
        self.0.store(bytes, Relaxed);
    }

    pub fn is_spent(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.meter.is_spent() {
            return Poll::Ready(Err(io::ErrorKind::QuotaExceeded.into()));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        let (left, arrived) = (self.meter.0.load(Relaxed), buffer.filled().len() - before);
        self.meter.allow(left.saturating_sub(arrived));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
