//! The server's config: what the runs of each kind of token get.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Deserialize;
use tapebox::{Command, Error, Limits, Runtime, Sandbox};

use super::failure::{Code, Result};
use super::names;
use crate::config::{self, Settings};
use crate::values;

/// The admin's profile, which exists even if the config does not have it.
pub const DEFAULT: &str = "default";

// Lower than the command line's, since many runs share the machine.
const TIMEOUT: Duration = Duration::from_secs(60);
const MEMORY: u64 = 512 << 20;
const MAX_PROCESSES: u64 = 256;
const MAX_CALLS: u64 = 5_000_000;
const MAX_STORE: u64 = 1 << 30;
const MAX_OUTPUT: u64 = 32 << 20;
const MAX_WASM: u64 = 64 << 20;
const COMPILE_MEMORY: u64 = 2 << 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    #[serde(default)]
    profiles: BTreeMap<String, Settings<ServerKeys>>,
}

#[derive(clap::Args)]
struct ServerKeys {
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    quota: Option<u64>,
}

pub struct Profiles(BTreeMap<String, Arc<Profile>>);

pub struct Profile {
    name: String,
    pub runs: config::Profile,
    /// The size past which a store takes no more runs.
    pub quota: Option<u64>,
}

impl Profiles {
    /// No mount shows the config file, or the directory `stores`.
    pub fn read(file: Option<&Path>, stores: &Path) -> anyhow::Result<Self> {
        let mut profiles = Self(BTreeMap::new());
        profiles.add(DEFAULT, defaults(), None);
        let Some(file) = file else {
            return Ok(profiles);
        };
        for (name, settings) in config::read::<Config>(file)?.profiles {
            let place = || format!("{}: profiles.{name}", file.display());
            names::check("profile", &name).with_context(place)?;
            let quota = settings.more.quota;
            let runs = settings.profile_over(defaults(), config::directory_of(file));
            let mut runs = runs.with_context(place)?;
            runs.hide_host_file(file);
            runs.hide_host_file(stores);
            profiles.add(&name, runs, quota);
        }
        Ok(profiles)
    }

    fn add(&mut self, name: &str, runs: config::Profile, quota: Option<u64>) {
        let profile = Profile {
            name: name.into(),
            runs,
            quota,
        };
        self.0.insert(name.into(), Arc::new(profile));
    }

    pub fn get(&self, name: &str) -> Result<Arc<Profile>> {
        let unknown = || Code::InvalidRequest.because(format!("there is no profile {name:?}"));
        self.0.get(name).cloned().ok_or_else(unknown)
    }

    /// Finds now what would make every run of a profile fail, such as a mount of nothing.
    pub fn try_out(&self, runtime: &Runtime) -> anyhow::Result<()> {
        for (name, profile) in &self.0 {
            let command = profile.apply(Command::script(""), u64::MAX);
            match Sandbox::in_memory(runtime)?.run(command) {
                // A real store may have the path, and a database may be up by then.
                Ok(_) | Err(Error::Path { .. } | Error::Outside { .. }) => {}
                Err(error) => return Err(error).with_context(|| format!("profiles.{name}")),
            }
        }
        Ok(())
    }

    /// For a bucket, where a run that loses a race is made again.
    pub fn refuse_outside_effects(&self) -> anyhow::Result<()> {
        for (name, profile) in &self.0 {
            for mount in &profile.runs.mounts {
                ensure!(
                    mount.kind != "provider" || mount.read_only,
                    "profiles.{name}: the provider at {} is writable, which s3:// does not allow: \
                     a run that loses a race is made again, and would write twice; make it read-only",
                    mount.path
                );
            }
        }
        Ok(())
    }
}

fn defaults() -> config::Profile {
    let limits = Limits::default()
        .timeout(TIMEOUT)
        .memory(MEMORY)
        .max_processes(MAX_PROCESSES)
        .max_calls(MAX_CALLS)
        .max_store(MAX_STORE)
        .max_output(MAX_OUTPUT)
        .max_wasm(MAX_WASM)
        .compile_memory(COMPILE_MEMORY);
    config::Profile {
        limits,
        ..config::Profile::default()
    }
}

impl Profile {
    /// Gives a command the profile's surroundings. It may add `room` bytes to the store at most.
    pub fn apply(&self, command: Command, room: u64) -> Command {
        let limits = self.limits().max_store(room.min(self.max_store()));
        let command = self.runs.apply(command).limits(limits);
        match &self.runs.session {
            Some(name) => command.session(self.own_session(name)),
            None => command,
        }
    }

    pub fn limits(&self) -> Limits {
        self.runs.limits.clone()
    }

    pub fn max_store(&self) -> u64 {
        self.runs.max_store.unwrap_or(MAX_STORE)
    }

    pub fn max_output(&self) -> u64 {
        self.runs.max_output.unwrap_or(MAX_OUTPUT)
    }

    /// A session's variables are secrets, and its functions run in the next shell, so profiles share
    /// none. The default profile shares the command line's, unless it has rules.
    pub fn own_session(&self, name: &str) -> String {
        match self.name == DEFAULT && !self.runs.is_restricted() {
            true => name.into(),
            false => self.own_key(name),
        }
    }

    pub fn own_key(&self, key: &str) -> String {
        format!("{}/{key}", self.name)
    }
}
