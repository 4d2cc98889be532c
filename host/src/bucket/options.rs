//! How to reach a bucket, and how to use it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use object_store::StaticCredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};

use crate::event::{Event, Observer};

/// The settings of a [`Bucket`](super::Bucket). The default reads no `AWS_*` variable.
///
/// Without keys, the client asks the machine's metadata service for those of its role.
#[derive(Clone)]
#[must_use]
pub struct BucketOptions {
    pub(super) s3: AmazonS3Builder,
    pub(super) cache_dir: PathBuf,
    pub(super) cache_size: u64,
    pub(super) attempts: u32,
    pub(super) lock_wait: Duration,
    pub(super) observer: Arc<Observer>,
}

impl Default for BucketOptions {
    fn default() -> Self {
        Self {
            s3: AmazonS3Builder::new(),
            cache_dir: std::env::temp_dir(),
            cache_size: 4 << 30,
            attempts: 40,
            lock_wait: Duration::from_secs(30),
            observer: Arc::new(|_| {}),
        }
    }
}

impl BucketOptions {
    /// Takes the keys, the region and the endpoint from `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`,
    /// `AWS_SESSION_TOKEN`, `AWS_REGION`, `AWS_ENDPOINT_URL` and the variables by which a container
    /// is given its role.
    pub fn from_env() -> Self {
        Self {
            s3: AmazonS3Builder::from_env(),
            ..Self::default()
        }
    }

    /// The URL of a server other than Amazon's.
    pub fn endpoint(mut self, url: impl Into<String>) -> Self {
        self.s3 = self.s3.with_config(AmazonS3ConfigKey::S3Endpoint, url);
        self
    }

    /// The bucket's region: `us-east-1` by default.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.s3 = self.s3.with_region(region);
        self
    }

    /// The keys that sign requests. Temporary ones come with a session token.
    pub fn credentials(mut self, key_id: &str, secret: &str, session_token: Option<&str>) -> Self {
        let keys = StaticCredentialProvider::new(AwsCredential {
            key_id: key_id.into(),
            secret_key: secret.into(),
            token: session_token.map(String::from),
        });
        self.s3 = self.s3.with_credentials(Arc::new(keys));
        self
    }

    /// Where the private directory for local copies of stores is made: by default, in the system's
    /// directory for temporary files.
    pub fn cache_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.cache_dir = directory.into();
        self
    }

    /// The bytes of local copies to keep: 4 GiB by default. The stores in use, and the one that was
    /// used last, are kept whatever their size.
    pub fn cache_size(mut self, bytes: u64) -> Self {
        self.cache_size = bytes;
        self
    }

    /// How often a write is tried while other workers come first: 40 times by default, and at least
    /// once.
    pub fn attempts(mut self, count: u32) -> Self {
        self.attempts = count.max(1);
        self
    }

    /// How long to wait for other threads that use the same store: 30 seconds by default.
    pub fn lock_wait(mut self, wait: Duration) -> Self {
        self.lock_wait = wait;
        self
    }

    /// Sends the sandboxes' events to `observer`, and a warning when a snapshot fails.
    pub fn on_event(mut self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.observer = Arc::new(observer);
        self
    }
}

impl fmt::Debug for BucketOptions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("BucketOptions")
            .field("cache_dir", &self.cache_dir)
            .field("cache_size", &self.cache_size)
            .finish_non_exhaustive()
    }
}
