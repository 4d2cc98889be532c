//! An AWS Lambda function that runs scripts in stores on S3. `docs/buckets.md` says how to deploy it.
//!
//! `TAPEBOX_STORES` is `s3://BUCKET/PREFIX`. The event `{"store": "acme", "script": "echo hi"}` is
//! answered with `{"run": 1, "exit_code": 0, "stdout": "hi\n", "stderr": ""}`.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::Deserialize;
use serde_json::{Value, json};
use tapebox::{Bucket, BucketOptions, Command, Limits, Runtime};

/// Left for the commit, so that a script that runs too long is kept and answered.
const TIME_TO_COMMIT: Duration = Duration::from_secs(2);
/// Lambda takes 6 MB, and JSON makes as many as six bytes of one.
const MAX_OUTPUT: u64 = 900 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    store: String,
    script: String,
    session: Option<String>,
    idempotency_key: Option<String>,
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let url = std::env::var("TAPEBOX_STORES").map_err(|_| "TAPEBOX_STORES is not set")?;
    // It outlives an invocation, so a warm one fetches only what is new. Lambda's /tmp has 512 MB.
    let options = BucketOptions::from_env().cache_size(256 << 20);
    let bucket = Bucket::open(&Runtime::new()?, &url, options)?;
    lambda_runtime::run(service_fn(async |event| {
        let bucket = bucket.clone();
        tokio::task::spawn_blocking(move || handle(&bucket, event)).await?
    }))
    .await
}

fn handle(bucket: &Bucket, event: LambdaEvent<Request>) -> Result<Value, Error> {
    let (request, context) = event.into_parts();
    // Lambda's own retries of an event have the same request id.
    let key = (request.idempotency_key.as_ref()).unwrap_or(&context.request_id);
    let output = bucket.write(&request.store, |sandbox| {
        let left = (context.deadline().duration_since(SystemTime::now())).unwrap_or_default();
        let limits = Limits::default()
            .timeout(left.saturating_sub(TIME_TO_COMMIT).max(left / 2))
            .max_output(MAX_OUTPUT);
        let command = Command::script(&request.script).limits(limits);
        let command = match &request.session {
            Some(name) => command.session(name),
            None => command,
        };
        sandbox.run(command.idempotency_key(key))
    })?;
    Ok(json!({
        "run": output.run,
        "exit_code": output.exit_code,
        "stdout": lossless(output.stdout),
        "stderr": lossless(output.stderr),
    }))
}

fn lossless(bytes: Vec<u8>) -> Value {
    match String::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(error) => json!({ "base64": BASE64_STANDARD.encode(error.as_bytes()) }),
    }
}
