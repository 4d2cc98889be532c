//! What history costs in room, and whether asking about it slows down as it grows.

use std::fs;
use std::time::Duration;

use tapebox::{Command, Runtime, Sandbox};

use crate::{Bench, MEBIBYTE, code_cache, report};

const REPEATS: usize = 51;

pub fn room(bench: &Bench) {
    let mut bytes = vec![0; 100 * MEBIBYTE];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    fs::write(bench.0.path().join("large"), &bytes).unwrap();
    bench.once(&["put", "large", "/large"]);
    bench.once(&["sh", "-c", "true | dd"]);
    let before = bench.size();
    let script = "printf x | dd of=/large bs=1 seek=50000000 conv=notrunc";
    bench.once(&["sh", "-c", script]);
    let growth = (bench.size() - before) / 1024;
    report("one byte in a 100 MiB file", format!("{growth} KiB"));

    let tree = bench.0.path().join("tree");
    fs::create_dir(&tree).unwrap();
    for (index, contents) in bytes.chunks(10_000).take(2000).enumerate() {
        fs::write(tree.join(index.to_string()), contents).unwrap();
    }
    bench.once(&["put", "tree", "/tree"]);
    let payloads = || -> u64 {
        let store = rusqlite::Connection::open(bench.0.path().join("agent.db")).unwrap();
        let sql = "SELECT count(*) FROM tape_payloads";
        store.query_row(sql, [], |row| row.get(0)).unwrap()
    };
    for turn in ["first", "second"] {
        let before = payloads();
        bench.once(&["sh", "-c", "cat /tree/* > /dev/null"]);
        let name = format!("2,000 files read a {turn} time");
        report(&name, format!("{} new payloads", payloads() - before));
    }
}

/// Every run rewrites the same file and one of a hundred others, so each has a long history.
pub fn depth(bench: &Bench) {
    let runtime = Runtime::with_cache(code_cache()).unwrap();
    let sandbox = Sandbox::new(&runtime, bench.0.path().join("agent.db"));
    let edit = |script: String| sandbox.run(Command::script(script)).unwrap().run;
    let mut last = 1;
    for behind in [100, 10_000] {
        while last < behind {
            last = edit(format!(
                "echo {last} > latest; echo {last} > f{}",
                last % 100
            ));
        }
        last = edit(format!("echo >> latest; echo >> f7; echo > only{behind}"));
        let (run, path) = (last.to_string(), format!("/only{behind}"));
        let show = |name: &str, time: Duration| {
            let name = format!("{name}, {behind} runs behind");
            report(&name, format!("{:.1} ms", time.as_secs_f64() * 1e3));
        };
        show("log of all", bench.median(REPEATS, &["log"]));
        show("log -n 20", bench.median(REPEATS, &["log", "-n", "20"]));
        show("log PATH", bench.median(REPEATS, &["log", &path]));
        show("diff", bench.median(REPEATS, &["diff", &run]));
        // Each undoes the one before.
        let undo = |run: u64| bench.once(&["undo", &run.to_string()]).time;
        let mut times: Vec<_> = (last..).take(REPEATS).map(undo).collect();
        times.sort();
        show("undo", times[REPEATS / 2]);
    }
}
