//! Where the stores are: in a directory, or in a bucket.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use rustix::fs::{Access, access};
use tapebox::{Event, Pool, Runtime, Sandbox};

use super::failure::{Failure, Result};
use super::profiles::Profiles;
use crate::console;

pub enum Stores {
    Directory(Directory),
    #[cfg(feature = "s3")]
    Bucket(tapebox::Bucket),
}

pub struct Directory {
    runtime: Runtime,
    pool: Pool,
    path: PathBuf,
    lock_wait: Duration,
}

impl Stores {
    pub fn open(
        runtime: &Runtime,
        place: &Path,
        lock_wait: Duration,
        profiles: &Profiles,
    ) -> anyhow::Result<Self> {
        if let Some(url) = as_url(place) {
            if !url.starts_with("s3://") {
                bail!("--stores takes a directory or s3://bucket/prefix");
            }
            profiles.refuse_outside_effects()?;
            return Self::bucket(runtime, url, lock_wait);
        }
        Ok(Self::Directory(Directory {
            runtime: runtime.clone(),
            pool: Pool::default(),
            path: place.to_owned(),
            lock_wait,
        }))
    }

    #[cfg(feature = "s3")]
    fn bucket(runtime: &Runtime, url: &str, lock_wait: Duration) -> anyhow::Result<Self> {
        let options = tapebox::BucketOptions::from_env().lock_wait(lock_wait);
        let bucket = tapebox::Bucket::open(runtime, url, options.on_event(log))?;
        Ok(Self::Bucket(bucket))
    }

    #[cfg(not(feature = "s3"))]
    fn bucket(_: &Runtime, _: &str, _: Duration) -> anyhow::Result<Self> {
        bail!("this tapebox was built without the feature s3")
    }

    /// Fails if there is no such store.
    pub fn read<T>(
        &self,
        name: &str,
        work: impl FnOnce(&Sandbox) -> tapebox::Result<T>,
    ) -> Result<T> {
        match self {
            Self::Directory(directory) if !directory.file(name).exists() => {
                Err(Failure::no_store())
            }
            Self::Directory(directory) => Ok(work(&directory.sandbox(name))?),
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => Ok(bucket.read(name, work)?),
        }
    }

    /// Returns once what `work` did is durable. If another machine wrote first, that is thrown away
    /// and `work` is called again.
    pub fn write<T>(
        &self,
        name: &str,
        mut work: impl FnMut(&Sandbox) -> tapebox::Result<T>,
    ) -> Result<T> {
        match self {
            Self::Directory(directory) => Ok(work(&directory.sandbox(name))?),
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => Ok(bucket.write(name, work)?),
        }
    }
}

impl Directory {
    fn file(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}.db"))
    }

    fn sandbox(&self, name: &str) -> Sandbox {
        let sandbox = Sandbox::new(&self.runtime, self.file(name)).pool(&self.pool);
        sandbox.lock_wait(self.lock_wait).on_event(log)
    }
}

fn as_url(place: &Path) -> Option<&str> {
    place.to_str().filter(|place| place.contains("://"))
}

/// Does nothing for a bucket.
pub fn make_directory(place: &Path) -> anyhow::Result<()> {
    if as_url(place).is_some() {
        return Ok(());
    }
    (fs::create_dir_all(place).and_then(|()| Ok(access(place, Access::WRITE_OK)?)))
        .with_context(|| format!("cannot keep stores in {}", place.display()))
}

fn log(event: Event) {
    if let Event::Warning(message) = event {
        console::say(message);
    }
}
