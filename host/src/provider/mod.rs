//! An application's state as files. `docs/providers.md` describes what guests and applications see.

mod component;
mod contents;
mod files;
#[cfg(feature = "http-providers")]
mod http;
mod requests;
mod worker;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use self::component::ComponentProvider;
use self::files::Files;
#[cfg(feature = "http-providers")]
pub use self::http::HttpProvider;
use crate::mount::{Mount, Server, Site};
use crate::vfs::Filesystem;

/// An application's state as files, computed at the time of each request.
///
/// A path is `/` or like `/a/b`, from the top of the mount. Requests come on a thread of their
/// own, while the run waits. One that panics or takes too long fails, and the run goes on.
///
/// A change comes once the run so far is durable. Its `key` is an idempotency key: no other change
/// has it, and a change that is sent again has it again.
///
/// ```
/// use tapebox::{Attributes, Command, Mount, Provider, Refusal, Runtime, Sandbox};
///
/// struct Door;
///
/// impl Provider for Door {
///     fn list(&self, _: &str) -> Result<Vec<(String, Attributes)>, Refusal> {
///         Ok(vec![("state".into(), Attributes::FILE)])
///     }
///
///     fn stat(&self, path: &str) -> Result<Attributes, Refusal> {
///         (path == "/state").then_some(Attributes::FILE).ok_or(Refusal::NotFound)
///     }
///
///     fn read(&self, _: &str) -> Result<Vec<u8>, Refusal> {
///         Ok("locked\n".into())
///     }
///
///     fn write(&self, _: &str, _: &[u8], _: &str) -> Result<(), Refusal> {
///         Err(Refusal::Denied("unlock the door first".into()))
///     }
/// }
///
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("agent.db");
/// let sandbox = Sandbox::new(&Runtime::new()?, path);
/// let command = Command::new("sh").args(["-c", "echo open > /door/state"]);
/// let output = sandbox.run(command.mount("/door", Mount::provider(Door)))?;
/// assert_eq!(output.exit_code, 1);
/// assert_eq!(output.stderr, b"/door/state: unlock the door first\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[allow(unused_variables, reason = "the names document the defaults")]
pub trait Provider: Send + Sync + 'static {
    /// The names in a directory, in any order.
    fn list(&self, path: &str) -> Result<Vec<(String, Attributes)>, Refusal>;

    /// What is at `path`, which is never `/`.
    fn stat(&self, path: &str) -> Result<Attributes, Refusal>;

    /// The whole of a file. This is also how its size is found.
    fn read(&self, path: &str) -> Result<Vec<u8>, Refusal>;

    /// Replaces the whole of a file.
    fn write(&self, path: &str, contents: &[u8], key: &str) -> Result<(), Refusal> {
        Err(Refusal::Denied("this file cannot be changed".into()))
    }

    /// Makes a file or directory that is not there.
    fn create(&self, path: &str, entry: NewEntry, key: &str) -> Result<(), Refusal> {
        Err(Refusal::Denied("nothing can be made here".into()))
    }

    /// Removes a file, or a directory that lists nothing.
    fn remove(&self, path: &str, key: &str) -> Result<(), Refusal> {
        Err(Refusal::Denied("this cannot be removed".into()))
    }

    /// The bounds on each request.
    fn limits(&self) -> ProviderLimits {
        ProviderLimits::default()
    }
}

/// Whether something is a file or a directory, and when it last changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attributes {
    /// Otherwise it is a regular file.
    pub is_directory: bool,
    /// Without a time, guests see that at which their run began.
    pub modified: Option<SystemTime>,
}

impl Attributes {
    /// A regular file.
    pub const FILE: Self = Self::new(false, None);
    /// A directory.
    pub const DIRECTORY: Self = Self::new(true, None);

    /// The same, with the time of its last change.
    #[must_use]
    pub fn modified(self, time: SystemTime) -> Self {
        Self::new(self.is_directory, Some(time))
    }

    const fn new(is_directory: bool, modified: Option<SystemTime>) -> Self {
        Self {
            is_directory,
            modified,
        }
    }
}

/// The time so many seconds after 1970, if there is one.
fn time_at(seconds: f64) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

/// What [`Provider::create`] is to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NewEntry<'a> {
    /// A file, with the whole of its contents.
    File(&'a [u8]),
    /// An empty directory.
    Directory,
}

/// Why a provider did not do what was asked. The message goes to the guest's standard error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// There is nothing at the path: `ENOENT`.
    #[error("no such file or directory")]
    NotFound,
    /// The application's rules forbid it: `EACCES`.
    #[error("{0}")]
    Denied(String),
    /// The contents or the name are not acceptable: `EINVAL`.
    #[error("{0}")]
    Invalid(String),
    /// The application failed, and a change may or may not have been made: `EIO`.
    #[error("{0}")]
    Failed(String),
}

/// The bounds on one request to a provider.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ProviderLimits {
    timeout: Duration,
    max_size: u64,
}

impl Default for ProviderLimits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            max_size: 64 << 20,
        }
    }
}

impl ProviderLimits {
    /// How long a run waits for an answer: 30 seconds by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The most bytes in a file or a listing: 64 MiB by default.
    pub fn max_size(mut self, bytes: u64) -> Self {
        self.max_size = bytes;
        self
    }

    fn too_large(&self) -> String {
        let limit = crate::kernel::size(self.max_size);
        format!("it is larger than the provider's limit of {limit} (max-size)")
    }

    fn too_slow(&self) -> Refusal {
        let limit = self.timeout;
        Refusal::Failed(format!("the provider did not answer within {limit:?}"))
    }
}

impl Mount {
    /// An application's state as files. A write goes to the application when the file is closed.
    ///
    /// To keep hold of the application, pass an `Arc` of it.
    pub fn provider(provider: impl Provider) -> Self {
        Self::served(Shared(Arc::new(provider)))
    }
}

/// A provider that serves every run.
struct Shared(Arc<dyn Provider>);

impl Server for Shared {
    fn kind(&self) -> &'static str {
        "provider"
    }

    fn can_write(&self) -> bool {
        true
    }

    fn attach<'run>(&self, site: Site<'run>) -> crate::error::Result<Box<dyn Filesystem + 'run>> {
        let (provider, limits) = (self.0.clone(), self.0.limits());
        let files = Files::new(site, limits, Arc::new(move || provider.clone()));
        Ok(Box::new(files))
    }
}

impl<P: Provider + ?Sized> Provider for Arc<P> {
    fn list(&self, path: &str) -> Result<Vec<(String, Attributes)>, Refusal> {
        (**self).list(path)
    }

    fn stat(&self, path: &str) -> Result<Attributes, Refusal> {
        (**self).stat(path)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Refusal> {
        (**self).read(path)
    }

    fn write(&self, path: &str, contents: &[u8], key: &str) -> Result<(), Refusal> {
        (**self).write(path, contents, key)
    }

    fn create(&self, path: &str, entry: NewEntry, key: &str) -> Result<(), Refusal> {
        (**self).create(path, entry, key)
    }

    fn remove(&self, path: &str, key: &str) -> Result<(), Refusal> {
        (**self).remove(path, key)
    }

    fn limits(&self) -> ProviderLimits {
        (**self).limits()
    }
}
