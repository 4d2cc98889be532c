//! `[databases.NAME]`.

use std::path::Path;

use super::Profile;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Section {}

impl Section {
    /// Relative host paths start at `base`.
    pub fn add_to(self, _: &mut Profile, _name: &str, _base: &Path) -> anyhow::Result<()> {
        anyhow::bail!("databases are not built yet")
    }
}
