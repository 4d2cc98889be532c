//! A prefix of the test bucket: workers on it, and its objects as an operator sees them.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ObjectStore, ObjectStoreExt};
use tapebox::{Bucket, BucketOptions};

use super::proxy::{Forward, Proxy};
use super::s3::{BUCKET, KEY_ID, SECRET, options, server};
use super::{RUNTIME, sh};
use crate::support::Store;

pub struct Site {
    prefix: String,
    s3: AmazonS3,
    reactor: tokio::runtime::Runtime,
}

impl Site {
    pub fn new() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        #[allow(deprecated, reason = "ring is the only provider that is built in")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let s3 = AmazonS3Builder::new()
            .with_endpoint(format!("http://{}", server()))
            .with_allow_http(true)
            .with_bucket_name(BUCKET)
            .with_access_key_id(KEY_ID)
            .with_secret_access_key(SECRET);
        let mut reactor = tokio::runtime::Builder::new_current_thread();
        Self {
            prefix: format!("sites/{}", COUNT.fetch_add(1, Ordering::Relaxed)),
            s3: s3.build().unwrap(),
            reactor: reactor.enable_all().build().unwrap(),
        }
    }

    pub fn url(&self) -> String {
        format!("s3://{BUCKET}/{}", self.prefix)
    }

    /// One that has no local copies yet.
    pub fn worker(&self) -> Bucket {
        self.worker_with(options(server()))
    }

    pub fn worker_with(&self, options: BucketOptions) -> Bucket {
        Bucket::open(&RUNTIME, &self.url(), options).unwrap()
    }

    pub fn worker_behind(
        &self,
        answer: impl Fn(&str, Forward) -> Vec<u8> + Send + Sync + 'static,
    ) -> Bucket {
        self.worker_with(options(Proxy::start(server(), answer).address))
    }

    pub fn counted_worker(&self) -> (Bucket, Proxy) {
        let proxy = Proxy::counting(server());
        let worker = self.worker_with(options(proxy.address));
        proxy.traffic();
        (worker, proxy)
    }

    /// The store `a`, as a new worker makes a file of it.
    pub fn download(&self) -> Store {
        let store = Store::new();
        let forked = (self.worker()).read("a", |sandbox| sandbox.fork(store.path()).map(drop));
        forked.unwrap();
        store
    }

    pub fn keys(&self, directory: &str) -> Vec<String> {
        let listing = self.s3.list(Some(&self.path(directory)));
        let objects: Vec<_> = self.reactor.block_on(listing.try_collect()).unwrap();
        let key = |path: &str| path[self.prefix.len() + 1..].to_owned();
        let keys = objects.iter().map(|object| key(object.location.as_ref()));
        keys.collect()
    }

    pub fn get(&self, key: &str) -> Vec<u8> {
        let get = async { self.s3.get(&self.path(key)).await?.bytes().await };
        self.reactor.block_on(get).unwrap().into()
    }

    pub fn put(&self, key: &str, bytes: Vec<u8>) {
        let put = async { self.s3.put(&self.path(key), bytes.into()).await };
        self.reactor.block_on(put).unwrap();
    }

    pub fn delete(&self, key: &str) {
        let delete = async { self.s3.delete(&self.path(key)).await };
        self.reactor.block_on(delete).unwrap();
    }

    fn path(&self, key: &str) -> object_store::path::Path {
        format!("{}/{key}", self.prefix).into()
    }
}

/// The key of a commit of the store `a`.
pub fn commit(number: u64) -> String {
    format!("stores/a/commits/{number:020}")
}

/// Runs a script on the store `a`.
#[track_caller]
pub fn run(worker: &Bucket, script: &str) -> String {
    worker.write("a", |sandbox| sh(sandbox, script)).unwrap()
}

/// Gives a process the usual variables, and no other way to find a server or keys.
pub fn point_at(address: SocketAddr, command: &mut Command) -> &mut Command {
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"AWS_") {
            command.env_remove(name);
        }
    }
    command
        .env("AWS_ENDPOINT_URL", format!("http://{address}"))
        .env("AWS_ACCESS_KEY_ID", KEY_ID)
        .env("AWS_SECRET_ACCESS_KEY", SECRET)
}
