//! `[providers."/PATH"]`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use serde::Deserialize;
use tapebox::{ComponentProvider, Mount, ProviderLimits};

use super::Profile;
use crate::values;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Section {
    #[serde(default, alias = "read_only")]
    read_only: bool,
    #[serde(default, deserialize_with = "super::shapes::duration")]
    timeout: Option<Duration>,
    #[serde(default, alias = "max_size", deserialize_with = "super::shapes::size")]
    max_size: Option<u64>,

    url: Option<String>,
    token: Option<String>,
    #[serde(alias = "token_env")]
    token_env: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// For each header, the variable that has its value.
    #[serde(default, alias = "headers_env")]
    headers_env: BTreeMap<String, String>,

    component: Option<PathBuf>,
    state: Option<PathBuf>,
    fuel: Option<u64>,
    #[serde(default, deserialize_with = "super::shapes::size")]
    memory: Option<u64>,
}

impl Section {
    /// Relative host paths start at `base`.
    pub fn add_to(mut self, profile: &mut Profile, path: &str, base: &Path) -> anyhow::Result<()> {
        values::absolute(path).map_err(|hint| anyhow!(hint))?;
        let mut limits = ProviderLimits::default();
        if let Some(time) = self.timeout {
            limits = limits.timeout(time);
        }
        if let Some(bytes) = self.max_size {
            limits = limits.max_size(bytes);
        }
        let read_only = self.read_only;
        let mount = match (self.url.take(), self.component.take()) {
            (Some(url), None) => self.http(&url, limits)?,
            (None, Some(file)) => self.component(&base.join(file), base, limits)?,
            _ => bail!("give exactly one of url and component"),
        };
        profile.add_mount(path, "provider", mount, read_only);
        Ok(())
    }

    fn http(self, url: &str, limits: ProviderLimits) -> anyhow::Result<Mount> {
        ensure!(
            self.state.is_none() && self.fuel.is_none() && self.memory.is_none(),
            "state, fuel and memory are only for a component"
        );
        let token = match (self.token, self.token_env) {
            (Some(_), Some(_)) => bail!("give only one of token and token-env"),
            (_, Some(name)) => Some(secret_in(&name).context("token-env")?),
            (token, None) => token,
        };
        let mut headers = Vec::from_iter(self.headers);
        for (header, name) in self.headers_env {
            headers.push((header, secret_in(&name).context("headers-env")?));
        }
        let bearer = |token: String| ("Authorization".into(), format!("Bearer {}", token.trim()));
        headers.extend(token.map(bearer));
        http_mount(url, &headers, limits)
    }

    fn component(self, file: &Path, base: &Path, limits: ProviderLimits) -> anyhow::Result<Mount> {
        ensure!(
            self.token.or(self.token_env).is_none()
                && self.headers.is_empty()
                && self.headers_env.is_empty(),
            "tokens and headers are only for a url"
        );
        let wasm = fs::read(file).with_context(|| file.display().to_string())?;
        let mut provider = ComponentProvider::new(wasm).with_limits(limits);
        if let Some(state) = self.state {
            provider = provider.state(base.join(state));
        }
        if let Some(fuel) = self.fuel {
            provider = provider.fuel(fuel);
        }
        if let Some(bytes) = self.memory {
            provider = provider.memory(bytes);
        }
        Ok(Mount::component(provider))
    }
}

#[cfg(feature = "http-providers")]
fn http_mount(
    url: &str,
    headers: &[(String, String)],
    limits: ProviderLimits,
) -> anyhow::Result<Mount> {
    let mut provider = tapebox::HttpProvider::new(url)?.with_limits(limits);
    for (name, value) in headers {
        provider = provider.header(name, value)?;
    }
    Ok(Mount::provider(provider))
}

#[cfg(not(feature = "http-providers"))]
fn http_mount(_: &str, _: &[(String, String)], _: ProviderLimits) -> anyhow::Result<Mount> {
    bail!("this tapebox was built without the cargo feature http-providers")
}

fn secret_in(variable: &str) -> anyhow::Result<String> {
    // A secret that was put here by mistake must not be repeated.
    let is_name = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
    let name = match variable.bytes().all(is_name) {
        true => variable,
        false => "that it names",
    };
    let value = std::env::var(variable)
        .ok()
        .filter(|value| !value.is_empty());
    value.with_context(|| format!("the environment variable {name} is not set, or not to text"))
}
