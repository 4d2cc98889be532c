//! A network that loses things, a server that misbehaves, and objects that are damaged.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use tapebox::{Bucket, Command, Error};

use super::proxy::{Forward, Proxy};
use super::s3::{KEY_ID, options, server};
use super::site::{Site, commit, run};
use super::{RUNTIME, count_runs, sh};

fn is_commit(line: &str) -> bool {
    line.starts_with("PUT") && line.contains("/commits/")
}

fn status(code: u16) -> Vec<u8> {
    let headers = "etag: \"tag\"\r\ncontent-length: 0\r\nconnection: close";
    format!("HTTP/1.1 {code} Status\r\n{headers}\r\n\r\n").into()
}

#[track_caller]
pub fn assert_damaged(worker: &Bucket, words: &str) {
    let read = worker.read("a", count_runs).unwrap_err();
    let written = worker.write("a", |sandbox| sh(sandbox, ":")).unwrap_err();
    for error in [read, written] {
        let is_named = error.to_string().contains(words);
        assert!(
            matches!(error, Error::Damaged { .. }) && is_named,
            "{error}"
        );
    }
}

#[test]
fn a_commit_is_kept_once_whatever_becomes_of_its_first_answer() {
    let mishaps: [fn(Forward) -> Vec<u8>; 5] = [
        |_| Vec::new(),
        |_| status(409),
        |forward| forward()[..0].to_vec(),
        |forward| forward()[..20].to_vec(),
        |forward| (forward(), status(500)).1,
    ];
    let site = Site::new();
    for (index, mishap) in mishaps.into_iter().enumerate() {
        let is_first = AtomicBool::new(true);
        let worker = site.worker_behind(move |line, forward| {
            match is_commit(line) && is_first.swap(false, SeqCst) {
                true => mishap(forward),
                false => forward(),
            }
        });
        let mut calls = 0;
        let printed = worker.write("a", |sandbox| {
            calls += 1;
            sh(sandbox, "echo x >> /log; cat /log")
        });
        assert_eq!((calls, printed.unwrap()), (1, "x\n".repeat(index + 1)));
        assert_eq!(worker.read("a", count_runs).unwrap(), index + 1);
    }
    assert_eq!(site.keys("stores").len(), mishaps.len());
}

#[test]
fn a_rival_that_came_while_a_commit_was_lost_wins() {
    let site = Site::new();
    let (rival, is_first) = (site.worker(), AtomicBool::new(true));
    let worker = site.worker_behind(move |line, forward| {
        if is_commit(line) && is_first.swap(false, SeqCst) {
            run(&rival, "echo rival >> /log");
            return Vec::new();
        }
        forward()
    });
    assert_eq!(run(&worker, "echo own >> /log; cat /log"), "rival\nown\n");
}

#[test]
fn an_outcome_that_stays_unknown_is_an_error_that_a_key_makes_safe_to_retry() {
    let site = Site::new();
    let is_cut = Arc::new(AtomicBool::new(false));
    let (cut, commits) = (is_cut.clone(), AtomicUsize::new(0));
    let worker = site.worker_behind(move |line, forward| {
        if cut.load(SeqCst) {
            return status(400);
        }
        let answer = forward();
        if is_commit(line) && commits.fetch_add(1, SeqCst) == 0 {
            cut.store(true, SeqCst);
            return Vec::new();
        }
        answer
    });
    let command = || Command::script("echo x >> /log; echo done").idempotency_key("key");
    let attempt = || worker.write("a", |sandbox| sandbox.run(command()));
    let error = attempt().unwrap_err().to_string();
    assert!(error.contains("may or may not have arrived"), "{error}");
    is_cut.store(false, SeqCst);
    assert_eq!(attempt().unwrap().stdout, b"done\n");
    assert_eq!(run(&worker, "cat /log"), "x\n");
}

#[test]
fn a_bucket_that_cannot_be_used_is_refused_at_once() {
    let careless = Proxy::start(server(), |_, forward| match forward() {
        answer if answer.starts_with(b"HTTP/1.1 412") => status(200),
        answer => answer,
    });
    let (url, good) = (Site::new().url(), options(server()));
    let wrong_key = good.clone().credentials(KEY_ID, "hidden-word", None);
    let no_scheme = good.clone().endpoint(server().to_string());
    let with_line_end = good.clone().credentials("id\r", "hidden-word", None);
    let cases = [
        (&url[..], with_line_end, "key id contains"),
        (&url[..], good.clone().region("a\r"), "region contains"),
        (&url[..], options(careless.address), "conditional writes"),
        (&url, wrong_key, "SignatureDoesNotMatch"),
        (&url, no_scheme, "starts with http://"),
        ("s3://absent/prefix", good.clone(), "NoSuchBucket"),
        ("s3://tapebox/a/../b", good.clone(), "s3://BUCKET/PREFIX"),
        ("s3:///prefix", good.clone(), "s3://BUCKET/PREFIX"),
        ("tapebox/prefix", good, "s3://BUCKET/PREFIX"),
    ];
    for (url, options, words) in cases {
        let shown = format!("{options:?}");
        let error = Bucket::open(&RUNTIME, url, options)
            .unwrap_err()
            .to_string();
        assert!(error.contains(words), "{error}");
        assert!(!(shown + &error).contains("hidden-word"));
    }
}

#[test]
fn a_missing_commit_is_an_error_and_its_number_is_not_used_again() {
    let site = Site::new();
    let (behind, writer) = (site.worker(), site.worker());
    run(&behind, ":");
    run(&writer, ":");
    run(&writer, ":");
    let (second, third) = (site.get(&commit(2)), site.get(&commit(3)));
    site.delete(&commit(2));
    for worker in [&behind, &site.worker()] {
        assert_damaged(worker, &format!("{} is missing", commit(2)));
    }
    site.put(&commit(2), second);
    site.delete(&commit(3));
    assert_damaged(&writer, &format!("{} is missing", commit(3)));
    site.put(&commit(3), third);
    for worker in [&behind, &writer] {
        assert_eq!(worker.read("a", count_runs).unwrap(), 3);
    }
}

#[test]
fn a_changed_commit_is_an_error() {
    let site = Site::new();
    let worker = site.worker();
    for name in ["a", "a", "b", "b"] {
        worker.write(name, |sandbox| sh(sandbox, ":")).unwrap();
    }
    let (reader, good) = (site.worker(), site.get(&commit(2)));
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    let foreign = site.get(&commit(2).replace("/a/", "/b/"));
    let changes = [
        (flipped, "does not match its checksum"),
        (good[..good.len() - 1].into(), "does not match its checksum"),
        (Vec::new(), "does not match its checksum"),
        (site.get(&commit(1)), "is not of this store's history"),
        (foreign, "is not of this store's history"),
    ];
    for (bytes, words) in changes {
        site.put(&commit(2), bytes);
        assert_damaged(&reader, &format!("{} {words}", commit(2)));
    }
    site.put(&commit(2), good);
    assert_eq!(reader.read("a", count_runs).unwrap(), 2);
}

#[test]
fn a_store_that_was_removed_or_made_anew_is_not_served_from_old_copies() {
    let site = Site::new();
    let workers = [(); 4].map(|()| site.worker());
    run(&workers[0], "echo old > /old");
    run(&workers[0], ":");
    for worker in &workers {
        assert_eq!(worker.read("a", count_runs).unwrap(), 2);
    }
    site.keys("stores").iter().for_each(|key| site.delete(key));
    let gone = workers[0].read("a", count_runs);
    assert!(matches!(gone, Err(Error::NoStore { .. })));
    // They find the new store shorter than their copy, and as long.
    for (count, worker) in (1..).zip(&workers[1..]) {
        let script = "test ! -e /old && echo new >> /new && cat /new";
        assert_eq!(run(worker, script), "new\n".repeat(count));
    }
}
