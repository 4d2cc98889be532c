//! What a large store in a bucket costs a warm worker and a cold one, against MinIO on loopback.
//! `BUCKET_MIB` sets its size.

#[path = "../tests/bucket/proxy.rs"]
mod proxy;
#[path = "../tests/bucket/s3.rs"]
mod s3;

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, Instant};

use tapebox::{Bucket, Command, Runtime, Selection, Transfer};

use self::proxy::{Proxy, Traffic};
use crate::{Bench, MEBIBYTE, code_cache, report};

const RUNS: usize = 101;
const SCRIPT: &str = "echo $RANDOM >> /log; tail -n 1 /log; ls /data | wc -l";

pub fn measure(bench: &Bench) {
    let size = std::env::var("BUCKET_MIB").map_or(1024, |size| size.parse().unwrap());
    let data = bench.0.path().join("data");
    fs::create_dir(&data).unwrap();
    let (mut random, mut block) = (fastrand::Rng::with_seed(1), vec![0; MEBIBYTE]);
    for index in 0..size {
        random.fill(&mut block);
        let file = File::create(data.join(index.to_string()));
        file.unwrap().write_all(&block).unwrap();
    }

    let runtime = Runtime::with_cache(code_cache()).unwrap();
    runtime.load_tools().unwrap();
    let proxy = Proxy::counting(s3::server());
    let url = format!("s3://{}/bench", s3::BUCKET);
    let open = || Bucket::open(&runtime, &url, s3::options(proxy.address)).unwrap();
    let cost = |work: &dyn Fn()| {
        proxy.traffic();
        let started = Instant::now();
        work();
        (started.elapsed(), proxy.traffic())
    };
    let once = |name: &str, work: &dyn Fn()| {
        // Resets the peak, which Linux keeps for the process.
        fs::write("/proc/self/clear_refs", "5").unwrap();
        let (time, Traffic { requests, bytes }) = cost(work);
        let (seconds, count) = (time.as_secs_f64(), requests.len());
        let (bytes, peak) = (bytes as f64 / MEBIBYTE as f64, peak_mebibytes());
        report(
            &format!("bucket, {size} MiB: {name}"),
            format!("{seconds:.2} s, {bytes:.1} MiB in {count} requests, {peak} MiB of memory"),
        );
        requests
    };
    let small_runs = |name: &str, workers: &[&Bucket]| {
        let turns = workers.iter().cycle().take(RUNS);
        let costs: Vec<_> = turns.map(|worker| cost(&|| small_run(worker))).collect();
        report(&format!("bucket, {size} MiB: {name}"), summary(costs));
    };

    let (one, two) = (open(), open());
    let transfer = Transfer::new(&data, "/data");
    once("put", &|| {
        one.write("a", |sandbox| sandbox.put(&transfer)).unwrap();
    });
    small_runs("a small run, warm", &[&one]);
    once("cold, from commits", &|| small_run(&two));
    small_runs("two workers in turn", &[&one, &two]);
    drop((one, two));

    // It rewrites the whole store, after which a snapshot is due.
    once("cold, gc, snapshot", &|| {
        (open().write("a", |sandbox| sandbox.gc(&Selection::default()))).unwrap();
    });
    let requests = once("cold, from a snapshot", &|| small_run(&open()));
    assert!(requests.iter().any(|line| line.contains("snapshot-parts")));
}

fn small_run(worker: &Bucket) {
    let output = worker.write("a", |sandbox| sandbox.run(Command::script(SCRIPT)));
    assert_eq!(output.unwrap().exit_code, 0);
}

fn summary(mut costs: Vec<(Duration, Traffic)>) -> String {
    costs.sort_by_key(|(time, _)| *time);
    let milliseconds = costs[RUNS / 2].0.as_secs_f64() * 1e3;
    costs.sort_by_key(|(_, traffic)| traffic.bytes);
    let (median, most) = (&costs[RUNS / 2].1, &costs[RUNS - 1].1);
    format!(
        "{milliseconds:.1} ms, {} KiB in {} requests, {} KiB at most",
        median.bytes >> 10,
        median.requests.len(),
        most.bytes >> 10
    )
}

fn peak_mebibytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:"));
    let kibibytes = line.and_then(|line| line.split_whitespace().nth(1));
    kibibytes.unwrap().parse::<u64>().unwrap() >> 10
}
