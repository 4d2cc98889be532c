//! One connection to a server, for a thread that may block.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use futures_util::future;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_postgres::Client;
use tokio_postgres::config::{Config, Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::socket::{Address, Meter, Socket};
use super::url::Settings;
use crate::database::rows::row_too_large;
use crate::database::worker::{PARTING, TICK, Watch};
use crate::database::{NOT_ONE_STATEMENT, Outcome};

pub(super) struct Link {
    pub client: Client,
    pub meter: Meter,
    /// Whether the server keeps text as a file would have it.
    pub is_utf8: bool,
    address: Address,
    tls: MakeRustlsConnect,
    /// Whether the server may still be working on a statement.
    is_busy: Cell<bool>,
    driver: Driver,
}

/// A message for the guest.
pub(super) struct Failure(pub String);

/// A runtime that can be dropped inside another.
struct Driver(Option<Runtime>);

impl Link {
    pub fn open(settings: &Settings, watch: &Watch) -> Outcome<Self> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let driver = Driver(Some(runtime.map_err(cannot_connect)?));
        let (tls, meter) = (settings.trust.connector()?, Meter::default());
        let patience = settings.config.get_connect_timeout().copied();
        let mut reason = String::new();
        for address in Address::all_in(&settings.config) {
            let attempt = async {
                let attempt = log_in(&settings.config, &address, &tls, &meter);
                let limited = timeout(patience.unwrap_or(Duration::MAX), attempt).await;
                limited
                    .unwrap_or_else(|_| Err("the server did not answer (connect_timeout)".into()))
            };
            match driver.until_stopped(watch, attempt).flatten() {
                Err(failure) => reason = failure,
                Ok((client, is_utf8)) => {
                    return Ok(Self {
                        client,
                        meter,
                        is_utf8,
                        address,
                        tls,
                        is_busy: false.into(),
                        driver,
                    });
                }
            }
        }
        Err(cannot_connect(reason))
    }

    /// Does `work` on the connection, until the watch says to give up.
    pub fn wait<T>(
        &self,
        watch: &Watch,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Outcome<T> {
        let outcome = self.driver.until_stopped(watch, work);
        let outcome = outcome.and_then(|done| done.map_err(|Failure(message)| message));
        self.is_busy.set(self.is_busy.get() || outcome.is_err());
        match self.meter.is_spent() {
            true => Err(row_too_large()),
            false => outcome,
        }
    }

    /// Stops what the server is doing, or else runs `statements`. Returns whether the connection
    /// can be used again, which it cannot after a request to cancel: that might strike late.
    pub fn reset(&self, statements: &[&str]) -> bool {
        let cancel = async {
            let socket = self.address.connect(Meter::default()).await.ok()?;
            let tls = handshake(&self.tls, &self.address);
            let token = self.client.cancel_token();
            token.cancel_query_raw(socket, tls).await.ok()
        };
        let reset = async {
            if self.is_busy.get() {
                cancel.await;
                return false;
            }
            self.meter.allow(usize::MAX);
            let steps = statements.iter().map(|sql| self.client.batch_execute(sql));
            future::try_join_all(steps).await.is_ok()
        };
        (self.driver).block_on(async { timeout(PARTING, reset).await == Ok(true) })
    }
}

/// Also returns whether the server's encoding is UTF-8.
async fn log_in(
    config: &Config,
    address: &Address,
    tls: &MakeRustlsConnect,
    meter: &Meter,
) -> Outcome<(Client, bool)> {
    let mut config = config.clone();
    if matches!(address.host, Host::Unix(_)) {
        config.ssl_mode(SslMode::Disable);
    }
    let socket = address.connect(meter.clone()).await;
    let socket = socket.map_err(|cause| cause.to_string())?;
    let connected = config.connect_raw(socket, handshake(tls, address)).await;
    // The server's own words for these would name the role.
    let (client, connection) = connected.map_err(|error| match error.code() {
        Some(&SqlState::INVALID_PASSWORD) => "the server refused the role or password".into(),
        Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
            "the server does not let this role in: check the role, sslmode and pg_hba.conf".into()
        }
        _ => Failure::from(error).0,
    })?;
    let is_utf8 = connection.parameter("server_encoding") == Some("UTF8");
    tokio::spawn(connection);
    Ok((client, is_utf8))
}

fn handshake(
    tls: &MakeRustlsConnect,
    address: &Address,
) -> <MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect {
    let Ok(handshake) = MakeTlsConnect::<Socket>::make_tls_connect(&mut tls.clone(), &address.name);
    handshake
}

fn cannot_connect(reason: impl std::fmt::Display) -> String {
    format!("cannot connect: {reason}")
}

impl Driver {
    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let runtime = self.0.as_ref().expect("only dropping takes the runtime");
        runtime.block_on(work)
    }

    fn until_stopped<T>(&self, watch: &Watch, work: impl Future<Output = T>) -> Outcome<T> {
        self.block_on(async {
            let mut work = pin!(work);
            loop {
                watch.check()?;
                if let Ok(done) = timeout(TICK, &mut work).await {
                    return Ok(done);
                }
            }
        })
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(said) = error.as_db_error() else {
            return Self(format!("{:#}", anyhow::Error::new(error)));
        };
        if said.routine() == Some("exec_parse_message") && *said.code() == SqlState::SYNTAX_ERROR {
            return Self(NOT_ONE_STATEMENT.into());
        }
        let lines = [Some(said.message()), said.detail(), said.hint()];
        Self(lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    }
}
