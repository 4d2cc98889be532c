//! Providers, whose writes must happen once.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tapebox::{Attributes, Command, Mount, Provider, Refusal, Sandbox};

use super::RUNTIME;
use super::site::Site;
use crate::support::Store;

/// One file, which counts how often it was written.
#[derive(Default)]
struct Bell {
    rings: AtomicUsize,
}

impl Provider for Bell {
    fn list(&self, _: &str) -> Result<Vec<(String, Attributes)>, Refusal> {
        Ok(vec![("rings".into(), Attributes::FILE)])
    }

    fn stat(&self, _: &str) -> Result<Attributes, Refusal> {
        Ok(Attributes::FILE)
    }

    fn read(&self, _: &str) -> Result<Vec<u8>, Refusal> {
        Ok(self.rings.load(SeqCst).to_string().into())
    }

    fn write(&self, _: &str, _: &[u8], _: &str) -> Result<(), Refusal> {
        self.rings.fetch_add(1, SeqCst);
        Ok(())
    }
}

fn ring(mount: Mount) -> Command {
    Command::script("echo > /bell/rings; cat /bell/rings").mount("/bell", mount)
}

#[test]
fn a_provider_must_be_read_only_for_a_store_in_a_bucket() {
    let (worker, bell) = (Site::new().worker(), Mount::provider(Bell::default()));
    let refused = worker.write("a", |sandbox| sandbox.run(ring(bell.clone())));
    let error = refused.unwrap_err().to_string();
    assert!(error.contains("/bell must be read-only"), "{error}");
    let output = worker.write("a", |sandbox| sandbox.run(ring(bell.clone().read_only())));
    assert_eq!(output.unwrap().stdout, b"0");
}

#[test]
fn a_retry_repeats_no_write_to_a_provider() {
    let (store, bell) = (Store::new(), Mount::provider(Bell::default()));
    let sandbox = Sandbox::new(&RUNTIME, store.path());
    let run = |key| {
        sandbox
            .run(ring(bell.clone()).idempotency_key(key))
            .unwrap()
    };
    let printed = ["one", "one", "two"].map(|key| run(key).stdout);
    assert_eq!(printed, [b"1", b"1", b"2"]);
}
