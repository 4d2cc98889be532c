//! Times the `tapebox` command as a whole process, with the tape on. `docs/performance.md` has the
//! figures. An argument runs only the groups whose names contain it.

mod bucket;
mod calls;
mod databases;
mod embedding;
mod history;
mod project;
mod scale;
mod serve;
mod tasks;
mod third_party;
mod upkeep;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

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
        ("tasks", tasks::measure),
        ("calls", calls::measure),
        ("third-party", third_party::measure),
        ("scale project", scale::tenfold),
        ("scale directory", scale::directory),
        ("scale tape", scale::long_tape),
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
    for (name, group) in groups {
        if name == wanted {
            group(&Bench::new());
        } else if name.contains(&wanted) {
            // A child's peak memory starts at its parent's, so no group may follow another.
            let mut alone = Command::new(std::env::current_exe().unwrap());
            assert!(alone.arg(name).status().unwrap().success(), "{name}");
        }
    }
}

fn start(bench: &Bench) {
    for command in [&["run", "true"][..], &["sh", "-c", "true"]] {
        let time = bench.median(201, command);
        report(&command.join(" "), milliseconds(time) + " ms");
    }
    let in_new_store = |number| {
        bench
            .once(&["--db", &format!("{number}.db"), "sh", "-c", "true"])
            .time
    };
    report(
        "sh -c true in a new store",
        milliseconds(median((0..21).map(in_new_store))) + " ms",
    );
    let (mut cold, started) = (bench.command(&["sh", "-c", "true"]), Instant::now());
    assert!(
        cold.env("TAPEBOX_CACHE", bench.0.path().join("cache"))
            .output()
            .unwrap()
            .status
            .success()
    );
    report(
        "the same, compiling every tool",
        format!("{:.1?}", started.elapsed()),
    );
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

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort();
    times[times.len() / 2]
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1}", time.as_secs_f64() * 1e3)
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
    fn new() -> Self {
        let bench = Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        // Fills the code cache, and puts the tools' wasm in the store.
        bench.once(&["sh", "-c", "/bin/true"]);
        bench
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tapebox"));
        command.args(arguments).current_dir(&self.0);
        command
            .env("TAPEBOX_DB", "agent.db")
            .env("TAPEBOX_CACHE", code_cache());
        command
    }

    fn size(&self) -> u64 {
        fs::metadata(self.0.path().join("agent.db")).unwrap().len()
    }

    fn median(&self, repeats: usize, arguments: &[&str]) -> Duration {
        median((0..repeats).map(|_| self.once(arguments).time))
    }

    #[expect(
        clippy::zombie_processes,
        reason = "wait4 reaps the child, and tells its peak memory"
    )]
    fn once(&self, arguments: &[&str]) -> Cost {
        let started = Instant::now();
        let child = self
            .command(arguments)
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
