//! `examples/lambda.rs`, against the runtime API as Lambda serves it.

use std::process::{Child, Command};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use super::s3::server;
use super::site::{Site, point_at};
use crate::support::{Store, code_cache, example};

const INVOCATIONS: &str = "/2018-06-01/runtime/invocation";
const AMPLE: Duration = Duration::from_secs(300);

/// An execution environment: the function's process, and the endpoint that it polls.
struct Function {
    process: Child,
    endpoint: Server,
    _temporary: Store,
}

impl Function {
    fn start(site: &Site) -> Self {
        let (endpoint, temporary) = (Server::http("127.0.0.1:0").unwrap(), Store::new());
        let process = point_at(server(), &mut Command::new(example("lambda")))
            .env("AWS_LAMBDA_RUNTIME_API", endpoint.server_addr().to_string())
            .env("AWS_LAMBDA_FUNCTION_NAME", "tapebox")
            .env("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "1024")
            .env("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST")
            .env("TAPEBOX_STORES", site.url())
            .env("TAPEBOX_CACHE", code_cache())
            .env("TMPDIR", temporary.host(""))
            .spawn();
        Self {
            process: process.unwrap(),
            endpoint,
            _temporary: temporary,
        }
    }

    /// Returns what the function posts as its response, or as its error.
    fn invoke(&mut self, id: &str, time: Duration, event: Value) -> Result<Value, Value> {
        let poll = self.next_request();
        assert_eq!(poll.url(), format!("{INVOCATIONS}/next"));
        let deadline = (SystemTime::UNIX_EPOCH.elapsed().unwrap() + time).as_millis();
        let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
        let invocation = Response::from_string(event.to_string())
            .with_header(header("Lambda-Runtime-Aws-Request-Id", id))
            .with_header(header("Lambda-Runtime-Deadline-Ms", &deadline.to_string()))
            .with_header(header("Lambda-Runtime-Invoked-Function-Arn", "arn:test"));
        poll.respond(invocation).unwrap();

        let mut post = self.next_request();
        let body = serde_json::from_reader(post.as_reader()).unwrap();
        let outcome = match post.url().strip_prefix(&format!("{INVOCATIONS}/{id}/")) {
            Some("response") => Ok(body),
            Some("error") => Err(body),
            _ => panic!("{post:?}"),
        };
        post.respond(Response::empty(202)).unwrap();
        outcome
    }

    fn next_request(&mut self) -> Request {
        loop {
            match self.endpoint.recv_timeout(Duration::from_millis(100)) {
                Ok(Some(request)) => return request,
                _ => assert_eq!(self.process.try_wait().unwrap(), None),
            }
        }
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn the_lambda_example_keeps_a_store_across_environments() {
    let site = Site::new();
    let event = |script: &str| json!({"store": "a", "script": script, "session": "agent"});
    let append = event("echo $((++n)) >> /log; cat /log");
    let first = json!({"run": 1, "exit_code": 0, "stdout": "1\n", "stderr": ""});
    let answer = Function::start(&site).invoke("one", AMPLE, append.clone());
    assert_eq!(answer.unwrap(), first);

    let mut cold = Function::start(&site);
    assert_eq!(cold.invoke("one", AMPLE, append.clone()).unwrap(), first);
    let second = cold.invoke("two", AMPLE, append).unwrap();
    assert_eq!(second["stdout"], "1\n2\n");
    let binary = cold.invoke("three", AMPLE, event(r"printf '\xff'; exit 3"));
    let binary = binary.unwrap();
    assert_eq!(binary["stdout"], json!({"base64": "/w=="}));
    assert_eq!(binary["exit_code"], 3);
    let late = cold.invoke("four", Duration::from_secs(1), event("sleep 60"));
    assert_eq!(late.unwrap()["exit_code"], 124);

    let bad_events = [
        json!({"store": "../a", "script": ":"}),
        json!({"store": "a"}),
    ];
    for (bad, words) in bad_events.into_iter().zip(["a store's name", "script"]) {
        let error = cold.invoke("bad", AMPLE, bad).unwrap_err();
        let message = error["errorMessage"].as_str().unwrap();
        assert!(message.contains(words), "{error}");
    }
    let store = site.download();
    assert_eq!(store.log().len(), 4);
    store.assert_sound();
}
