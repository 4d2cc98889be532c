//! Random filesystem operations give the same results in tapebox as on this machine's kernel.
//!
//! `TAPEBOX_TEST_SEEDS` raises the number of seeds that each test tries.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Outcome, Store, Tree, guest, native};

const STEPS: &str = "1500";
const DEFAULT_CHUNK_SIZE: &str = "65536";
/// The guest chooses earlier times. Later ones come from the clock.
const LAST_CHOSEN_TIME: i64 = 1_000_000_000;
const STEPS_SHOWN: usize = 25;

#[test]
fn with_the_default_chunks() {
    for seed in seeds(1_000_000) {
        let both = Both::new(DEFAULT_CHUNK_SIZE);
        both.compare_results(seed, &[]);
        both.compare_trees();
        both.store.assert_sound();
    }
}

#[test]
fn with_the_small_chunks_of_the_sdks() {
    for seed in seeds(2_000_000) {
        let both = Both::new("4096");
        both.compare_results(seed, &[]);
        // A second run starts from what the first committed.
        both.compare_results(seed + 500_000, &[]);
        both.compare_trees();
        let longest = "SELECT coalesce(max(length(data)), 0) FROM fs_data";
        assert!(both.store.value::<u64>(longest) <= 4096);
        both.store.assert_sound();
    }
}

#[test]
fn in_a_dry_run_that_leaves_the_tree_as_it_was() {
    for seed in seeds(3_000_000) {
        let both = Both::new(DEFAULT_CHUNK_SIZE);
        both.compare_results(seed, &[]);
        let before = both.store.file_tables();
        both.compare_results(seed + 500_000, &["--dry-run"]);
        assert_eq!(both.store.file_tables(), before);
        both.store.assert_sound();
    }
}

fn seeds(first: u64) -> impl Iterator<Item = u64> {
    let count = std::env::var("TAPEBOX_TEST_SEEDS").map_or(6, |count| count.parse().unwrap());
    (first..first + count).inspect(|seed| println!("seed {seed}"))
}

/// A directory of the host, and its counterpart `/work` in a store.
struct Both {
    store: Store,
    real: PathBuf,
    chunk_size: &'static str,
}

impl Both {
    fn new(chunk_size: &'static str) -> Self {
        let store = Store::new();
        let real = store.host("real");
        fs::create_dir(&real).unwrap();
        fs::set_permissions(&real, PermissionsExt::from_mode(0o755)).unwrap();
        store.tapebox(&["put", "real", "/work"]).ok();
        if chunk_size != DEFAULT_CHUNK_SIZE {
            store.execute(&format!(
                "UPDATE fs_config SET value = '{chunk_size}' WHERE key = 'chunk_size'"
            ));
        }
        Self {
            store,
            real,
            chunk_size,
        }
    }

    fn compare_results(&self, seed: u64, options: &[&str]) {
        static NATIVE: LazyLock<PathBuf> = LazyLock::new(|| native("random-files"));
        let operands = [&seed.to_string(), STEPS, self.chunk_size];
        let mut on_the_kernel = Command::new(&*NATIVE);
        let expected = Outcome::of(on_the_kernel.arg(&self.real).args(operands), b"").ok();
        let command = [&guest("random-files"), "/work"];
        let found = self.store.run(&[options, &command, &operands].concat());

        let (steps, results): (Vec<_>, _) = (expected.lines().collect(), found.text());
        for (number, (expected, found)) in steps.iter().zip(results.lines()).enumerate() {
            let earlier = &steps[number.saturating_sub(STEPS_SHOWN)..number];
            assert!(
                found == *expected,
                "seed {seed} differs at step {number}, after:\n{}\nLinux:   {expected}\ntapebox: {found}",
                earlier.join("\n")
            );
        }
        assert_eq!(found.ok().lines().count().to_string(), STEPS);
    }

    fn compare_trees(&self) {
        self.store.tapebox(&["get", "/work", "copy"]).ok();
        timeless(&self.store.host("copy")).assert_equals(&timeless(&self.real));
    }
}

fn timeless(top: &Path) -> Tree {
    let mut tree = Tree::of(top);
    for entry in tree.0.values_mut() {
        entry.modified = entry.modified.min((LAST_CHOSEN_TIME, 0));
    }
    tree
}
