//! Random runs, each forked, applied as a patch, and undone in reverse.

use fastrand::Rng;

use crate::support::{Store, Tree, noise};

const RUNS: u64 = 12;

/// `TAPEBOX_TEST_SEEDS` asks for more than the usual few.
#[test]
fn every_past_state_can_be_forked_patched_and_restored() {
    let seeds = std::env::var("TAPEBOX_TEST_SEEDS").map_or(3, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        check_history(&mut Rng::with_seed(seed));
    }
}

fn check_history(random: &mut Rng) {
    let store = Store::new();
    store.shell("mkdir -p a/a b; seq 40000 > a/b; echo c > c");
    let mut states = vec![state(&store)];
    let first = store.checkout("first");
    let patched = store.checkout("patched");
    for run in 2..=RUNS {
        let is_dry = random_run(&store, random);
        states.push(state(&store));
        if !is_dry {
            store.assert_patch(&[&run.to_string()], &patched, &store.checkout("present"));
            store.checkout("patched");
        }
    }
    assert_eq!(store.log().len(), states.len());
    store.assert_patch(&["2.."], &first, &store.checkout("present"));
    for (run, then) in (1..).zip(&states) {
        let fork = store.fork(&["--at", &format!("{run}")]);
        assert_eq!(&state(&fork), then, "forked at {run}");
    }
    for run in (2..=RUNS).rev() {
        store.tapebox(&["undo", &run.to_string()]).ok();
        assert_eq!(state(&store), states[run as usize - 2], "undid {run}");
    }
    store.tapebox(&["check"]).ok();
}

/// Every column of every file and key.
fn state(store: &Store) -> (Vec<String>, Vec<String>) {
    let keys = "SELECT json_array(key, value, created_at, updated_at) FROM kv_store ORDER BY key";
    (store.file_tables(), store.column(keys))
}

/// Returns whether it was a dry run.
fn random_run(store: &Store, random: &mut Rng) -> bool {
    let choice = random.u8(..10);
    match choice {
        0 => store.write("/put", noise(random.u64(..2), random.usize(..200_000))),
        1 => drop(store.tapebox(&["kv", "set", name(random), "0"]).ok()),
        _ => {
            let names = Tree::of(&store.checkout("present")).0.into_keys().skip(1);
            let mut known = names.map(|name| name.display().to_string()).collect();
            let steps: Vec<_> = (0..random.usize(1..20))
                .map(|_| step(random, &mut known))
                .collect();
            let script = steps.join("\n") + "\ntrue";
            println!("{script}\n");
            let options: &[&str] = if choice == 2 { &["--dry-run"] } else { &[] };
            (store.tapebox(&[&["sh"], options, &["-c", &script]].concat())).ok();
        }
    }
    choice == 2
}

fn name(random: &mut Rng) -> &'static str {
    random.choice(["a", "b", "c", "d"]).unwrap()
}

/// Some fail, as `known` has paths that are gone or of the wrong type.
pub fn step(random: &mut Rng, known: &mut Vec<String>) -> String {
    let from = random.choice(&*known).map_or("a".into(), String::clone);
    let beside = random.choice(&*known).map_or("a", |path| path);
    let to = match (beside.rsplit_once('/'), random.bool()) {
        (_, true) => format!("{beside}/{}", name(random)),
        (Some((parent, _)), false) => format!("{parent}/{}", name(random)),
        (None, false) => name(random).into(),
    };
    known.push(to.clone());
    let (key, number) = (name(random), random.u32(..150_000));
    match random.u8(..16) {
        0 | 1 => format!("mkdir -p {to}"),
        2 => format!("echo {number} > {to}"),
        3 => format!("seq {} >> {from}", number / 5),
        4 => format!("printf {number} | dd of={from} bs=1 seek={number} conv=notrunc"),
        5 => format!("truncate -s {number} {from}"),
        6..=8 => format!("mv -T {from} {to}"),
        9 => format!("rm -r {from}"),
        10 => format!("ln {from} {to}"),
        11 => format!("ln -s {from} {to}"),
        12 => format!(
            "chmod 7{:02o} {from}; [ -f {to} ] && chmod a-x {to}",
            number % 64
        ),
        13 => format!("cp -RT {from} {to}"),
        14 => format!("kv set {key} {number}"),
        _ => format!("kv delete {key}; sed -i 2d {from}"),
    }
}
