//! What is in the bucket and what travels: the documented format, parts, snapshots and tools.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};
use tapebox::{Bucket, Error, Replay, Runtime, Selection, Transfer, Verdict};

use super::faults::assert_damaged;
use super::s3::{options, server};
use super::site::{Site, commit, run};
use super::{count_runs, sh};
use crate::support::{Store, noise};

const PAGE: usize = 4096;

fn put(worker: &Bucket, path: &str, bytes: &[u8]) {
    let host = Store::new();
    let transfer = Transfer::new(host.host_file("file", bytes), path);
    worker.write("a", |sandbox| sandbox.put(&transfer)).unwrap();
}

fn header(object: &[u8]) -> Value {
    serde_json::from_slice(object.split(|&byte| byte == b'\n').next().unwrap()).unwrap()
}

/// Makes an object from the description in `docs/buckets.md`.
fn encode(header: &Value, file: &[u8]) -> Vec<u8> {
    let record = |(number, page): (u32, &[u8])| [&number.to_be_bytes(), page].concat();
    let records: Vec<_> = (1..).zip(file.chunks(PAGE)).flat_map(record).collect();
    let mut object = format!("{header}\n").into_bytes();
    object.extend(zstd::bulk::compress(&records, 1).unwrap());
    object.extend(*blake3::hash(&object).as_bytes());
    object
}

#[test]
fn a_store_of_another_release_replays_with_the_tools_in_the_bucket() {
    let (site, local) = (Site::new(), Store::with_small_pages());
    let tool = wat::parse_str(r#"(module (memory (export "memory") 1) (func (export "_start")))"#);
    let tool = [&tool.unwrap()[..], &[0, 100, 99], &[b'x'; 99]].concat();
    local.host_file("old.wasm", &tool);
    local.run(&["old.wasm"]).ok();
    let connection = rusqlite::Connection::open(local.path()).unwrap();
    (connection.execute("UPDATE tape_payloads SET data = x''", [])).unwrap();
    drop(connection);
    let file = fs::read(local.path()).unwrap();
    let mut first = json!({
        "format": 1, "store": "1".repeat(32), "number": 1, "nonce": "2".repeat(32),
        "pages": file.len() / PAGE, "weight": file.len() / PAGE, "after": "", "parts": [],
    });
    site.put(&commit(1), encode(&first, &file));

    // The tests' own cache has the tool compiled, and would not ask for its wasm.
    let runtime = Runtime::with_cache(local.host("cache")).unwrap();
    let worker = || Bucket::open(&runtime, &site.url(), options(server())).unwrap();
    let replay = || worker().read("a", |sandbox| sandbox.replay(Replay::new(1)));
    let key = format!("tools/{}", blake3::hash(&tool));
    let verdict = format!("{:?}", replay().unwrap());
    assert!(verdict.contains(&format!("{key} is missing")), "{verdict}");
    site.put(&key, zstd::bulk::compress(&tool, 1).unwrap());
    assert!(matches!(replay(), Ok(Verdict::Identical { .. })));
    assert_eq!(run(&site.worker(), "echo new"), "new\n");
    site.download().assert_sound();

    first["format"] = 2.into();
    site.put(&commit(1), encode(&first, &file));
    assert!(matches!(replay(), Err(Error::NewerFormat { found: 2, .. })));
}

#[test]
fn a_worker_catches_up_over_more_commits_than_one_listing_has() {
    let site = Site::new();
    let behind = site.worker();
    run(&behind, "echo first > /log");
    let (mut objects, last) = (vec![site.get(&commit(1))], 1010);
    for number in 2..=last {
        let before = objects.last().unwrap();
        let mut next = header(before);
        next["number"] = number.into();
        next["after"] = hex::encode(before.last_chunk::<32>().unwrap()).into();
        objects.push(encode(&next, &[]));
    }
    std::thread::scope(|scope| {
        for share in objects[1..].chunks(128) {
            let key = |object| commit(header(object)["number"].as_u64().unwrap());
            let site = &site;
            scope.spawn(move || share.iter().for_each(|it| site.put(&key(it), it.clone())));
        }
    });
    let mut calls = 0;
    let printed = behind.write("a", |sandbox| {
        calls += 1;
        sh(sandbox, "cat /log")
    });
    assert_eq!((calls, &printed.unwrap()[..]), (1, "first\n"));
    assert_eq!(header(&site.get(&commit(last + 1)))["number"], last + 1);
}

#[test]
fn tools_are_uploaded_once_and_are_in_no_store() {
    let site = Site::new();
    drop(site.worker());
    let (worker, proxy) = site.counted_worker();
    run(&worker, "seq 3 | sort | sed 1d | awk 1 | jq .");
    assert!(proxy.traffic().bytes < 64 << 10);
    let store = site.download();
    let sql = "SELECT lower(hex(hash)) FROM tape_payloads WHERE size > 100000";
    let (hashes, tools) = (store.tapebox(&["sql", sql]).ok(), site.keys("tools"));
    let used = tools.iter().filter(|key| hashes.contains(&key[6..]));
    let wasm = |key: &String| zstd::decode_all(&site.get(key)[..]).unwrap();
    let is_right = |key: &&String| key.ends_with(&blake3::hash(&wasm(key)).to_string());
    assert!(used.filter(is_right).count() >= 2, "{hashes}");
}

#[test]
fn a_large_commit_has_parts_and_a_small_run_moves_little() {
    let site = Site::new();
    let ((one, one_way), (two, other_way)) = (site.counted_worker(), site.counted_worker());
    let (big, host) = (noise(1, 9 << 20), Store::new());
    let transfer = Transfer::new(host.host_file("big", &big), "/big");
    let mut is_first = true;
    one.write("a", |sandbox| {
        if std::mem::take(&mut is_first) {
            run(&two, ":");
        }
        sandbox.put(&transfer)
    })
    .unwrap();
    // Those of the attempt that lost are gone.
    let parts = site.keys("stores/a/commit-parts");
    assert_eq!(parts.len(), 2);

    let (last, good) = (&parts[1], site.get(&parts[1]));
    site.put(last, good[1..].into());
    assert_damaged(&two, &format!("{last} does not match its checksum"));
    site.delete(last);
    assert_damaged(&two, &format!("{last} is missing"));
    site.put(last, good);
    assert_eq!(two.read("a", count_runs).unwrap(), 2);

    drop((one_way.traffic(), other_way.traffic()));
    run(&one, "echo one >> /log");
    let own = one_way.traffic();
    assert!(own.bytes < 64 << 10 && own.requests.len() == 2, "{own:?}");
    assert_eq!(run(&two, "cat /log"), "one\n");
    let both = other_way.traffic();
    assert!(
        both.bytes < 128 << 10 && both.requests.len() == 3,
        "{both:?}"
    );
    assert!(site.download().read("/big") == big);
}

#[test]
fn snapshots_bound_a_cold_start_and_old_ones_go() {
    let site = Site::new();
    let (worker, (behind, proxy)) = (site.worker(), site.counted_worker());
    run(&behind, ":");
    for round in 0..40 {
        // Collecting rewrites the store, which is much work for a cold start, and no growth.
        put(&worker, "/file", &noise(round, 200 << 10));
        (worker.write("a", |sandbox| sandbox.gc(&Selection::default()))).unwrap();
    }
    drop(worker);
    let snapshots = site.keys("stores/a/snapshots");
    assert_eq!(snapshots.len(), 2);
    assert_eq!(site.keys("stores/a/snapshot-parts").len(), 2);
    assert_eq!(site.keys("stores/a/commits").len(), 81);

    let (cold, cold_proxy) = site.counted_worker();
    let newest = header(&site.get(&snapshots[1]))["number"].as_u64().unwrap();
    assert!(newest > 50, "{newest}");
    for (worker, proxy) in [(&cold, cold_proxy), (&behind, proxy)] {
        proxy.traffic();
        assert_eq!(worker.read("a", count_runs).unwrap(), 41);
        let requests = proxy.traffic().requests;
        assert!(requests.len() as u64 <= 81 - newest + 6, "{requests:?}");
    }
    assert!(site.download().read("/file") == noise(39, 200 << 10));

    site.put(&snapshots[1], b"damaged".into());
    assert_damaged(&site.worker(), "does not match its checksum");
    snapshots.iter().for_each(|key| site.delete(key));
    site.download().assert_sound();
}

#[test]
fn commits_go_on_while_a_snapshot_is_taken() {
    let site = Site::new();
    let ((held, is_held), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let (is_first, released) = (AtomicBool::new(true), Mutex::new(released));
    let worker = site.worker_behind(move |line, forward| {
        if line.contains("/snapshot-parts/") && is_first.swap(false, SeqCst) {
            held.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
        }
        forward()
    });
    let collect = || (worker.write("a", |sandbox| sandbox.gc(&Selection::default()))).unwrap();
    // More than is read before the first parts are sent.
    put(&worker, "/early", &vec![1; 17 << 20]);
    put(&worker, "/late", &noise(1, 1 << 20));
    collect();
    collect();
    is_held.recv().unwrap();
    put(&worker, "/late", &noise(2, 1 << 20));
    run(&worker, "echo during > /small");
    drop((release, worker));

    let snapshot = header(&site.get(&site.keys("stores/a/snapshots")[0]));
    assert_eq!(
        (&snapshot["number"], &snapshot["through"]),
        (&4.into(), &6.into())
    );
    let store = site.download();
    assert!(store.read("/late") == noise(2, 1 << 20));
    store.assert_sound();
    site.delete(&commit(6));
    assert_damaged(&site.worker(), &format!("{} is missing", commit(6)));
}
