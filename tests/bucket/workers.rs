//! What workers see of each other's writes, and what they keep locally.

use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use tapebox::{Bucket, Command, Error, Replay, Selection, ToolCall, Transfer, Verdict};

use super::proxy::Proxy;
use super::s3::{options, server};
use super::site::{Site, commit, run};
use super::{RUNTIME, count_runs, sh};
use crate::support::{Store, names_in, noise};

#[test]
fn each_write_is_one_commit_that_every_worker_sees() {
    let site = Site::new();
    let (one, two) = (site.worker(), site.worker());
    let missing = two.read("a", count_runs);
    assert!(matches!(missing, Err(Error::NoStore { .. })));
    for turn in 0..3 {
        run(&one, "echo one >> /log");
        assert_eq!(two.read("a", count_runs).unwrap(), 2 * turn + 1);
        run(&two, "echo two >> /log");
        assert_eq!(one.read("a", count_runs).unwrap(), 2 * turn + 2);
    }
    assert_eq!(site.keys("stores"), Vec::from_iter((1..=6).map(commit)));
    let verdict = two.read("a", |sandbox| sandbox.replay(Replay::new(1)));
    assert!(matches!(verdict, Ok(Verdict::Identical { .. })));
    let checked = one.read("a", |sandbox| sandbox.check()).unwrap();
    assert_eq!(checked.problems, [""; 0]);

    let store = site.download();
    assert_eq!(store.read("/log"), b"one\ntwo\n".repeat(3));
    store.assert_sound();
}

#[test]
fn the_loser_of_a_race_runs_again_on_what_the_winner_left() {
    let site = Site::new();
    let (winner, loser) = (site.worker(), site.worker());
    // The first race is for the making of the store.
    for round in 1..=2 {
        let mut seen = Vec::new();
        let kept = loser.write("a", |sandbox| {
            if seen.is_empty() {
                run(&winner, "echo winner >> /log");
            }
            seen.push(sh(sandbox, "echo loser >> /log; cat /log")?);
            Ok::<_, Error>(seen.len())
        });
        assert_eq!(kept.unwrap(), 2);
        assert_eq!(seen[1], "winner\nloser\n".repeat(round));
    }
    site.download().assert_sound();
}

#[test]
fn a_worker_that_always_loses_gives_up_and_keeps_nothing() {
    let site = Site::new();
    let winner = site.worker();
    let loser = site.worker_with(options(server()).attempts(3));
    let outcome = loser.write("a", |sandbox| {
        run(&winner, "echo winner >> /log");
        sh(sandbox, "echo loser >> /log")
    });
    assert!(matches!(outcome, Err(Error::Contended { attempts: 3, .. })));
    assert_eq!(run(&loser, "cat /log"), "winner\n".repeat(3));
}

#[test]
fn racing_workers_lose_and_repeat_nothing() {
    let site = Site::new();
    let workers = [(); 3].map(|()| site.worker_with(options(server()).attempts(1000)));
    let script = "n=$(($(cat /n 2> /dev/null) + 1)); echo $n | tee /n";
    let count = |worker| [(); 6].map(|()| run(worker, script).trim().parse::<usize>().unwrap());
    let mut counts: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (workers.iter().chain(&workers))
            .map(|worker| scope.spawn(move || count(worker)))
            .collect();
        let counts = threads.into_iter().map(|thread| thread.join().unwrap());
        counts.flatten().collect()
    });
    counts.sort();
    assert_eq!(counts, Vec::from_iter(1..=36));
    site.download().assert_sound();
}

#[test]
fn a_worker_that_never_stops_writing_lets_a_slower_one_in() {
    let site = Site::new();
    let distant = Proxy::start(server(), |line, forward| {
        if line.contains("/commits/") && line.starts_with("PUT") {
            thread::sleep(Duration::from_millis(60));
        }
        forward()
    });
    let slow = site.worker_with(options(distant.address).attempts(300));
    let busy = site.worker();
    run(&busy, ":");
    thread::scope(|scope| {
        let once = scope.spawn(|| run(&slow, "echo slow > /log"));
        while !once.is_finished() {
            run(&busy, ":");
        }
    });
    assert_eq!(run(&busy, "cat /log"), "slow\n");
}

#[test]
fn a_retry_at_another_worker_commits_nothing() {
    let site = Site::new();
    let command = || Command::script("echo $RANDOM | tee -a /log").idempotency_key("key");
    let [first, retry] = [(); 2].map(|()| {
        let worker = site.worker();
        worker.write("a", |sandbox| sandbox.run(command())).unwrap()
    });
    assert_eq!((retry.run, retry.stdout), (1, first.stdout));
    assert_eq!(site.keys("stores"), [commit(1)]);
}

#[test]
fn work_that_fails_or_panics_leaves_nothing_and_the_copy_stays_warm() {
    let site = Site::new();
    let (worker, proxy) = site.counted_worker();
    let fail = || {
        let failed = worker.write("a", |sandbox| {
            sh(sandbox, "echo failed >> /log")?;
            sandbox.gc(&Selection::default())?;
            sandbox.replay(Replay::new(99))
        });
        assert!(matches!(failed, Err(Error::NoSuchRun { .. })));
        let panicking = |sandbox: &_| -> Result<(), Error> {
            sh(sandbox, "echo panicked >> /log")?;
            panic!("as the test intends");
        };
        assert!(catch_unwind(AssertUnwindSafe(|| worker.write("a", panicking))).is_err());
        worker.write("a", count_runs).unwrap()
    };
    assert_eq!(fail(), 0);
    assert_eq!(site.keys("stores"), [""; 0]);

    run(&worker, "echo kept >> /log");
    proxy.traffic();
    assert_eq!(fail(), 1);
    let requests = proxy.traffic().requests;
    assert!(requests.iter().all(|line| line.contains("list-type=2")));
    assert_eq!(run(&worker, "cat /log"), "kept\n");
    site.download().assert_sound();
}

#[test]
fn every_kind_of_change_reaches_the_other_workers() {
    let site = Site::new();
    let (one, two, host) = (site.worker(), site.worker(), Store::new());
    let big = Transfer::new(host.host_file("big", noise(1, 1 << 20)), "/big");
    let size = |worker: &Bucket| worker.read("a", |sandbox| sandbox.size()).unwrap();
    one.write("a", |sandbox| {
        sandbox.record_tool_call(&ToolCall::new("own"))
    })
    .unwrap();
    two.write("a", |sandbox| sandbox.put(&big)).unwrap();
    run(&one, "rm /big; echo kept > /small");
    run(&two, "echo undone > /small");
    one.write("a", |sandbox| {
        sandbox.sql("SELECT 1", |_, _| ControlFlow::Continue(()))?;
        sandbox.undo(&Selection::default().last(1))?;
        sandbox.archive(&Selection::default())
    })
    .unwrap();
    assert!(size(&one) > 1 << 20);
    two.write("a", |sandbox| sandbox.gc(&Selection::default()))
        .unwrap();
    assert!(size(&one) < 1 << 19);
    assert_eq!(run(&one, "cat /small"), "kept\n");
    let calls = two.read("a", |sandbox| sandbox.tool_calls()).unwrap();
    assert_eq!(calls[0].name, "own");
    site.download().assert_sound();
}

#[test]
fn a_read_does_not_wait_for_a_write_or_see_it() {
    let site = Site::new();
    let worker = site.worker_with(options(server()).lock_wait(Duration::from_millis(500)));
    let before_the_first = worker.write("a", |sandbox| {
        sh(sandbox, ":")?;
        worker.read("a", count_runs)
    });
    assert!(matches!(before_the_first, Err(Error::NoStore { .. })));
    run(&worker, ":");
    let during = worker.write("a", |sandbox| {
        sh(sandbox, "seq 1000000 > /spills-from-the-page-cache")?;
        let second = worker.write("a", count_runs);
        assert!(matches!(second, Err(Error::Busy { .. })));
        worker.read("a", count_runs)
    });
    assert_eq!(during.unwrap(), 1);
    assert_eq!(worker.read("a", count_runs).unwrap(), 2);
}

#[test]
fn a_long_read_keeps_its_moment_and_holds_up_no_acknowledgement() {
    let site = Site::new();
    let worker = site.worker();
    run(&worker, ":");
    let during = worker.read("a", |sandbox| {
        run(&worker, ":");
        count_runs(sandbox)
    });
    assert_eq!(during.unwrap(), 1);
    assert_eq!(worker.read("a", count_runs).unwrap(), 2);
}

#[test]
fn what_could_not_be_kept_or_repeated_is_refused() {
    let site = Site::new();
    let worker = site.worker();
    run(&worker, ":");
    let leaked = worker.write("a", |sandbox| Ok::<_, Error>(sandbox.clone()));
    let streamed = || Command::script("echo").stdout(std::io::sink());
    let refusals = [
        (sh(&leaked.unwrap(), ":").err(), "closed"),
        (worker.read("a", |s| sh(s, ":")).err(), "reading only"),
        (worker.write("a", |s| s.run(streamed())).err(), "streamed"),
    ];
    for (error, words) in refusals {
        let error = error.unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
    for name in ["", ".", "..", "a/b", "é", "a b", &"n".repeat(129)] {
        let outcome = worker.write(name, |sandbox| sh(sandbox, ":"));
        assert!(matches!(outcome, Err(Error::Invalid { .. })), "{name}");
    }
    assert_eq!(site.keys("stores"), [commit(1)]);
}

#[test]
fn local_copies_are_private_bounded_and_disposable() {
    let (site, host) = (Site::new(), Store::new());
    let (cache, abandoned) = (host.host("cache"), "cache/tapebox-replicas-killed/1.db");
    host.host_file(abandoned, "pages");
    let settings = options(server()).cache_dir(&cache).cache_size(400 << 10);
    let worker = site.worker_with(settings.clone());
    let [directory] = Vec::from_iter(names_in(&cache)).try_into().unwrap();
    let directory = cache.join(directory);
    let mode = fs::metadata(&directory).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);

    let append = |name: &str| {
        let script = format!("echo {name} >> /log; cat /log");
        worker.write(name, |sandbox| sh(sandbox, &script)).unwrap()
    };
    for name in ["a", "b", "c", "d", "e"] {
        append(name);
    }
    let files = || fs::read_dir(&directory).unwrap().flatten();
    let bytes: u64 = files().map(|file| file.metadata().unwrap().len()).sum();
    assert!((1..=400 << 10).contains(&bytes), "{bytes}");
    drop(site.worker_with(settings));
    assert_eq!(append("a"), "a\na\n");

    files().for_each(|file| fs::write(file.path(), "overwritten").unwrap());
    assert_eq!(append("a"), "a\na\na\n");
    fs::remove_dir_all(&cache).unwrap();
    assert_eq!(append("a"), "a\na\na\na\n");
    drop(worker);
    assert!(names_in(&cache).is_empty());
}

#[test]
fn a_bucket_can_be_opened_used_and_dropped_inside_tokio() {
    let site = Site::new();
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(async {
        let worker = Bucket::open(&RUNTIME, &site.url(), options(server())).unwrap();
        let clone = worker.clone();
        let printed = tokio::task::spawn_blocking(move || run(&clone, "echo hi")).await;
        assert_eq!(printed.unwrap(), "hi\n");
        assert_eq!(worker.read("a", count_runs).unwrap(), 1);
    });
}
