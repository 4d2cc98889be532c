//! What a call takes in the store, before and after `archive`.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use rusqlite::Connection;

use crate::{Bench, report};

const FILES: usize = 20_000;
const SMALL_RUNS: usize = 1000;

pub fn archive(bench: &Bench) {
    make_tree(&bench.0.path().join("tree"));
    bench.once(&["put", "tree", "/tree"]);
    bench.once(&["archive"]);
    for command in [["grep", "-r", "TODO"], ["ls", "-l", "-R"]] {
        bench.once(&[&["run"], &command[..], &["/tree"]].concat());
        measure(bench, &command.join(" "));
    }
    for run in 0..SMALL_RUNS {
        let script = format!("echo $RANDOM > /file{run}; ls -l /file{run} | wc -c");
        bench.once(&["sh", "--session", "agent", "-c", &script]);
    }
    measure(bench, &format!("{SMALL_RUNS} small runs"));
}

/// Counts whole pages of the two tables, as SQLite does.
fn measure(bench: &Bench, name: &str) {
    let ask = |sql: String| -> f64 {
        let connection = Connection::open(bench.0.path().join("agent.db")).unwrap();
        connection.query_row(&sql, [], |row| row.get(0)).unwrap()
    };
    let size = |table| {
        ask(format!(
            "SELECT total(pgsize) FROM dbstat WHERE name = '{table}'"
        ))
    };
    let calls = ask("SELECT total(calls) FROM tape_log WHERE NOT archived".into());
    let (plain, earlier) = (size("tool_calls") / calls, size("tape_archive"));
    let cost = bench.once(&["archive"]);
    let packed = (size("tape_archive") - earlier) / calls;
    report(
        &format!("archive: {name}"),
        format!("{calls} calls, from {plain:.0} to {packed:.1} bytes each, {cost}"),
    );
}

/// Names, sizes and times are random, which is harder to pack than a real project's.
fn make_tree(top: &Path) {
    let mut random = Rng::with_seed(1);
    let word = |random: &mut Rng| -> String {
        (0..random.usize(4..14))
            .map(|_| random.lowercase())
            .collect()
    };
    let mut directories = vec![top.to_owned()];
    for file in 0..FILES {
        if file % 8 == 0 {
            let parent = &directories[random.usize(..directories.len())];
            directories.push(parent.join(word(&mut random)));
        }
        let directory = &directories[directories.len() - 1];
        fs::create_dir_all(directory).unwrap();
        let extension = ["rs", "md", "json", "h"][random.usize(..4)];
        let path = directory.join(format!("{}.{extension}", word(&mut random)));
        let words = 1 << random.usize(2..11);
        let mut text: Vec<_> = (0..random.usize(words..2 * words))
            .map(|_| word(&mut random))
            .collect();
        text.extend((file % 20 == 0).then(|| "TODO".into()));
        fs::write(&path, text.join("\n")).unwrap();
        let modified = SystemTime::now() - Duration::from_nanos(random.u64(..1 << 55));
        File::open(path).unwrap().set_modified(modified).unwrap();
    }
}
