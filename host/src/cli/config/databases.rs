//! `[databases.NAME]`.

use std::collections::BTreeMap;
use std::env::{self, VarError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use serde::Deserialize;
use tapebox::{Database, Mount};

use super::{Profile, shapes};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Section {
    sqlite: Option<PathBuf>,
    postgres: Option<String>,
    #[serde(alias = "postgres_env")]
    postgres_env: Option<String>,
    #[serde(default, deserialize_with = "shapes::duration")]
    timeout: Option<Duration>,
    #[serde(default, alias = "max_size", deserialize_with = "shapes::size")]
    max_size: Option<u64>,
    #[serde(default, alias = "cache_size", deserialize_with = "shapes::size")]
    cache_size: Option<u64>,
    #[serde(default, alias = "allow_privileged_role")]
    allow_privileged_role: bool,
    sql: Option<bool>,
    /// A query for each mount point.
    #[serde(default)]
    mounts: BTreeMap<String, String>,
}

impl Section {
    /// Relative host paths start at `base`.
    pub fn add_to(self, profile: &mut Profile, name: &str, base: &Path) -> anyhow::Result<()> {
        let mut database = match (self.sqlite, self.postgres, self.postgres_env) {
            (Some(path), None, None) => Database::sqlite(base.join(path)),
            (None, Some(url), None) => Database::postgres(&url)?,
            (None, None, Some(variable)) => {
                Database::postgres(&url_in(&variable).context("postgres-env")?)?
            }
            _ => bail!("give exactly one of sqlite, postgres and postgres-env"),
        };
        if let Some(time) = self.timeout {
            database = database.timeout(time);
        }
        if let Some(bytes) = self.max_size {
            database = database.max_size(bytes);
        }
        if let Some(bytes) = self.cache_size {
            database = database.cache_size(bytes);
        }
        if self.allow_privileged_role {
            database = database.allow_privileged_role();
        }
        for (path, query) in &self.mounts {
            profile.add_mount(path, "database", Mount::query(&database, query), true);
        }
        // This section replaces one of the same name in a profile that it is laid over.
        profile.databases.retain(|(other, _)| other != name);
        if self.sql != Some(false) {
            profile.databases.push((name.into(), database));
        }
        Ok(())
    }
}

fn url_in(variable: &str) -> anyhow::Result<String> {
    // A URL that was put here by mistake must not be repeated.
    let is_name = !variable.is_empty() && !variable.contains([':', '=', '\0']);
    ensure!(is_name, "expected the name of an environment variable");
    env::var(variable).map_err(|error| match error {
        VarError::NotPresent => anyhow!("the environment variable {variable} is not set"),
        VarError::NotUnicode(_) => anyhow!("the environment variable {variable} is not UTF-8"),
    })
}
