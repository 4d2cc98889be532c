//! Each command meets a full disk at many points. It says so, changes nothing or everything, and
//! the store works again once there is room.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::process::Command;

use rustix::fs::{FallocateFlags, fallocate, statvfs};
use rustix::process::Resource;

use super::limit;
use crate::support::{Outcome, Store, module, names_in, noise};

const SIZE: usize = 300_000;
const IN_NAMESPACE: &str = "TAPEBOX_TEST_IN_NAMESPACE";

#[derive(Clone, Copy)]
enum Disk {
    /// No file may grow past a size. This needs no privilege.
    Limited,
    /// A small filesystem, filled but for some bytes.
    Mounted,
}

impl Disk {
    fn store(self) -> Store {
        let store = Store::new();
        if let Self::Mounted = self {
            let mut mount = Command::new("mount");
            mount.args(["-t", "tmpfs", "-o", "size=12m", "tmpfs"]);
            Outcome::of(mount.arg(store.host("")), b"").ok();
        }
        store
    }

    fn cause(self) -> &'static str {
        match self {
            Self::Limited => "File too large",
            Self::Mounted => "No space left on device",
        }
    }

    fn run(self, store: &Store, room: u64, mut command: Command) -> Outcome {
        println!("{:?} with room for {room} bytes", command.get_args());
        let Self::Mounted = self else {
            return Outcome::of(limit(&mut command, Resource::Fsize, room), b"");
        };
        let (filler, disk) = (store.host("filler"), statvfs(store.host("")).unwrap());
        let surplus = disk.f_bavail * disk.f_frsize - room;
        let file = File::create(&filler).unwrap();
        fallocate(file, FallocateFlags::empty(), 0, surplus).unwrap();
        let outcome = Outcome::of(&mut command, b"");
        fs::remove_file(filler).unwrap();
        outcome
    }
}

/// From none to plenty, each about half as much again as the last.
fn rooms() -> impl Iterator<Item = u64> {
    let growing = std::iter::successors(Some(14_000), |room| Some(room * 3 / 2));
    [0, 4096].into_iter().chain(growing.take(15))
}

fn beside_the_store(store: &Store) -> Vec<String> {
    let mut names = names_in(&store.host(""));
    names.retain(|name| name.starts_with("agent.db-"));
    names
}

/// The command is to make `/target` a copy of `source`, which the store has too.
fn sweep_writer(disk: Disk, arguments: &[&str]) {
    let original = Store::new();
    original.write("/source", noise(1, SIZE));
    original.write("/target", "before");
    original.run(&["true"]).ok();
    let (store, mut endings) = (disk.store(), BTreeSet::new());
    store.host_file("source", noise(1, SIZE));
    for room in rooms() {
        fs::copy(original.path(), store.path()).unwrap();
        let outcome = disk.run(&store, room, store.command(arguments));
        let log = store.log();
        if outcome.code == 0 {
            assert!(store.read("/target") == noise(1, SIZE));
            assert_eq!(log[3]["state"], "exited");
            if !outcome.stderr.is_empty() {
                outcome.says(disk.cause()).says("safe in agent.db-wal");
            }
        } else {
            outcome.exits(125).says("no room").says(disk.cause());
            assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
            assert_eq!(store.file_tables(), original.file_tables());
            assert!(log[3..].iter().all(|run| run["state"] == "interrupted"));
        }
        endings.insert((outcome.code, outcome.stderr.is_empty()));
        store.tapebox(&["--wait", "0", "kv", "set", "k", "1"]).ok();
        assert_eq!(beside_the_store(&store), [""; 0]);
        store.assert_sound();
    }
    // A failure before the commit, one in the checkpoint, and none.
    assert_eq!(endings, [(125, false), (0, false), (0, true)].into());
}

fn sweep_run(disk: Disk) {
    sweep_writer(disk, &["run", "cp", "/source", "/target"]);
}

fn sweep_put(disk: Disk) {
    sweep_writer(disk, &["put", "source", "/target"]);
}

/// So many calls that their rows meet the full disk while the run goes on.
fn sweep_calls(disk: Disk) {
    let (store, original) = (disk.store(), Store::new());
    original.shell("echo before > /file");
    let script = "echo after > /file; for i in {1..60000}; do [ -e /file ]; done; mkdir /made";
    for room in [100_000, 1_000_000, 3_000_000] {
        fs::copy(original.path(), store.path()).unwrap();
        let outcome = disk.run(&store, room, store.command(&["sh", "-c", script]));
        outcome.exits(125).says("no room").says(disk.cause());
        assert_eq!(store.file_tables(), original.file_tables());
        assert_eq!(store.log()[1]["state"], "interrupted");
        assert!(store.rows(2).is_empty());
        store.assert_sound();
    }
}

fn sweep_creation(disk: Disk) {
    let (store, mut codes) = (disk.store(), BTreeSet::new());
    for room in rooms().take(15) {
        let outcome = disk.run(&store, room, store.command(&["kv", "set", "first", "1"]));
        let mut keys = String::from("first\n");
        if outcome.code != 0 {
            outcome.exits(125).says(disk.cause());
            keys.clear();
        }
        codes.insert(outcome.code);
        store.tapebox(&["kv", "set", "second", "2"]).ok();
        assert_eq!(store.tapebox(&["kv", "list"]).ok(), keys + "second\n");
        assert_eq!(beside_the_store(&store), [""; 0]);
        store.assert_sound();
        fs::remove_file(store.path()).unwrap();
    }
    assert_eq!(codes, [0, 125].into());
}

fn sweep_get(disk: Disk) {
    let (store, mut codes) = (disk.store(), BTreeSet::new());
    store.write("/tree/new", noise(1, SIZE / 2));
    store.write("/tree/old", noise(2, SIZE));
    for room in rooms().take(13) {
        let old = store.host_file("copy/old", "before");
        let outcome = disk.run(&store, room, store.command(&["get", "/tree", "copy"]));
        if outcome.code == 0 {
            assert!(fs::read(old).unwrap() == noise(2, SIZE));
        } else {
            outcome.exits(125).says(disk.cause());
            assert_eq!(fs::read(old).unwrap(), b"before");
        }
        for name in names_in(&store.host("copy")).iter().filter(|n| *n != "old") {
            assert_eq!(name, "new");
            assert!(fs::read(store.host("copy/new")).unwrap() == noise(1, SIZE / 2));
        }
        codes.insert(outcome.code);
        fs::remove_dir_all(store.host("copy")).unwrap();
    }
    assert_eq!(codes, [0, 125].into());
    store.assert_sound();
}

/// These keep the files as they are, and leave a new file whole or absent.
fn sweep_upkeep(disk: Disk) {
    let original = Store::new();
    original.write("/file", noise(1, SIZE));
    let exit = module(r#"(module (func (export "_start")))"#);
    original.run(&[&exit]).ok();
    original.write("/file", noise(2, SIZE));
    let store = disk.store();
    for arguments in [
        &["archive"][..],
        &["gc", "1.."],
        &["fork", "new.db", "--at", "1"],
        &["export", "2..", "new.db"],
    ] {
        let mut codes = BTreeSet::new();
        for room in rooms().step_by(2) {
            fs::copy(original.path(), store.path()).unwrap();
            let outcome = disk.run(&store, room, store.command(arguments));
            if outcome.code != 0 {
                outcome.exits(125).says(disk.cause());
            } else if arguments.contains(&"new.db") {
                store.tapebox(&["--db", "new.db", "check"]).ok();
                fs::remove_file(store.host("new.db")).unwrap();
            }
            codes.insert(outcome.code);
            store.tapebox(&["check"]).ok();
            assert_eq!(store.file_tables(), original.file_tables());
            assert_eq!(names_in(&store.host("")), ["agent.db"]);
        }
        assert_eq!(codes, [0, 125].into());
    }
}

/// The program's data fills the cache but compresses to nothing in the store.
fn sweep_cache(disk: Disk) {
    let data = "x".repeat(2 * SIZE);
    let program = module(&format!(
        r#"(module (data "{data}") (func (export "_start")))"#
    ));
    let (cache, store) = (disk.store(), Store::with_small_pages());
    let command = || {
        let mut command = store.command(&["run", &program]);
        command.env("TAPEBOX_CACHE", cache.host("cache"));
        command
    };
    for room in [250_000, 400_000, 590_000] {
        let outcome = disk.run(&cache, room, command());
        outcome.exits(0).says("not cached").says(disk.cause());
        for directory in names_in(&cache.host("cache")) {
            assert_eq!(names_in(&cache.host("cache").join(directory)), [""; 0]);
        }
    }
    Outcome::of(&mut command(), b"").exits(0).says("compiling");
    assert_eq!(Outcome::of(&mut command(), b"").exits(0).stderr, "");
    store.assert_sound();
}

/// Runs the test again in a namespace where it may mount, if the machine allows one.
fn on_a_real_disk(test: &str, sweep: fn(Disk)) {
    if std::env::var_os(IN_NAMESPACE).is_some() {
        return sweep(Disk::Mounted);
    }
    let scratch = tempfile::tempdir().unwrap();
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount"]);
        command.env(IN_NAMESPACE, "1").env("TMPDIR", scratch.path());
        command
    };
    let mut probe = unshare();
    (probe.args(["mount", "-t", "tmpfs", "tmpfs"])).arg(scratch.path());
    if !probe.output().is_ok_and(|probe| probe.status.success()) {
        return eprintln!("skipped: this machine lets no user mount a tmpfs");
    }
    let (_, test) = test.split_once("::").unwrap();
    let mut again = unshare();
    (again.arg(std::env::current_exe().unwrap())).args(["--exact", test]);
    assert!(Outcome::of(&mut again, b"").ok().contains("1 passed"));
}

macro_rules! on_both_disks {
    ($($name:ident: $sweep:ident,)*) => {$(
        mod $name {
            #[test]
            fn past_a_file_size_limit() {
                super::$sweep(super::Disk::Limited);
            }

            #[test]
            fn on_a_full_disk() {
                super::on_a_real_disk(concat!(module_path!(), "::on_a_full_disk"), super::$sweep);
            }
        }
    )*};
}

on_both_disks! {
    a_run: sweep_run,
    many_calls: sweep_calls,
    a_put: sweep_put,
    a_new_store: sweep_creation,
    a_get: sweep_get,
    upkeep_and_copies: sweep_upkeep,
    the_code_cache: sweep_cache,
}
