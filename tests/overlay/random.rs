//! Random runs on an overlay, mixed with undo and with applying and discarding single paths.

use fastrand::Rng;

use super::{Mounted, STATE};
use crate::random_history::step;
use crate::support::assert_applies;

/// `TAPEBOX_TEST_SEEDS` asks for more than the usual few.
#[test]
fn the_view_is_always_the_host_with_what_is_pending() {
    let seeds = std::env::var("TAPEBOX_TEST_SEEDS").map_or(3, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let (store, random) = (Mounted::new(), &mut Rng::with_seed(seed));
        for _ in 0..8 {
            round(&store, random);
        }
        let (seen, patched) = (store.sh(STATE).ok(), store.snapshot("patched"));
        let patch = store.apply(&["--dry-run"]);
        store.apply(&[]).ok();
        assert_eq!(store.on_host(STATE), seen);
        assert_applies(&patch, &patched, &store.repo());
        assert_eq!(store.pending(), "");
        store.assert_sound();
    }
}

fn round(store: &Mounted, random: &mut Rng) {
    let before = store.sh(STATE).ok();
    let names = store.sh("find . -mindepth 1 -printf '%P\\n'").ok();
    let mut known = names.lines().map(String::from).collect();
    let steps: Vec<_> = (0..random.usize(1..12))
        .map(|_| step(random, &mut known))
        .collect();
    let script = format!("{}\n{STATE}", steps.join("\n"));
    println!("{script}\n");
    let is_dry = random.u8(..8) == 0;
    let after = store
        .sh_with(if is_dry { &["--dry-run"] } else { &[] }, &script)
        .ok();
    let (run, pending) = (store.log().len().to_string(), store.pending());
    let chosen = random
        .choice(Vec::from_iter(pending.lines()))
        .map(|line| &line[2..]);
    let choice = random.u8(..5);
    println!("then {choice} with {chosen:?}");
    let expected = match (choice, chosen) {
        _ if is_dry => before,
        (0, _) => store.tapebox(&["undo", &run]).ok() + &before,
        (1 | 2, Some(path)) => store.apply(&[path]).ok() + &after,
        (3, Some(path)) => {
            let discarded = store.apply(&["--discard", path]);
            // The host's file cannot come back below what has become a file.
            if discarded.code != 0 {
                discarded.says("has been replaced");
                return;
            }
            assert!(store.pending().lines().all(|line| &line[2..] != path));
            if random.bool() {
                return;
            }
            store
                .tapebox(&["undo", &store.log().len().to_string()])
                .ok()
                + &after
        }
        _ => after,
    };
    assert_eq!(store.sh(STATE).ok(), expected);
}
