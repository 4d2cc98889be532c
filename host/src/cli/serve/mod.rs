//! `serve`: an HTTP server with one store for each tenant.
//!
//! `connections` takes a request, `dispatch` finds out who sent it, `admission` gives it a turn, and
//! a function of `api` answers it on a thread that may block.

mod admission;
mod api;
mod body;
mod call;
mod connections;
mod dispatch;
mod failure;
mod metrics;
mod names;
mod openapi;
mod profiles;
mod reply;
mod route;
mod stores;
mod tokens;

use std::io::{self, Write};
use std::net::TcpListener;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tapebox::Runtime;
use tokio_util::sync::CancellationToken;

use self::admission::Admission;
use self::metrics::Metrics;
use self::profiles::Profiles;
use self::stores::Stores;
use self::tokens::Tokens;
use crate::{messages, values};

/// Runs also sleep and wait for the disk, so a core serves several.
const WORKERS_PER_CORE: usize = 8;
const LARGEST_BODY: u64 = 1 << 30;
const LONGEST_TIME: Duration = Duration::from_secs(24 * 3600);
/// As much as the command's own thread has.
const STACK_BYTES: usize = 8 << 20;
/// For runs whose clients have left to commit.
const LAST_WAIT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct ServeOptions {
    /// The address to listen on. Port 0 takes any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Where the stores are: a directory, which holds NAME.db, or s3://bucket/prefix
    #[arg(long, value_name = "DIR|URL")]
    stores: PathBuf,
    /// A TOML file with [profiles.NAME]: mounts, access rules, limits and a quota
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Requests that are worked on at once [default: 8 for each core]
    #[arg(long, value_name = "N")]
    workers: Option<NonZeroU16>,
    /// Requests that are worked on or wait. One store may have a sixteenth of them
    #[arg(long, value_name = "N", default_value = "1024")]
    max_requests: NonZeroU16,
    /// The body of one request
    #[arg(long, value_name = "SIZE", default_value = "32MiB", value_parser = values::size)]
    max_body: u64,
    /// How long a client may send or read nothing
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = values::duration)]
    client_timeout: Duration,
    /// How long requests may go on after SIGTERM, before their runs are cancelled
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = values::duration)]
    drain: Duration,
}

/// What all requests share.
struct Server {
    tokens: Tokens,
    profiles: Profiles,
    stores: Stores,
    admission: Admission,
    metrics: Metrics,
    max_body: u64,
    client_timeout: Duration,
    /// Fires when the time to drain is over.
    stopping: CancellationToken,
}

pub fn serve(runtime: &Runtime, wait: Duration, options: ServeOptions) -> anyhow::Result<u8> {
    ensure!(
        options.max_body <= LARGEST_BODY,
        "--max-body must be at most 1GiB"
    );
    ensure!(
        !options.client_timeout.is_zero() && options.client_timeout <= LONGEST_TIME,
        "--client-timeout must be more than 0, and at most a day"
    );
    let tokens = Tokens::from_environment()?;
    stores::make_directory(&options.stores)?;
    let profiles = Profiles::read(options.config.as_deref(), &options.stores)?;
    let stores = Stores::open(runtime, &options.stores, wait, &profiles)?;
    let listener = TcpListener::bind(&options.listen)
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    allow_all_descriptors();
    runtime.load_tools()?;
    profiles.try_out(runtime)?;

    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let workers = (options.workers).map_or(cores * WORKERS_PER_CORE, |count| count.get().into());
    let requests = usize::from(options.max_requests.get());
    let server = Arc::new(Server {
        tokens,
        profiles,
        stores,
        admission: Admission::new(workers, requests, options.max_body, wait),
        metrics: Metrics::new(),
        max_body: options.max_body,
        client_timeout: options.client_timeout,
        stopping: CancellationToken::new(),
    });
    let tokio = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        // Each request may have one, to work or to send a long answer.
        .max_blocking_threads(requests)
        .thread_stack_size(STACK_BYTES)
        .build()?;
    let announce = |address| writeln!(io::stdout(), "listening on http://{address}");
    tokio.block_on(connections::serve(
        &server,
        listener,
        options.drain,
        announce,
    ))?;
    tokio.shutdown_timeout(LAST_WAIT);
    messages::wait_until(Some(Instant::now()));
    Ok(0)
}

/// The usual soft limit of 1,024 is for programs that call `select`.
fn allow_all_descriptors() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let current = maximum;
    // With fewer, the server only takes fewer connections.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}
