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
const MOUNT: &str = "host:/work";
const OVERLAY: &[&str] = &["--mount", MOUNT];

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

#[test]
fn on_an_overlay_that_apply_then_writes_to_the_host() {
    for seed in seeds(4_000_000) {
        let both = Both::over_host(seed);
        both.compare_results(seed + 100_000, OVERLAY);
        both.compare_results(seed + 200_000, OVERLAY);
        both.store.tapebox(&["apply", MOUNT]).ok();
        both.compare_with_host();
        both.store.assert_sound();
    }
}

#[test]
fn on_an_overlay_that_undo_or_discard_then_clears() {
    for seed in seeds(5_000_000) {
        let both = Both::over_host(seed);
        both.compare_results(seed + 100_000, OVERLAY);
        match seed % 2 {
            0 => both.store.tapebox(&["undo", "1"]).ok(),
            _ => both.store.tapebox(&["apply", MOUNT, "--discard"]).ok(),
        };
        assert_eq!(both.store.tapebox(&["apply", MOUNT, "--dry-run"]).ok(), "");
        both.copy("host", "real");
        both.store
            .run(&[OVERLAY, &["cp", "-a", "/work", "/seen"]].concat())
            .ok();
        both.store.tapebox(&["get", "/seen", "seen"]).ok();
        Tree::of(&both.store.host("seen"))
            .timeless()
            .assert_equals(&Tree::of(&both.real).timeless());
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

    /// `/work` is to be the directory `host`, which starts as the same random tree as `real`.
    fn over_host(seed: u64) -> Self {
        let store = Store::new();
        let (real, chunk_size) = (store.host("real"), DEFAULT_CHUNK_SIZE);
        fs::create_dir(&real).unwrap();
        let both = Self {
            store,
            real,
            chunk_size,
        };
        both.on_the_kernel(seed);
        both.copy("real", "host");
        both.copy("host", "real");
        both
    }

    /// With times, but with hard links as separate files, as an overlay has the host's.
    fn copy(&self, from: &str, to: &str) {
        let (from, to) = (self.store.host(from), self.store.host(to));
        let _ = fs::remove_dir_all(&to);
        let mut cp = Command::new("cp");
        Outcome::of(
            cp.args(["-a", "--no-preserve=links"]).args([&from, &to]),
            b"",
        )
        .ok();
    }

    fn compare_with_host(&self) {
        (Tree::of(&self.store.host("host")).timeless())
            .assert_equals(&Tree::of(&self.real).timeless());
    }

    fn on_the_kernel(&self, seed: u64) -> String {
        static NATIVE: LazyLock<PathBuf> = LazyLock::new(|| native("random-files"));
        let operands = [&seed.to_string(), STEPS, self.chunk_size];
        Outcome::of(Command::new(&*NATIVE).arg(&self.real).args(operands), b"").ok()
    }

    fn compare_results(&self, seed: u64, options: &[&str]) {
        let expected = self.on_the_kernel(seed);
        let operands = [&seed.to_string(), STEPS, self.chunk_size];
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
