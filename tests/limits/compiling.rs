//! The size of a program, and the time and memory to compile it.

use std::fs;
use std::sync::LazyLock;

use tapebox::{Cancellation, Command, Error, Event, Runtime, Sandbox};

use super::program;
use crate::support::{Outcome, Store};

/// Small, but each of its loops carries each of its variables, which takes minutes and gigabytes.
static HARD: LazyLock<String> = LazyLock::new(|| {
    const COUNT: usize = 4000;
    let step = |i| format!("local.get {i} i32.const 1 i32.add local.set {i} ");
    let body = [
        "(local i32) ".repeat(COUNT),
        "loop ".repeat(COUNT),
        (0..COUNT).map(step).collect(),
        "local.get 0 br_if 0 end ".repeat(COUNT),
    ];
    program("", &body.concat())
});

#[test]
fn a_program_past_the_size_limit_is_not_run_even_if_it_is_compiled() {
    let store = Store::new();
    let wasm = program("", "");
    let size = fs::metadata(&wasm).unwrap().len();
    let [enough, less] = [size, size - 1].map(|size| format!("--max-wasm={size}"));
    store.run(&[&enough, &wasm]).ok();
    store.tapebox(&["tool", "add", "added", &wasm]).ok();
    store.tapebox(&["put", &wasm, "/file.wasm"]).ok();
    store.assert_unchanged_by(|| {
        for arguments in [
            ["run", &less, &wasm],
            ["run", &less, "added"],
            ["replay", &less, "1"],
        ] {
            store.tapebox(&arguments).exits(126).says("--max-wasm");
        }
    });
    let script = "/file.wasm; echo $?; added; echo $?; /bin/echo bundled";
    let outcome = store.sh(&[&less, "--max-calls=1000"], script);
    assert_eq!(outcome.says("--max-wasm").ok(), "126\n126\nbundled\n");
    store.assert_sound();
}

#[test]
fn a_compile_that_takes_too_long_is_stopped() {
    let store = Store::new();
    store.assert_unchanged_by(|| {
        let outcome = store.run(&["--compile-timeout", "0.1", &HARD]);
        outcome.exits(126).says("--compile-timeout");
    });
    store.tapebox(&["put", &HARD, "/hard.wasm"]).ok();
    let outcome = store.sh(&["--compile-timeout", "0.1"], "/hard.wasm; echo $?");
    assert_eq!(outcome.says("--compile-timeout").ok(), "126\n");
    store.assert_sound();
}

#[test]
#[cfg(target_os = "linux")]
fn a_compile_that_takes_too_much_memory_is_stopped() {
    let outcome = Store::new().run(&["--compile-memory", "32M", &HARD]);
    outcome.exits(126).says("--compile-memory");
}

#[test]
fn the_runs_time_limit_holds_while_a_script_waits_for_the_compiler() {
    let store = Store::new();
    store.tapebox(&["put", &HARD, "/hard.wasm"]).ok();
    let options = ["--timeout", "0.5", "--compile-timeout", "0"];
    let outcome = store.sh(&options, "/hard.wasm; echo late");
    assert_eq!(outcome.exits(124).says("--timeout").text(), "");
    store.assert_sound();
}

#[test]
fn a_replay_bounds_the_compiling_of_what_the_tape_holds() {
    let store = Store::new();
    store.run(&[&program("", "")]).ok();
    let wasm = fs::read(&*HARD).unwrap();
    let hash = blake3::hash(&wasm);
    let forge = "UPDATE tape_payloads SET hash = ?1, size = length(?2), data = ?2";
    store
        .connect()
        .execute(forge, (hash.as_bytes(), &wasm))
        .unwrap();
    store.execute("UPDATE tape_runs SET program = (SELECT hash FROM tape_payloads)");
    let outcome = store.tapebox(&["replay", "--compile-timeout", "0.1", "1"]);
    outcome.exits(126).says("--compile-timeout");
}

#[test]
fn cancelling_ends_a_compile() {
    let store = Store::new();
    store.tapebox(&["put", &HARD, "/hard.wasm"]).ok();
    store.sh(&[], "echo kept > /kept").ok();
    let run = |command: Command| {
        let cancellation = Cancellation::default();
        let command = command.cancellation(&cancellation);
        let runtime = Runtime::with_cache(crate::support::code_cache()).unwrap();
        let sandbox = Sandbox::new(&runtime, store.path()).on_event(move |event| {
            if matches!(event, Event::Compiling { name, .. } if name.contains("hard")) {
                cancellation.cancel();
            }
        });
        sandbox.run(command)
    };
    assert_eq!(
        run(Command::script("/hard.wasm; exit 3"))
            .unwrap()
            .exit_code,
        130
    );
    let first = run(Command::wasm("hard", fs::read(&*HARD).unwrap()));
    assert!(matches!(first, Err(Error::NotRunnable { .. })), "{first:?}");
    store.assert_sound();
}

#[test]
#[cfg(target_os = "linux")]
fn the_compiler_ends_with_tapebox() {
    use std::process::Stdio;

    let store = Store::new();
    let mut command = store.command(&["run", "--compile-timeout", "60", &HARD]);
    command.env("TAPEBOX_CACHE", store.host("cache"));
    let mut parent = command.stderr(Stdio::piped()).spawn().unwrap();
    let pause = || std::thread::sleep(std::time::Duration::from_millis(5));
    let compiler = loop {
        let threads = fs::read_dir(format!("/proc/{}/task", parent.id())).unwrap();
        let children = |thread: fs::DirEntry| fs::read_to_string(thread.path().join("children"));
        let found: String = threads.flatten().flat_map(children).collect();
        match found.trim().parse::<u32>() {
            Ok(child) => break child,
            Err(_) => pause(),
        }
    };
    parent.kill().unwrap();
    Outcome::wait_for(parent).exits(-9);
    let is_running = || {
        let state = fs::read_to_string(format!("/proc/{compiler}/stat"));
        state.is_ok_and(|state| !state.contains(") Z "))
    };
    assert!((0..2000).any(|_| {
        pause();
        !is_running()
    }));
}

#[test]
fn threads_compile_and_run_side_by_side() {
    let cache = Store::new();
    let runtime = Runtime::with_cache(cache.host("cache")).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let runtime = &runtime;
            scope.spawn(move || {
                let store = Store::new();
                for number in thread * 10..thread * 10 + 5 {
                    let exit =
                        r#"(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))"#;
                    let wasm =
                        fs::read(program(exit, &format!("(call $exit (i32.const {number}))")));
                    let output = Sandbox::new(runtime, store.path())
                        .run(Command::wasm("exit", wasm.unwrap()));
                    assert_eq!(output.unwrap().exit_code, number);
                }
            });
        }
    });
}
