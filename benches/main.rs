//! Times the `tapebox` command as a whole process, with the tape on. `docs/performance.md` has the
//! figures. An argument runs only the groups whose names contain it.

mod bucket;
mod databases;
mod embedding;
mod history;
mod serve;
mod upkeep;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

const CALLS: u32 = 500_000;
const PROCESSES: u32 = 2000;
const MEBIBYTE: usize = 1 << 20;

fn main() {
    let wanted = std::env::args()
        .skip(1)
        .find(|word| !word.starts_with('-'))
        .unwrap_or_default();
    type Group = fn(&Bench);
    let groups: [(&str, Group); _] = [
        ("start", start),
        ("calls", calls),
        ("large", large_file),
        ("processes", processes),
        ("stream", stream),
        ("history room", history::room),
        ("history depth", history::depth),
        ("archive", upkeep::archive),
        ("databases", databases::measure),
        ("embedding", embedding::measure),
        ("serve", serve::measure),
        ("bucket", bucket::measure),
    ];
    for (_, group) in groups
        .into_iter()
        .filter(|(name, _)| name.contains(&wanted))
    {
        let bench = Bench(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        // Fills the code cache, and puts the tools' wasm in the store.
        bench.once(&["run", "true"]);
        group(&bench);
    }
}

fn start(bench: &Bench) {
    for command in [&["run", "true"][..], &["sh", "-c", "true"]] {
        let time = bench.median(201, command);
        report(
            &command.join(" "),
            format!("{:.1} ms", time.as_secs_f64() * 1e3),
        );
    }
}

/// Memory has an I/O vector for 16 bytes at 0, the name "file" at 8, a descriptor at 12, and the 16
/// bytes at 16, which start with the loop's counter.
const CALL_LOOPS: [(&str, &str, &str, &str); 6] = [
    (
        "clock",
        "clock_time_get",
        "i32 i64 i32",
        "(i32.const 0) (i64.const 0) (i32.const 64)",
    ),
    (
        "random",
        "random_get",
        "i32 i32",
        "(i32.const 64) (i32.const 16)",
    ),
    (
        "stat",
        "path_filestat_get",
        "i32 i32 i32 i32 i32",
        "(i32.const 3) (i32.const 1) (i32.const 8) (i32.const 4) (i32.const 64)",
    ),
    (
        "write to a file",
        "fd_write",
        "i32 i32 i32 i32",
        "(i32.load (i32.const 12)) (i32.const 0) (i32.const 1) (i32.const 64)",
    ),
    (
        "read from a file",
        "fd_read",
        "i32 i32 i32 i32",
        "(i32.load (i32.const 12)) (i32.const 0) (i32.const 1) (i32.const 64)",
    ),
    (
        "write to stdout",
        "fd_write",
        "i32 i32 i32 i32",
        "(i32.const 1) (i32.const 0) (i32.const 1) (i32.const 64)",
    ),
];

fn calls(bench: &Bench) {
    for (name, function, types, arguments) in CALL_LOOPS {
        let text = format!(
            r#"(module
                (import "wasi_snapshot_preview1" "{function}" (func $call (param {types}) (result i32)))
                (import "wasi_snapshot_preview1" "path_open"
                    (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
                (memory (export "memory") 1)
                (data (i32.const 0) "\10\00\00\00\10\00\00\00file")
                (func (export "_start") (local $done i32)
                    (drop (call $open (i32.const 3) (i32.const 1) (i32.const 8) (i32.const 4)
                        (i32.const 1) (i64.const 66) (i64.const 0) (i32.const 0) (i32.const 12)))
                    (loop $again
                        (i32.store (i32.const 16) (local.get $done))
                        (if (call $call {arguments}) (then unreachable))
                        (local.set $done (i32.add (local.get $done) (i32.const 1)))
                        (br_if $again (i32.lt_u (local.get $done) (i32.const {CALLS}))))))"#
        );
        fs::write(
            bench.0.path().join("loop.wasm"),
            wat::parse_str(text).unwrap(),
        )
        .unwrap();
        let before = bench.size();
        let time = bench.median(3, &["run", "--session", name, "loop.wasm"]);
        let bytes = (bench.size() - before) / u64::from(3 * CALLS);
        let replay = bench.once(&["replay", "--all", "--session", name]).time / 3;
        let (rate, ratio) = (
            f64::from(CALLS) / time.as_secs_f64(),
            replay.div_duration_f64(time),
        );
        report(
            name,
            format!("{rate:.0} calls/s, {bytes} bytes a call, replay {ratio:.2}x"),
        );
    }
}

fn large_file(bench: &Bench) {
    let mut file = File::create(bench.0.path().join("large")).unwrap();
    let (mut random, mut block) = (fastrand::Rng::with_seed(1), vec![0; MEBIBYTE]);
    for _ in 0..1024 {
        random.fill(&mut block);
        file.write_all(&block).unwrap();
    }
    file.sync_all().unwrap();
    let steps = [
        &["put", "large", "/large"][..],
        &["run", "cp", "/large", "/copy"],
        &["run", "cat", "/copy"],
        &["get", "/copy", "back"],
        &["replay", "--all"],
    ];
    for step in steps {
        report(&format!("1 GiB: {}", step.join(" ")), bench.once(step));
    }
    let hash = |name| {
        blake3::Hasher::new()
            .update_reader(File::open(bench.0.path().join(name)).unwrap())
            .unwrap()
            .finalize()
    };
    assert_eq!(hash("back"), hash("large"));
}

fn processes(bench: &Bench) {
    let time = |body| {
        bench.median(
            3,
            &[
                "sh",
                "-c",
                &format!("for ((i = 0; i < {PROCESSES}; i++)); do {body}; done"),
            ],
        )
    };
    let empty = time(":");
    for body in ["/bin/true", "grep -q x /dev/null || :", "(cd /)"] {
        let each = time(body).saturating_sub(empty) / PROCESSES;
        report(
            &format!("a process: {body}"),
            format!("{:.2} ms", each.as_secs_f64() * 1e3),
        );
    }
}

fn stream(bench: &Bench) {
    bench.once(&["sh", "-c", "true"]);
    let script = "test $(head -c 1G /dev/zero | tr '\\0' x | wc -c) = 1073741824";
    report(
        "1 GiB through three stages",
        bench.once(&["sh", "-c", script]),
    );
}

fn report(name: &str, figures: impl std::fmt::Display) {
    println!("{name:40} {figures}");
}

fn code_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("code-cache")
}

/// A directory for a store.
struct Bench(TempDir);

struct Cost {
    time: Duration,
    peak_kibibytes: i64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{:.1} s, {} MiB at most",
            self.time.as_secs_f64(),
            self.peak_kibibytes / 1024
        )
    }
}

impl Bench {
    fn size(&self) -> u64 {
        fs::metadata(self.0.path().join("agent.db")).unwrap().len()
    }

    fn median(&self, repeats: usize, arguments: &[&str]) -> Duration {
        let mut times: Vec<_> = (0..repeats).map(|_| self.once(arguments).time).collect();
        times.sort();
        times[repeats / 2]
    }

    #[expect(
        clippy::zombie_processes,
        reason = "wait4 reaps the child, and tells its peak memory"
    )]
    fn once(&self, arguments: &[&str]) -> Cost {
        let started = Instant::now();
        let child = Command::new(env!("CARGO_BIN_EXE_tapebox"))
            .args(arguments)
            .current_dir(&self.0)
            .env("TAPEBOX_DB", "agent.db")
            .env("TAPEBOX_CACHE", code_cache())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut status = -1;
        // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
        let usage = unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
            usage
        };
        assert_eq!(status, 0, "tapebox {arguments:?} failed");
        Cost {
            time: started.elapsed(),
            peak_kibibytes: usage.ru_maxrss,
        }
    }
}
