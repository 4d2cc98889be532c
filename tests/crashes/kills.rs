//! `kill -9` at random moments. `TAPEBOX_TEST_KILLS` sets how many, and `--nocapture` shows the
//! phases that they fell in.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::repetitions;
use crate::support::{Outcome, Store, names_in, noise};

/// The largest is more than SQLite's cache, so that it is on the disk before its commit.
const SIZES: [usize; 4] = [100, 70_000, 600_000, 2_500_000];
const ROUNDS_PER_STORE: usize = 6;
/// Of a new store.
const PAGE: usize = 16 << 10;

/// Replaces everything in `/slot`, so that any mixture of two shows.
#[derive(Clone, Copy)]
struct Job {
    label: u64,
    size: usize,
    is_put: bool,
}

impl Job {
    fn name(self) -> String {
        format!("job-{}", self.label)
    }

    fn start(self, store: &Store) -> Child {
        let name = self.name();
        let data = store.host_file(&format!("{name}/data"), noise(self.label, self.size));
        store.host_file(&format!("{name}/{name}"), "");
        let script = r#"echo started; mkdir -p /slot; rm -f /slot/job-*; cat >/slot/data
                        : >/slot/$0; echo $0 >>/ledger"#;
        let mut command = match self.is_put {
            true => store.command(&["put", "--delete", &name, "/slot"]),
            false => store.command(&["sh", "-c", script, &name]),
        };
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.stdin(File::open(data).unwrap()).spawn().unwrap()
    }
}

struct Trial {
    store: Store,
    jobs: Vec<Job>,
    /// Of each run that the log has shown.
    history: Vec<serde_json::Value>,
}

impl Trial {
    fn size_of(&self, name: &str) -> Option<u64> {
        fs::metadata(self.store.host(name)).ok().map(|f| f.len())
    }

    /// Most of a command's time is its run, so three kills in four wait for the sign of a shorter
    /// phase.
    fn await_moment(&self, rng: &mut Rng, child: &mut Child, usual: Duration) {
        let size = self.size_of("agent.db");
        let aim = rng.u8(..4);
        let is_due = || match aim {
            0 => true,
            1 => self.size_of("agent.db-lock").is_some(),
            2 => self.size_of("agent.db-wal") > Some(10 * PAGE as u64),
            _ => self.size_of("agent.db") > size,
        };
        while !is_due() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(50));
        }
        let most = if aim == 0 { usual } else { usual / 8 };
        std::thread::sleep(most.mul_f64(rng.f64().powi(2)));
    }

    /// Where a lone writer was, by what it left. SQLite writes page 1 only in a commit, and a
    /// checkpoint copies it first.
    fn phase(&self, job: Job) -> &'static str {
        let Ok(file) = fs::read(self.store.path()) else {
            return (self.size_of("agent.db-lock")).map_or("starting", |_| "creating the store");
        };
        let log = fs::read(self.store.host("agent.db-wal")).unwrap_or_default();
        let (mut commits, mut first_page) = (0, None);
        for frame in log.get(32..).unwrap_or_default().chunks_exact(24 + PAGE) {
            if frame[..4] == [0, 0, 0, 1] && commits > 0 {
                first_page = Some(&frame[24..]);
            }
            commits += usize::from(frame[4..8] != [0; 4]);
        }
        match (commits, first_page) {
            (0, _) => "opening or closing the store",
            (1, None) if job.is_put => "in a put",
            (1, None) => "in a run",
            (_, Some(page)) if !file.starts_with(page) => "in the commit",
            _ => "in the checkpoint",
        }
    }

    fn verify(&mut self, ended: &[(Job, Outcome)]) {
        let store = &self.store;
        if !store.path().exists() {
            let is_unseen = |outcome: &Outcome| outcome.code != 0 && outcome.stdout.is_empty();
            assert!(self.history.is_empty() && ended.iter().all(|(_, end)| is_unseen(end)));
            store.tapebox(&["log"]).exits(125).says("no store");
            return;
        }
        let log = store.log();
        assert!(log.starts_with(&self.history), "the past has changed");
        let job_of = |run: &serde_json::Value| {
            let argv = run["argv"].as_array().unwrap();
            (self.jobs.iter().copied()).find(|job| argv.contains(&job.name().into()))
        };
        for (job, outcome) in ended {
            let is_its = |run: &&_| job_of(run).is_some_and(|other| other.label == job.label);
            match log
                .iter()
                .find(is_its)
                .map(|run| run["state"].as_str().unwrap())
            {
                Some("exited") => {}
                Some("interrupted") => assert_eq!(outcome.code, -9, "{outcome}"),
                None => assert!(outcome.code == -9 && outcome.stdout.is_empty(), "{outcome}"),
                Some(state) => panic!("a dead run is {state}"),
            }
        }
        let whole = log.iter().filter(|run| run["state"] == "exited");
        self.verify_files(&whole.filter_map(job_of).collect::<Vec<_>>());
        store.tapebox(&["check"]).ok();
        self.history = log;
    }

    fn verify_files(&self, whole: &[Job]) {
        self.store.tapebox(&["get", "--delete", "/", "copy"]).ok();
        let copy = self.store.host("copy");
        let Some(last) = whole.last() else {
            return assert_eq!(names_in(&copy), [""; 0]);
        };
        assert_eq!(names_in(&copy.join("slot")), ["data".into(), last.name()]);
        assert!(fs::read(copy.join("slot/data")).unwrap() == noise(last.label, last.size));
        let scripts = whole.iter().filter(|job| !job.is_put);
        let ledger: String = scripts.map(|job| job.name() + "\n").collect();
        let found = fs::read_to_string(copy.join("ledger")).unwrap_or_default();
        assert_eq!(found, ledger);
    }

    /// Returns the phase of each kill that came in time.
    fn round(&mut self, rng: &mut Rng, usual: Duration) -> Vec<&'static str> {
        let writers = if rng.u8(..5) == 0 { 2 } else { 1 };
        let mut running = Vec::new();
        for _ in 0..writers {
            let job = Job {
                label: self.jobs.len() as u64,
                size: rng.choice(SIZES).unwrap(),
                is_put: rng.bool(),
            };
            self.jobs.push(job);
            running.push((job, job.start(&self.store)));
        }
        rng.shuffle(&mut running);
        let victims = rng.usize(1..=writers);
        for (_, child) in &mut running[..victims] {
            self.await_moment(rng, child, usual);
            child.kill().unwrap();
        }
        let ended = running.into_iter();
        let ended: Vec<_> = ended.map(|(job, c)| (job, Outcome::wait_for(c))).collect();
        let mut phases = Vec::new();
        for (job, outcome) in &ended {
            match outcome.code {
                -9 if writers > 1 => phases.push("with a second writer"),
                -9 => phases.push(self.phase(*job)),
                _ => drop(outcome.ok()),
            }
        }
        // Either a writer or a reader is the first to find what was left.
        if rng.bool() {
            self.write_without_waiting();
        }
        self.verify(&ended);
        phases
    }

    fn write_without_waiting(&self) {
        (self.store.tapebox(&["--wait", "0", "kv", "set", "k", "1"])).ok();
        let mut names = names_in(&self.store.host(""));
        names.retain(|name| name.starts_with("agent.db"));
        assert_eq!(names, ["agent.db"]);
    }
}

/// How long a job takes on this machine, once its code is cached.
fn usual_time() -> Duration {
    let time = |label| {
        let (store, started) = (Store::new(), Instant::now());
        let job = Job {
            label,
            size: SIZES[2],
            is_put: false,
        };
        Outcome::wait_for(job.start(&store)).ok();
        started.elapsed()
    };
    time(0).min(time(1))
}

#[test]
fn kills_at_random_moments_lose_nothing() {
    let (wanted, usual) = (repetitions("TAPEBOX_TEST_KILLS", 24), usual_time());
    let (mut rng, mut phases) = (Rng::with_seed(1), BTreeMap::<_, u64>::new());
    while phases.values().sum::<u64>() < wanted {
        let mut trial = Trial {
            store: Store::new(),
            jobs: Vec::new(),
            history: Vec::new(),
        };
        for _ in 0..ROUNDS_PER_STORE {
            for phase in trial.round(&mut rng, usual) {
                *phases.entry(phase).or_default() += 1;
            }
        }
        trial.write_without_waiting();
        trial.store.assert_sound();
    }
    println!("{phases:#?}");
}
