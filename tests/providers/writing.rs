//! A write reaches the application whole and once, and its refusal reaches the agent.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tapebox::{Command, Limits, Mount, ProviderLimits, Refusal, Sandbox, Selection};

use super::Bench;
use super::app::{App, REFUSAL};
use crate::support::{module, noise};

/// Each puts `$W` and a newline in `status`. The file `/w` has that too.
const WAYS: &[&str] = &[
    "echo $W > status",
    "printf '%s\\n' $W >| status",
    "cat /w > status",
    "cat > status <<< $W",
    "{ printf %s $W; echo; } > status",
    "{ head -c 1 /w; tail -c +2 /w; } > status",
    "(echo $W) > status",
    "(echo $W > status)",
    "(echo $W > status 2>&1)",
    "echo $W &> status",
    "cat /w > status 2>&1",
    "for i in $W; do echo $i; done > status",
    "f() { echo $W; return 0; } > status; f",
    "x=$(echo $W > status)",
    "echo $W | cat > status",
    "echo $W > status & wait $!",
    "cat /w > status & wait $!",
    "sh -c 'echo $W' > status",
    "tee status < /w > /dev/null",
    "cp /w status",
    "chmod 700 /w; cp -p /w status",
    "cp /w /copy && mv /copy status",
    "sed -i s/open/$W/ status",
    "sort -o status /w",
    "dd if=/w of=status status=none",
    "awk '{ print > \"status\" }' /w",
    "exec 3> status; printf %s $W >&3; echo >&3; exec 3>&-",
];

#[test]
fn each_way_of_writing_sends_the_whole_once() {
    let bench = Bench::new();
    bench.sh("echo done > /w").ok();
    for way in WAYS {
        bench.app.set("/status", "open\n");
        let outcome = bench.run(Command::script(format!("{way}; echo $?")).env("W", "done"));
        assert_eq!((&*outcome.text(), &*outcome.stderr), ("0\n", ""), "{way}");
        assert_eq!(bench.app.take_changes(), ["write /status done\n"], "{way}");
    }
    bench.assert_sound();
}

#[test]
fn each_way_of_writing_fails_with_the_refusal() {
    let bench = Bench::new();
    bench.sh("echo bad > /w").ok();
    for way in WAYS {
        // As the last command, a program takes the shell's place.
        for script in [
            way.to_string(),
            format!("{way}; [ $? = 0 ] && exit; exit 1"),
        ] {
            let outcome = bench.run(Command::script(&script).env("W", "bad"));
            assert_ne!(outcome.code, 0, "{script}");
            let line = format!("/app/status: {REFUSAL}\n");
            assert_eq!(
                outcome.stderr.matches(&line).count(),
                1,
                "{script}: {outcome}"
            );
            assert_eq!(
                bench.app.take_changes(),
                ["write /status bad\n"],
                "{script}"
            );
        }
    }
    bench.assert_sound();
}

#[test]
fn a_refusal_obeys_redirections_and_set_e() {
    let bench = Bench::new();
    let quiet = bench.sh("echo bad > status 2> /dev/null || cp /app/status /s
                          x=$(echo bad 2>&1 > status); echo \"$? $x\"
                          echo bad > status 2> /log; cat /log
                          echo bad | tee status 2>&1 > /dev/null | grep -c allowed
                          echo good > status");
    let line = format!("/app/status: {REFUSAL}\n");
    assert_eq!(quiet.ok(), format!("1 {line}{line}1\n"));
    assert_eq!(quiet.stderr, "");
    let strict = bench.sh("set -e; echo bad > status; echo on");
    assert_eq!(strict.exits(1).text(), "");
    for script in ["exec 3> status; echo bad >&3", "exec > status; echo bad"] {
        bench.sh(script).exits(1).says(REFUSAL);
    }
}

#[test]
fn a_refusal_names_the_file_as_the_guest_does() {
    let bench = Bench::new();
    bench.sh("mkdir /jail").ok();
    let command = Command::script("echo bad > /app/status").root("/jail");
    let command = command.mount("/app", Mount::provider(bench.app.clone()));
    let output = bench.sandbox.run(command).unwrap();
    assert_eq!(
        output.stderr,
        format!("/app/status: {REFUSAL}\n").as_bytes()
    );
    let path: String = bench.store.value("SELECT path FROM tape_effects");
    assert_eq!(path, "/jail/app/status");
}

#[test]
fn appending_creating_and_removing() {
    let bench = Bench::new();
    let script = "echo more >> status; : >> status; { echo 1 >> status; echo 2; } >> status
                  : > status; touch row/empty; mkdir -p row/a/b; echo é > row/a/é
                  cp -r row/deep row/copy; mv row/a/é row/deep/note; rm -r row/a";
    bench.sh(&format!("set -e; {script}")).ok();
    let expected = [
        "write /status open\nmore\n",
        "write /status open\nmore\n1\n2\n",
        "write /status ",
        "create /row/empty ",
        "create /row/a",
        "create /row/a/b",
        "create /row/a/é é\n",
        "create /row/copy",
        "create /row/copy/note a note\n",
        "write /row/deep/note é\n",
        "remove /row/a/é",
        "remove /row/a/b",
        "remove /row/a",
    ];
    assert_eq!(bench.app.take_changes(), expected);

    bench.app.set("/bad", "");
    for script in [
        "echo bad >> status",
        "mkdir row/bad",
        "rm bad",
        "touch row/bad",
    ] {
        bench.sh(script).exits(1).says(REFUSAL);
    }
    bench
        .sh("echo > status; chmod +x status")
        .exits(1)
        .says("no modes");
    bench.sh("ln -s status link").exits(1);
    bench.sh("rmdir row").exits(1).says("not empty");
}

#[test]
fn a_refused_move_keeps_its_source() {
    let bench = Bench::new();
    bench
        .sh("mkdir /d; echo bad > /d/f; mv /d/f status")
        .exits(1);
    bench.sh("mv /d row").exits(1).says(REFUSAL);
    assert_eq!(bench.sh("cat /d/f status").ok(), "bad\nopen\n");
    bench
        .sh("echo good > /d/f; mv /d row/e && ! [ -e /d ]")
        .ok();
    assert_eq!(bench.app.get("/row/e/f"), b"good\n");
}

#[test]
fn a_program_that_ignores_close_or_never_closes_fails() {
    let bench = Bench::new();
    for (ending, word) in [("", "bad"), ("", "yes"), ("close", "bad"), ("close", "yes")] {
        let close = match ending {
            "close" => "(drop (call $close (i32.load (i32.const 64))))",
            _ => "",
        };
        let path = module(&format!(
            r#"(module
              (import "wasi_snapshot_preview1" "path_open"
                (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
              (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
              (import "wasi_snapshot_preview1" "fd_close" (func $close (param i32) (result i32)))
              (memory (export "memory") 1)
              (data (i32.const 0) "app/status{word}")
              (data (i32.const 32) "\0a\00\00\00\03\00\00\00")
              (func (export "_start")
                (drop (call $open (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 10) (i32.const 8)
                                  (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 64)))
                (drop (call $write (i32.load (i32.const 64)) (i32.const 32) (i32.const 1) (i32.const 68)))
                {close}))"#
        ));
        let outcome = bench.run(Command::wasm("careless", std::fs::read(path).unwrap()));
        match word {
            "bad" => drop(outcome.exits(1).says(REFUSAL)),
            _ => drop(outcome.ok()),
        }
        assert_eq!(bench.app.take_changes(), [format!("write /status {word}")]);
    }
}

#[test]
fn half_a_file_is_never_sent() {
    let mut app = App::new();
    app.limits = ProviderLimits::default().max_size(1 << 20);
    let bench = Bench::with(app);
    let killed = [
        "sh -c 'echo half; kill -9 $$' > status",
        "sh -c 'exec 3> status; echo half >&3; kill $$'",
        "sh -c 'trap : EXIT; { echo half; kill $$; sleep 9; } > status'",
        "timeout 0.05 sleep 9 > status",
        "set -o pipefail; seq 100000 | tee status | true",
        "exec 3> status; echo half >&3; sleep 99 &> /dev/null &",
        "head -c 2M /dev/zero > status",
        "truncate -s 1T status",
    ];
    for script in killed {
        assert_ne!(bench.sh(script).code, 0, "{script}");
        assert_eq!(bench.app.take_changes(), [""; 0], "{script}");
    }
    let limits = [
        Limits::default().timeout(Duration::from_millis(300)),
        Limits::default().max_calls(200),
    ];
    for limits in limits {
        let script = "{ echo half; while :; do [ -e /x ]; done; } > status";
        assert!(bench.run(Command::script(script).limits(limits)).code > 100);
        assert_eq!(bench.app.take_changes(), [""; 0]);
    }
    bench.sh("{ yes | head -n 1; } > status 2>&1").ok();
    assert_eq!(bench.app.take_changes(), ["write /status y\n"]);
    bench.assert_sound();
}

#[test]
fn a_large_file_arrives_exactly_unless_the_store_has_no_room_to_record_it() {
    let (bench, bytes) = (Bench::new(), noise(1, 3_000_000));
    let copy = || Command::script("cat > status").stdin(std::io::Cursor::new(bytes.clone()));
    bench.run(copy()).ok();
    assert!(bench.app.get("/status") == bytes);
    bench.app.take_changes();
    let limits = Limits::default().max_store(1 << 20);
    (bench.run(Command::script("head -c 2M /dev/zero > status").limits(limits))).exits(137);
    assert_eq!(bench.app.take_changes(), [""; 0]);
}

#[test]
fn a_file_that_is_being_written_is_dropped_only_if_its_removal_is_accepted() {
    let bench = Bench::with(App::with_hook(|_, verb, path| match (verb, path) {
        ("remove", "/status") => Err(Refusal::Denied(REFUSAL.into())),
        _ => Ok(()),
    }));
    let script = |file| format!("exec 3> {file}; echo new >&3; rm {file}; echo $?; exec 3>&-");
    assert_eq!(bench.sh(&script("status")).says(REFUSAL).ok(), "1\n");
    assert_eq!(bench.sh(&script("row/deep/note")).ok(), "0\n");
    assert_eq!(
        bench.app.take_changes(),
        [
            "remove /status",
            "write /status new\n",
            "remove /row/deep/note"
        ]
    );
}

#[test]
fn dry_runs_and_read_only_mounts_send_nothing() {
    let bench = Bench::new();
    let script =
        "cat status; echo x > status; touch new; mkdir dir; rm status; cp status /s; mv /s .";
    let outcome = bench.run(Command::script(script).dry_run());
    assert_eq!(outcome.exits(1).text(), "open\n");
    assert_eq!(
        outcome.stderr.matches("Read-only file system").count(),
        5,
        "{outcome}"
    );
    let mount = Mount::provider(bench.app.clone()).read_only();
    let command = Command::script(script).mount("/app", mount).cwd("/app");
    assert_eq!(bench.sandbox.run(command).unwrap().exit_code, 1);
    assert_eq!(bench.app.take_changes(), [""; 0]);
}

#[test]
fn undo_names_the_effects_that_stand() {
    let bench = Bench::with(App::with_hook(|_, verb, path| match (verb, path) {
        ("create", "/shaky") => Err(Refusal::Failed("the disk fell out".into())),
        _ => Ok(()),
    }));
    let script = "echo 1 > /file; echo done > status; echo bad > status; echo > shaky; rm status";
    bench
        .sh(script)
        .exits(0)
        .says("may or may not have been made: the disk fell out");
    let undone = bench
        .sandbox
        .undo(&Selection::default().ids(1..=1))
        .unwrap();
    let keys = bench.app.keys.lock().unwrap().clone();
    let expected = [
        format!("run 1: write /app/status (key {})", keys[0]),
        format!(
            "run 1: create /app/shaky (key {}), which may or may not have happened",
            keys[2]
        ),
        format!("run 1: remove /app/status (key {})", keys[3]),
    ];
    assert_eq!(
        Vec::from_iter(undone.effects.iter().map(ToString::to_string)),
        expected
    );
    bench.sh("cat /file").exits(1);
    assert_eq!(bench.app.take_changes().len(), 4);
    bench.assert_sound();
}

#[test]
fn keys_differ_across_stores_and_forks() {
    let bench = Bench::new();
    bench.sh("true").ok();
    let runtime = tapebox::Runtime::with_cache(crate::support::code_cache()).unwrap();
    let fork = bench.sandbox.fork(bench.store.host("fork.db")).unwrap();
    for sandbox in [
        &bench.sandbox,
        &fork,
        &Sandbox::in_memory(&runtime).unwrap(),
    ] {
        let command = Command::script("echo 1 > /app/status; echo 1 > /app/status");
        let output = sandbox.run(command.mount("/app", Mount::provider(Arc::clone(&bench.app))));
        assert_eq!(output.unwrap().exit_code, 0);
        assert_eq!(sandbox.check().unwrap().problems, [""; 0]);
    }
    assert_eq!(
        BTreeSet::from_iter(bench.app.keys.lock().unwrap().iter()).len(),
        6
    );
}

#[test]
fn the_commits_leave_no_trace_in_a_run_that_ends() {
    let bench = Bench::new();
    bench.sh("echo old > /held; echo same > /same").ok();
    let script = "exec 3< /held; rm /held; exec 4<> /gone; rm /gone; echo kept >&4
                  mkdir /a; echo f > /a/f; echo 1 > status; mv /a /b; echo 2 > status
                  cat <&3; cat /dev/fd/4";
    assert_eq!(bench.sh(script).text(), "old\nkept\n");
    let changed = bench.store.tapebox(&["diff", "2", "--name-status"]).ok();
    assert_eq!(changed, "A\t/b/f\nD\t/held\n");
    assert_eq!(
        bench
            .store
            .value::<u64>("SELECT count(*) FROM tool_calls WHERE name = 'run'"),
        2
    );
    bench.store.tapebox(&["undo", "2"]).ok();
    assert_eq!(bench.store.read("/held"), b"old\n");
    bench.store.assert_sound();
}
