//! Seeded random calls with wild pointers, lengths and handles, by the guests of `guests/wild`.
//! Whatever they do, the host does not fail, the run replays and the store stays sound.
//!
//! `TAPEBOX_TEST_SEEDS=5000` tries more seeds, and `--nocapture` shows the counts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use tapebox::{Command, Database, Limits, Replay, Runtime, Sandbox, Verdict};

use crate::support::{Store, code_cache, component, guest, noise};

const SEEDS: u32 = 45;
/// Runs on one store meet each other's files.
const SEEDS_PER_STORE: u32 = 15;
const STEPS: u32 = 250;
/// Ends the rare run in which a wild word is a long sleep.
const TIMEOUT: Duration = Duration::from_secs(2);

/// Parts of the names of preview 1's functions that never return success.
const PREVIEW_1_FAILURES: [&str; 4] = ["sock_", "proc_raise", "proc_exit", "set_rights"];

#[test]
fn preview_1() {
    let counts = try_seeds("wild", &guest("wild-p1"), [3, 8, 20, 50, 200]);
    assert_eq!(counts.functions.len(), 46);
    counts.assert_thorough(&PREVIEW_1_FAILURES);
}

#[test]
fn preview_2() {
    let counts = try_seeds("wild", &component("wild-p2"), [20, 100, 400, 2000, 100_000]);
    let failures = ["cli/exit", "sockets/tcp", "sockets/udp", "ip-name-lookup"];
    counts.assert_thorough(&failures);
}

#[test]
fn the_imports_beyond_wasi() {
    let counts = try_seeds("bash", &guest("wild-sys"), [8, 30, 100, 400, 2000]);
    let declared = include_str!("../wit/sys.wit").lines().map(str::trim);
    for (name, _) in declared.filter_map(|line| line.split_once(": func(")) {
        let is_called = |function: &String| function.ends_with(&format!("@0.1.0 {name}"));
        let is_export = name.starts_with("export ");
        assert!(
            is_export || counts.functions.keys().any(is_called),
            "{name}"
        );
    }
    counts.assert_thorough(&PREVIEW_1_FAILURES);
}

/// Runs `wasm` as the tool `name`. One word in each of `odds` is wild, by turns.
fn try_seeds(name: &str, wasm: &str, odds: [u32; 5]) -> Counts {
    let seeds = std::env::var("TAPEBOX_TEST_SEEDS").map_or(SEEDS, |text| text.parse().unwrap());
    let runtime = Runtime::with_cache(code_cache()).unwrap();
    let mut counts = Counts::of_functions(&Store::new().run(&[wasm]).exits(0).stderr);
    for batch in batches(seeds) {
        let store = Store::new();
        store.tapebox(&["tool", "add", name, wasm]).ok();
        store.write("/jail/f", noise(0, 100_000));
        let sandbox = Sandbox::new(&runtime, store.path());
        let database = Database::sqlite(store.host_file("empty.db", ""));
        for seed in batch {
            let plan = [seed, STEPS, odds[seed as usize % odds.len()]];
            // A panic of the host would not name it.
            println!("{name} {plan:?}");
            let command = Command::new(name).args(plan.map(|number| number.to_string()));
            let command = command.database("empty", database.clone());
            let output = sandbox.run(surround(command, seed)).unwrap();
            match sandbox.replay(Replay::new(output.run)).unwrap() {
                Verdict::Identical { .. } => counts.add(&output),
                verdict => panic!("{verdict:#?}"),
            }
        }
        store.tapebox(&["check"]).ok();
    }
    println!("{counts}");
    counts
}

fn batches(seeds: u32) -> impl Iterator<Item = Range<u32>> {
    let starts = (0..seeds).step_by(SEEDS_PER_STORE as usize);
    starts.map(move |start| start..seeds.min(start + SEEDS_PER_STORE))
}

fn surround(command: Command, seed: u32) -> Command {
    let input = std::io::Cursor::new(noise(seed.into(), 70_000));
    let command = (command.stdin(input).session("wild")).limits(limits(seed));
    match seed % 13 {
        0 | 1 => command.root("/jail"),
        2 => command.no_fs(),
        3 | 4 => command.dry_run(),
        5..9 => command.terminals(true, true, true),
        _ => command,
    }
}

/// One run in ten has a limit that it is likely to meet.
fn limits(seed: u32) -> Limits {
    let limits = Limits::default().timeout(TIMEOUT).max_store(64 << 20);
    match seed % 70 {
        2 => limits.max_store(1 << 20),
        12 => limits.max_descriptors(6).max_processes(2),
        22 => limits.max_calls(200),
        32 => limits.max_output(5000),
        42 => limits.fuel(200_000),
        52 => limits.memory(4 << 20),
        62 => limits.max_path(16),
        _ => limits,
    }
}

#[derive(Default)]
struct Counts {
    /// How often each was called, and how often it succeeded.
    functions: BTreeMap<String, (u64, u64)>,
    /// How many runs ended in each state.
    endings: BTreeMap<String, u64>,
}

impl Counts {
    fn of_functions(listing: &str) -> Self {
        let names = listing.lines().filter_map(|line| line.strip_prefix('='));
        Self {
            functions: names.map(|name| (name.to_owned(), (0, 0))).collect(),
            ..Self::default()
        }
    }

    fn add(&mut self, output: &tapebox::Output) {
        let ending = format!("{:?}", output.state);
        *self.endings.entry(ending).or_default() += 1;
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            let (mark, name) = line.split_at_checked(1).unwrap_or_default();
            match (mark, self.functions.get_mut(name)) {
                ("?", Some((calls, _))) => *calls += 1,
                ("+", Some((_, successes))) => *successes += 1,
                _ => {}
            }
        }
    }

    fn totals(&self) -> (u64, u64) {
        let add = |all: (u64, u64), one: &(u64, u64)| (all.0 + one.0, all.1 + one.1);
        self.functions.values().fold((0, 0), add)
    }

    /// Asserts that every function was called, and succeeded unless it is among `failures`.
    #[track_caller]
    fn assert_thorough(&self, failures: &[&str]) {
        for (name, &(calls, successes)) in &self.functions {
            let can_succeed = !failures.iter().any(|part| name.contains(part));
            assert!(calls > 0, "{name} was never called");
            assert_eq!(successes > 0, can_succeed, "the success of {name}");
        }
        let (calls, successes) = self.totals();
        let percent = 100 * successes / calls;
        assert!((25..=90).contains(&percent), "{percent}% succeeded");
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        for (name, (calls, successes)) in &self.functions {
            writeln!(f, "{successes:8} of {calls:8} {name}")?;
        }
        let ((calls, successes), endings) = (self.totals(), &self.endings);
        write!(f, "{successes:8} of {calls:8} in runs {endings:?}")
    }
}
