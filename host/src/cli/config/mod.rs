//! `--config`: a TOML file of run options, providers and databases.

mod databases;
mod file;
mod profile;
mod providers;
mod session;
mod settings;
mod shapes;

pub use self::file::{directory_of, read};
pub use self::profile::Profile;
pub use self::settings::Settings;
use crate::run_options::RunOptions;

impl RunOptions {
    /// Reads the config file, if there is one, and lays the flags over it.
    pub fn profile(&self) -> anyhow::Result<Profile> {
        let mut profile = match &self.config {
            Some(file) => read::<Settings>(file)?
                .profile(directory_of(file))
                .map_err(|error| error.context(file.display().to_string()))?,
            None => Profile::default(),
        };
        profile.add(self.flags.clone(), "".as_ref());
        if let Some(file) = &self.config {
            profile.hide_host_file(file);
        }
        Ok(profile)
    }
}
