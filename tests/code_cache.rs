//! The code cache holds native code: none that is damaged or another's runs, and it stays bounded.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Outcome, RUNTIME, Store, code_cache, component, module, names_in};

/// A store with a cache of its own.
struct Scene(Store);

impl Scene {
    fn new() -> Self {
        Self(Store::new())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command(arguments);
        command.env("TAPEBOX_CACHE", self.0.host("cache"));
        command.env("TAPEBOX_CACHE_SIZE", "1M");
        command
    }

    /// Runs the program that exits with this status, and returns whether it was compiled.
    #[track_caller]
    fn compiles(&self, status: i32) -> bool {
        let outcome = Outcome::of(&mut self.command(&["run", &program(status)]), b"");
        assert!(!outcome.exits(status).stderr.contains("not"), "{outcome}");
        outcome.stderr.contains("compiling")
    }

    fn directory(&self) -> PathBuf {
        let cache = self.0.host("cache");
        cache.join(&names_in(&cache)[0])
    }

    fn entry(&self, program: &str) -> PathBuf {
        let hash = blake3::hash(&fs::read(program).unwrap());
        self.directory().join(hash.to_string())
    }
}

/// It is padded, because only a large program is announced when it is compiled.
fn program(status: i32) -> String {
    let padding = "x".repeat(220_000);
    module(&format!(
        r#"(module
             (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
             (memory (export "memory") 1)
             (func (export "_start") (call $exit (i32.const {status})))
             (@custom "padding" "{padding}"))"#
    ))
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

#[test]
fn of_processes_that_race_one_compiles() {
    let (scene, program) = (Scene::new(), program(7));
    let outcomes = std::thread::scope(|scope| {
        let racers = ["a", "b", "c", "d", "e", "f"].map(|db| {
            let mut command = scene.command(&["--db", db, "run", &program]);
            scope.spawn(move || Outcome::of(&mut command, b""))
        });
        racers.map(|racer| racer.join().unwrap())
    });
    let messages: String = outcomes.iter().map(|o| &*o.exits(7).stderr).collect();
    assert_eq!(messages.lines().count(), 1, "{messages}");
    assert_eq!(names_in(&scene.directory()).len(), 2);
}

#[test]
fn damaged_code_is_compiled_again() {
    let scene = Scene::new();
    assert!(scene.compiles(7));
    let entry = scene.entry(&program(7));
    let whole = fs::read(&entry).unwrap();
    let open = || File::options().write(true).open(&entry).unwrap();
    for length in [0, 1, 64, 4096, whole.len() - 32, whole.len() - 1, 1 << 20] {
        open().set_len(length as u64).unwrap();
        assert!(scene.compiles(7), "at a length of {length}");
    }
    for at in (0..whole.len()).step_by(1024).chain([whole.len() - 1]) {
        let (file, modified) = (open(), fs::metadata(&entry).unwrap().modified().unwrap());
        file.write_all_at(&[!whole[at]], at as u64).unwrap();
        file.set_modified(modified).unwrap();
        assert!(scene.compiles(7), "with byte {at} changed");
    }
    assert!(!scene.compiles(7));
}

#[test]
fn one_programs_code_does_not_pass_for_anothers() {
    let scene = Scene::new();
    assert!(scene.compiles(7) && scene.compiles(8));
    for extension in ["", "used"] {
        let [from, to] = [7, 8].map(|n| scene.entry(&program(n)).with_extension(extension));
        fs::rename(from, to).unwrap();
    }
    assert!(scene.compiles(8));
}

#[test]
fn a_copy_of_the_cache_is_used_and_what_a_crash_left_does_no_harm() {
    let scene = Scene::new();
    assert!(scene.compiles(7));
    let (entry, other) = (scene.entry(&program(7)), scene.entry(&program(8)));
    fs::copy(&entry, scene.0.host("copy")).unwrap();
    fs::rename(scene.0.host("copy"), &entry).unwrap();
    assert!(!scene.compiles(7));
    for extension in ["used", "lock", "new"] {
        fs::write(entry.with_extension(extension), "torn").unwrap();
        fs::write(other.with_extension(extension), "torn").unwrap();
    }
    assert!(!scene.compiles(7) && scene.compiles(8) && !scene.compiles(8));
}

#[test]
fn a_component_is_cached_too() {
    let (scene, program) = (Scene::new(), component("component"));
    let add = || {
        let mut add = scene.command(&["tool", "add", "name", &program]);
        Outcome::of(add.env_remove("TAPEBOX_CACHE_SIZE"), b"").ok();
        fs::metadata(scene.entry(&program)).unwrap().ino()
    };
    assert_eq!(add(), add());
}

#[test]
fn the_cache_is_private_and_nothing_is_loaded_that_others_could_write() {
    let scene = Scene::new();
    assert!(scene.compiles(7));
    let (directory, entry) = (scene.directory(), scene.entry(&program(7)));
    for path in [&scene.0.host("cache"), &directory, &entry] {
        assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0, "{path:?}");
    }
    set_mode(&entry, 0o666);
    assert!(scene.compiles(7));

    fs::rename(&entry, scene.0.host("elsewhere")).unwrap();
    symlink(scene.0.host("elsewhere"), &entry).unwrap();
    assert!(scene.compiles(7));

    let run = || Outcome::of(&mut scene.command(&["run", &program(7)]), b"");
    set_mode(&directory, 0o777);
    run().exits(7).says("compiling").says("others can write");

    set_mode(&directory, 0o700);
    fs::rename(&directory, scene.0.host("moved")).unwrap();
    symlink(scene.0.host("moved"), &directory).unwrap();
    run().exits(7).says("compiling").says("not cached");
}

#[test]
fn the_least_recently_used_programs_are_evicted() {
    let scene = Scene::new();
    assert!((1..=4).all(|status| scene.compiles(status)));
    let old_engine = scene.0.host("cache/code-zzz");
    let old_code = scene.0.host_file(&format!("cache/code-zzz/{:064}", 0), "");
    let unrelated = scene.0.host_file("cache/code-zzz/notes", "");
    set_mode(&old_engine, 0o700);
    let old_file = File::open(&old_code).unwrap();
    old_file.set_modified(std::time::UNIX_EPOCH).unwrap();

    assert!(!scene.compiles(1) && scene.compiles(5) && scene.compiles(6));
    let is_kept = |status: &i32| scene.entry(&program(*status)).exists();
    assert_eq!((1..=6).filter(is_kept).collect::<Vec<_>>(), [1, 4, 5, 6]);
    assert_eq!(names_in(&scene.directory()).len(), 2 * 4);
    assert!(!old_code.exists() && unrelated.exists());
}

#[test]
fn no_program_evicts_a_bundled_tool() {
    let scene = Scene::new();
    assert!(scene.compiles(1));
    let tools = scene.0.tapebox(&["tool", "list", "--all", "--json"]);
    let entry = (scene.directory()).join(tools.json_lines()[0]["hash"].as_str().unwrap());
    File::create(&entry).unwrap().set_len(2 << 20).unwrap();
    assert!((2..=6).all(|status| scene.compiles(status)));
    assert!(entry.exists());
}

#[test]
fn a_bundled_tool_that_only_seems_cached_is_compiled_in_the_open() {
    let scene = Scene::new();
    RUNTIME.load_tools().unwrap();
    assert!(scene.compiles(7));
    let shared = code_cache().join(scene.directory().file_name().unwrap());
    for name in names_in(&shared) {
        fs::write(scene.directory().join(name), "").unwrap();
    }
    set_mode(&scene.directory(), 0o777);
    let outcome = Outcome::of(&mut scene.command(&["run", "grep", "a"]), b"");
    outcome.exits(1).says("others can write");
}
