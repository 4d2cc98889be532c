//! A request as a route's function sees it, and its ways to the store.

use std::ops::ControlFlow;
use std::sync::Arc;

use axum::http::Uri;
use tapebox::{Cancellation, Command, Error, Limit, Output, Sandbox};

use super::Server;
use super::failure::{Code, Result};
use super::profiles::Profile;

pub const QUOTA: &str = "quota";
/// With less, a run would stop before it had begun.
const LEAST_ROOM: u64 = 64 << 10;

pub struct Call {
    pub server: Arc<Server>,
    pub profile: Arc<Profile>,
    /// The store's name, and the parameter that follows it in the route. Either may be empty.
    pub store: String,
    pub parameter: String,
    /// The idempotency key, as the store has it.
    pub key: Option<String>,
    pub uri: Uri,
    pub cancellation: Cancellation,
}

impl Call {
    pub fn read<T>(&self, work: impl FnOnce(&Sandbox) -> tapebox::Result<T>) -> Result<T> {
        self.server.stores.read(&self.store, work)
    }

    /// For a request that is a run, but is not to create the store.
    pub fn require_store(&self) -> Result<()> {
        self.read(|_| Ok(()))
    }

    /// Gives `work` the bytes that the quota leaves. It may be called again, and only its last call
    /// counts.
    pub fn write<T>(&self, mut work: impl FnMut(&Sandbox, u64) -> tapebox::Result<T>) -> Result<T> {
        let outcome = self.server.stores.write(&self.store, |sandbox| {
            let room = match self.profile.quota {
                Some(quota) => quota.saturating_sub(size(sandbox)?),
                None => u64::MAX,
            };
            (room >= LEAST_ROOM || self.is_retry(sandbox)?)
                .then(|| work(sandbox, room))
                .transpose()
        })?;
        outcome.ok_or_else(|| {
            Code::QuotaExceeded.because("the store has reached its quota; nothing was done")
        })
    }

    /// Whether a run has this request's key, so that nothing will run or be added to the store.
    fn is_retry(&self, sandbox: &Sandbox) -> tapebox::Result<bool> {
        self.key.as_ref().map_or(Ok(false), |key| {
            let key = key.replace('\'', "''");
            has_row(sandbox, &format!("tape_requests WHERE key = '{key}'"))
        })
    }

    /// Whether the quota left a run less than `max-store`. The tape is asked, since a retry finds
    /// less room than its run had.
    fn was_under_quota(&self, sandbox: &Sandbox, run: u64) -> tapebox::Result<bool> {
        let most = self.profile.max_store();
        let rows = format!(
            "tool_calls WHERE id = (SELECT last_call FROM tape_runs WHERE id = {run})
             AND parameters ->> 'max_store' < {most}"
        );
        has_row(sandbox, &rows)
    }

    /// Runs the command that `make` builds, with the profile's settings and then what `adjust` lays
    /// over them. Also returns the profile's key for the limit that stopped it.
    pub fn run(
        &self,
        mut make: impl FnMut() -> Command,
        adjust: impl Fn(Command) -> Command,
    ) -> Result<(Output, Option<&'static str>)> {
        self.write(|sandbox, room| {
            let command = adjust(self.profile.apply(make(), room));
            let command = self.key.iter().fold(command, Command::idempotency_key);
            let mut output = sandbox.run(command.cancellation(&self.cancellation))?;
            let mut limit = output.limit.map(key_of);
            if output.limit == Some(Limit::Store) && self.was_under_quota(sandbox, output.run)? {
                output.reason = Some("stopped at the store's quota".into());
                limit = Some(QUOTA);
            }
            Ok((output, limit))
        })
    }

    pub fn run_id(&self) -> Result<u64> {
        (self.parameter.parse()).map_err(|_| Code::InvalidRequest.because("expected a run's id"))
    }
}

fn size(sandbox: &Sandbox) -> tapebox::Result<u64> {
    match sandbox.size() {
        Err(Error::NoStore { .. }) => Ok(0),
        size => size,
    }
}

fn has_row(sandbox: &Sandbox, from: &str) -> tapebox::Result<bool> {
    let mut is_found = false;
    let outcome = sandbox.sql(&format!("SELECT 1 FROM {from}"), |_, _| {
        is_found = true;
        ControlFlow::Break(())
    });
    match outcome {
        Ok(()) | Err(Error::NoStore { .. }) => Ok(is_found),
        Err(error) => Err(error),
    }
}

fn key_of(limit: Limit) -> &'static str {
    match limit {
        Limit::Time => "timeout",
        Limit::Fuel => "fuel",
        Limit::Memory => "memory",
        Limit::Table => "max-table",
        Limit::Processes => "max-processes",
        Limit::Store => "max-store",
        Limit::Output => "max-output",
        Limit::Calls => "max-calls",
        _ => "other",
    }
}
