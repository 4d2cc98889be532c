//! `[providers."/PATH"]`.

use std::path::Path;

use super::Profile;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Section {}

impl Section {
    /// Relative host paths start at `base`.
    pub fn add_to(self, _: &mut Profile, _path: &str, _base: &Path) -> anyhow::Result<()> {
        anyhow::bail!("providers are not built yet")
    }
}
