//! The objects under one prefix of a bucket. Keys are relative to it.

use std::fmt::Display;
use std::time::Duration;

use futures_util::future::{ready, try_join_all};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, S3ConditionalPut};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, PutPayload, RetryConfig};

use super::reactor::Reactor;
use crate::error::{Error, Result};

const RETRIES: usize = 3;
const RETRY_TIME: Duration = Duration::from_secs(60);
/// How often a creation is sent while nothing shows whether it has arrived.
const CREATIONS: usize = 3;
const PROBE: &str = "conditional-writes";

pub(super) struct Client {
    s3: AmazonS3,
    pub reactor: Reactor,
    /// Without a slash at its end.
    pub url: String,
    prefix: Path,
}

pub(super) struct Object {
    pub bytes: Vec<u8>,
    pub tag: Option<String>,
}

pub(super) struct Listed {
    /// The last part of its key.
    pub name: String,
    pub size: u64,
    pub tag: Option<String>,
}

pub(super) enum Creation {
    /// With the object's tag.
    Ours(Option<String>),
    Taken,
}

impl Client {
    pub fn new(url: &str, builder: AmazonS3Builder) -> Result<Self> {
        let url = url.trim_end_matches('/');
        let (bucket, prefix) = split(url).ok_or_else(|| {
            Error::invalid(format!("{url:?} is not of the form s3://BUCKET/PREFIX"))
        })?;
        // The application may have chosen a provider already.
        #[allow(deprecated, reason = "ring is the only provider that is built in")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let endpoint = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint]
            .iter()
            .find_map(|key| builder.get_config_value(key));
        let is_plain = endpoint.as_deref().map_or(Ok(false), is_unencrypted)?;
        let region = builder.get_config_value(&AmazonS3ConfigKey::Region);
        require_word("region", region.as_deref().unwrap_or_default())?;
        let s3 = builder
            .with_bucket_name(bucket)
            .with_allow_http(is_plain)
            .with_conditional_put(S3ConditionalPut::ETagMatch)
            .with_retry(RetryConfig {
                max_retries: RETRIES,
                retry_timeout: RETRY_TIME,
                ..RetryConfig::default()
            });
        let client = Self {
            s3: (s3.build()).map_err(|error| Error::invalid(format!("{url}: {error}")))?,
            reactor: Reactor::new()?,
            url: url.into(),
            prefix,
        };
        let keys = (client.reactor).wait(client.s3.credentials().get_credential());
        let keys = keys.map_err(|error| client.failure(format!("no keys were found: {error}")))?;
        require_word("access key id", &keys.key_id)?;
        require_word("session token", keys.token.as_deref().unwrap_or_default())?;
        Ok(client)
    }

    /// Refuses a server that would let two workers create the same object.
    pub fn require_conditional_writes(&self) -> Result<()> {
        for _ in 0..2 {
            match self.put_if_absent(PROBE, PROBE.into()) {
                Err(object_store::Error::AlreadyExists { .. }) => return Ok(()),
                outcome => outcome.map_err(|error| self.failure(error))?,
            };
        }
        Err(self.failure(
            "the server ignores conditional writes (If-None-Match), so workers would overwrite \
             each other's runs",
        ))
    }

    pub fn get(&self, key: &str) -> Result<Option<Object>> {
        self.reactor.wait(self.fetch(key))
    }

    /// Gets them all at the same time.
    pub fn get_all(&self, keys: &[String]) -> Result<Vec<Option<Object>>> {
        (self.reactor).wait(try_join_all(keys.iter().map(|key| self.fetch(key))))
    }

    /// Puts them all at the same time, in place of whatever is there.
    pub fn put_all(&self, objects: impl IntoIterator<Item = (String, Vec<u8>)>) -> Result<()> {
        let puts = objects
            .into_iter()
            .map(|(key, bytes)| async move { self.s3.put(&self.path(&key), bytes.into()).await });
        let outcome = self.reactor.wait(try_join_all(puts));
        outcome.map(drop).map_err(|error| self.failure(error))
    }

    /// Creates an object unless its key is taken. Nobody else may have the same bytes for it.
    ///
    /// No failure proves anything: the answer may have been lost, and a refusal may be that of a
    /// retry that met its own object. So the object itself decides.
    pub fn create(&self, key: &str, bytes: &[u8]) -> Result<Creation> {
        let (payload, mut last) = (PutPayload::from(bytes.to_vec()), String::new());
        for sent in 0..CREATIONS {
            let error = match self.put_if_absent(key, payload.clone()) {
                Ok(tag) => return Ok(Creation::Ours(tag)),
                Err(error) => error,
            };
            let is_forbidden = matches!(error, object_store::Error::PermissionDenied { .. });
            match self.get(key) {
                Ok(Some(found)) if found.bytes == bytes => return Ok(Creation::Ours(found.tag)),
                Ok(Some(_)) => return Ok(Creation::Taken),
                Ok(None) if is_forbidden && sent == 0 => return Err(self.failure(error)),
                Ok(None) | Err(_) => last = error.to_string(),
            }
        }
        Err(self.failure(format!(
            "the write may or may not have arrived, so repeat it only under an idempotency key: \
             {last}"
        )))
    }

    /// Up to `most` objects of a directory whose names come after `after`, in order.
    pub fn list(&self, directory: &str, after: Option<&str>, most: usize) -> Result<Vec<Listed>> {
        let path = self.path(directory);
        let objects = match after {
            Some(name) => {
                let offset = self.path(&format!("{directory}/{name}"));
                self.s3.list_with_offset(Some(&path), &offset)
            }
            None => self.s3.list(Some(&path)),
        };
        let objects = objects.take(most).map_ok(|object| Listed {
            name: object.location.filename().unwrap_or_default().into(),
            size: object.size,
            tag: unquoted(object.e_tag),
        });
        let listed = self.reactor.wait(objects.try_collect());
        listed.map_err(|error| self.failure(error))
    }

    pub fn delete(&self, keys: impl IntoIterator<Item = String>) -> Result<()> {
        let paths: Vec<_> = keys.into_iter().map(|key| Ok(self.path(&key))).collect();
        let deletions = self.s3.delete_stream(stream::iter(paths).boxed());
        let outcome = self.reactor.wait(deletions.try_for_each(|_| ready(Ok(()))));
        outcome.map_err(|error| self.failure(error))
    }

    async fn fetch(&self, key: &str) -> Result<Option<Object>> {
        let found = match self.s3.get(&self.path(key)).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            outcome => outcome.map_err(|error| self.failure(error))?,
        };
        let tag = unquoted(found.meta.e_tag.clone());
        let bytes = found.bytes().await.map_err(|error| self.failure(error))?;
        let bytes = bytes.into();
        Ok(Some(Object { bytes, tag }))
    }

    fn put_if_absent(&self, key: &str, bytes: PutPayload) -> object_store::Result<Option<String>> {
        let path = self.path(key);
        let put = self.s3.put_opts(&path, bytes, PutMode::Create.into());
        self.reactor.wait(put).map(|put| unquoted(put.e_tag))
    }

    fn path(&self, key: &str) -> Path {
        self.prefix.parts().chain(Path::from(key).parts()).collect()
    }

    fn failure(&self, reason: impl Display) -> Error {
        Error::Outside {
            name: self.url.clone(),
            reason: reason.to_string(),
        }
    }
}

/// The name of the bucket, and the prefix.
fn split(url: &str) -> Option<(&str, Path)> {
    let rest = url.strip_prefix("s3://")?;
    let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (!bucket.is_empty() && bucket.bytes().all(is_plain)).then_some(())?;
    Some((bucket, Path::parse(prefix).ok()?))
}

/// The client panics at what cannot stand in a header, such as the CR of a file of variables.
fn require_word(what: &str, text: &str) -> Result<()> {
    if text.contains(|letter: char| letter.is_whitespace() || letter.is_control()) {
        let reason = format!("the S3 {what} contains a space, a line end or a control character");
        return Err(Error::invalid(reason));
    }
    Ok(())
}

/// Also refuses what is no URL, which the client would find out only as it signs a request.
fn is_unencrypted(endpoint: &str) -> Result<bool> {
    let url = reqwest::Url::parse(endpoint).ok();
    let url = url.filter(|_| !endpoint.contains(char::is_whitespace));
    match url.as_ref().map(reqwest::Url::scheme) {
        Some("http") => Ok(true),
        Some("https") => Ok(false),
        _ => Err(Error::invalid(format!(
            "the S3 endpoint {endpoint:?} is not a URL that starts with http:// or https://"
        ))),
    }
}

/// Servers quote a tag in some answers and not in others.
fn unquoted(tag: Option<String>) -> Option<String> {
    tag.map(|tag| tag.trim_matches('"').into())
}
