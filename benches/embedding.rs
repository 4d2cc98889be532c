//! The library in one process: what a sandbox costs to make, to run and to keep.

use std::fs;
use std::time::{Duration, Instant};

use tapebox::{Command, Pool, Runtime, Sandbox};

use crate::{Bench, code_cache, report};

const SANDBOXES: usize = 1000;
const FILES: usize = 100;

pub fn measure(bench: &Bench) {
    let runtime = Runtime::with_cache(code_cache()).unwrap();
    runtime.load_tools().unwrap();
    let new = || Sandbox::in_memory(&runtime).unwrap();
    let warm = new();
    echo(&warm);

    // First, so that no memory which has been freed is used again.
    let before = resident_mebibytes();
    let idle: Vec<_> = (0..SANDBOXES).map(|_| new()).inspect(echo).collect();
    let after = resident_mebibytes();
    report(
        &format!("{SANDBOXES} idle in-memory sandboxes"),
        format!(
            "{:.0} MiB, and {after:.0} MiB with the process",
            after - before
        ),
    );
    drop(idle);

    time("a new in-memory sandbox: echo hi", |_| echo(&new()));
    time("the same sandbox again", |_| echo(&warm));
    let on_file = |index| Sandbox::new(&runtime, bench.0.path().join(format!("{index}.db")));
    let files: Vec<_> = (0..FILES).map(on_file).inspect(echo).collect();
    time(&format!("durably, on {FILES} files in turn"), |index| {
        echo(&files[index % FILES]);
    });
    let pool = Pool::default();
    time("the same with a pool", |index| {
        echo(&on_file(index % FILES).pool(&pool));
    });
}

fn echo(sandbox: &Sandbox) {
    let output = sandbox.run(Command::script("echo hi")).unwrap();
    assert_eq!(output.stdout, b"hi\n");
}

fn time(name: &str, work: impl Fn(usize)) {
    let once = |index| {
        let started = Instant::now();
        work(index);
        started.elapsed()
    };
    let before = processor_time();
    let mut times: Vec<_> = (0..SANDBOXES).map(once).collect();
    let processor = (processor_time() - before) / SANDBOXES as u32;
    times.sort();
    let [p50, p99, processor] = [times[SANDBOXES / 2], times[SANDBOXES * 99 / 100], processor]
        .map(|time| time.as_secs_f64() * 1e3);
    report(
        name,
        format!("p50 {p50:.2} ms, p99 {p99:.2} ms, {processor:.2} ms of CPU"),
    );
}

fn processor_time() -> Duration {
    // SAFETY: zeros are a valid time, which the call fills in.
    let time = unsafe {
        let mut time = std::mem::zeroed::<libc::timespec>();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn resident_mebibytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kibibytes = line.unwrap().trim().trim_end_matches(" kB");
    kibibytes.parse::<f64>().unwrap() / 1024.0
}
