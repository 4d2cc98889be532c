//! Whether time and memory grow faster than the job.

use std::fs;

use crate::tasks::{TASKS, prepare};
use crate::{Bench, Cost, report};

const ROWS: u32 = 10_000_000;
const IN_ONE_DIRECTORY: [(&str, &str); 6] = [
    (
        "make",
        "for ((n = 0; n < COUNT; n++)); do echo $n > file-$n; done",
    ),
    ("ls -l", "ls -l"),
    ("find", "find . -newer file-0"),
    ("grep -r", "grep -rl 77 ."),
    ("glob", "for f in *7; do [ -s $f ]; done"),
    ("rm -r", "rm -r /flat"),
];

/// The better of two runs, after one that puts the files on the tape.
fn task(bench: &Bench, script: &str) -> Cost {
    let costs = [(); 3].map(|()| bench.once(&["sh", "--cwd", "/work", "-c", script]));
    costs
        .into_iter()
        .skip(1)
        .min_by_key(|cost| cost.time)
        .unwrap()
}

fn compare(name: &str, small: Cost, large: Cost) {
    let time = large.time.div_duration_f64(small.time);
    let memory = large.peak_kibibytes as f64 / small.peak_kibibytes as f64;
    report(
        name,
        format!("{time:4.1}x the time, {memory:3.1}x the memory: {large}"),
    );
}

pub fn tenfold(small: &Bench) {
    let large = &Bench::new();
    prepare(small, 1);
    prepare(large, 10);
    for (name, script) in TASKS {
        compare(
            &format!("ten times the project: {name}"),
            task(small, script),
            task(large, script),
        );
    }
}

pub fn directory(small: &Bench) {
    let sizes = [(small, "COUNT=10000"), (&Bench::new(), "COUNT=100000")];
    for (bench, _) in sizes {
        bench.once(&["sh", "-c", "mkdir /flat; ls | grep -r x /flat; find /flat"]);
    }
    for (name, script) in IN_ONE_DIRECTORY {
        let [small, large] = sizes.map(|(bench, count)| {
            bench.once(&["sh", "--env", count, "--cwd", "/flat", "-c", script])
        });
        compare(&format!("100,000 files for 10,000: {name}"), small, large);
    }
}

pub fn long_tape(short: &Bench) {
    let long = &Bench::new();
    let program = crate::calls::looping(crate::calls::CLOCK, ROWS);
    fs::write(long.0.path().join("loop.wasm"), program).unwrap();
    report(
        "recording 10 million rows",
        long.once(&["run", "loop.wasm"]),
    );
    for bench in [short, long] {
        prepare(bench, 1);
    }
    for (name, script) in TASKS {
        compare(
            &format!("after 10 million rows: {name}"),
            task(short, script),
            task(long, script),
        );
    }
}
