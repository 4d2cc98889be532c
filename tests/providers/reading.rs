//! Files are computed when they are asked for, and a provider's answers are not trusted.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use tapebox::{Command, Limits, ProviderLimits, Refusal};

use super::Bench;
use super::app::App;
use crate::support::noise;

fn hang() -> ! {
    loop {
        thread::park();
    }
}

#[test]
fn the_usual_tools_see_a_tree_with_true_sizes() {
    let (bench, large) = (Bench::new(), noise(1, 200_000));
    bench.app.set("/row/a b+é%20", "one\r\ntwo");
    bench.app.set("/large", large.clone());
    let script = "find . -type f -printf '%p %s\\n'; wc -c < status; wc -c large; tail -c 3 row/a*
                  echo; grep -r note .; [ -s status ] && [ ! -e nothing ] && cp large /copy
                  tar cf - large | tar xOf - | cmp - /copy";
    let expected = "./large 200000\n./row/a b+é%20 8\n./row/deep/note 7\n./status 5\n\
                    5\n200000 large\ntwo\n./row/deep/note:a note\n";
    assert_eq!(bench.sh(script).ok(), expected);
    assert!(bench.store.read("/copy") == large);
    bench.sh("cat status/x").exits(1).says("Not a directory");
}

#[test]
fn each_open_is_fresh_and_stays_as_it_was() {
    let reads = AtomicUsize::new(0);
    let bench = Bench::with(App::with_hook(move |app, verb, path| {
        if (verb, path) == ("read", "/status") {
            let count = reads.fetch_add(1, Ordering::SeqCst) + 1;
            app.set(path, format!("{count}\n").repeat(count + 1));
            app.delete("/row/deep");
        }
        Ok(())
    }));
    let script = "cat row/deep/note; exec 3< status; read a <&3; read b < status; read c <&3
                  echo $a $b $c; [ -d row/deep ] || echo gone";
    assert_eq!(bench.sh(script).ok(), "a note\n1 2 1\ngone\n");
}

#[test]
fn a_directory_on_the_way_is_asked_about_once() {
    let bench = Bench::new();
    bench
        .sh("read a < row/deep/note; read a < row/deep/note; echo > row/deep/note")
        .ok();
    let expected = [
        "stat /row",
        "stat /row/deep",
        "stat /row/deep/note",
        "read /row/deep/note",
        "stat /row/deep/note",
        "read /row/deep/note",
        "stat /row/deep/note",
        "write /row/deep/note",
    ];
    assert_eq!(bench.app.requests(), expected);
}

#[test]
fn impossible_names_are_left_out() {
    let bench = Bench::new();
    for name in ["/row/", "/row/.", "/row/..", "/row/a\0b", "/row/-n\n"] {
        bench.app.set(name, "");
    }
    assert_eq!(bench.sh("ls -A row").ok(), "-n\n\ndeep\n");
}

#[test]
fn a_failing_provider_fails_the_call_and_the_run_goes_on() {
    let mut app = App::with_hook(|_, verb, path| match (verb, path) {
        ("read", "/panic") => panic!("as the test wants"),
        ("read", "/hang") => hang(),
        ("read", "/private") => Err(Refusal::Denied("for auditors\x1b[2J".into())),
        ("read", "/wordy") => Err(Refusal::Failed("é".repeat(1 << 20))),
        _ => Ok(()),
    });
    app.limits = (ProviderLimits::default().max_size(1024)).timeout(Duration::from_secs(1));
    let bench = Bench::with(app);
    let cases = [
        ("panic", "/app/panic: the provider panicked"),
        ("hang", "did not answer within 1s"),
        ("private", "/app/private: for auditors\u{fffd}[2J"),
        ("wordy", "éé...\n"),
        ("huge", "limit of 1 KiB"),
    ];
    for (name, words) in cases {
        bench.app.set(&format!("/{name}"), vec![b'x'; 1025]);
        let outcome = bench.sh(&format!("wc -c < {name}; echo $?; cat status"));
        assert_eq!(outcome.says(words).ok(), "1\nopen\n");
    }
    bench.sh("wc -c huge").exits(1).says("limit of 1 KiB");
    bench.sh("stat -c %s panic").exits(1).says("panicked");
    assert_eq!(
        bench.sh("stat -c %A private; : > huge").ok(),
        "--w-------\n"
    );
}

#[test]
fn the_run_does_not_wait_past_its_own_time() {
    let bench = Bench::with(App::with_hook(|_, verb, _| match verb {
        "write" => hang(),
        _ => Ok(()),
    }));
    let limits = Limits::default().timeout(Duration::from_secs(2));
    (bench.run(Command::script("echo x > status; echo on").limits(limits))).exits(124);
    let outcomes = bench
        .store
        .column::<Option<String>>("SELECT outcome FROM tape_effects");
    assert_eq!(outcomes, [None]);
    bench.assert_sound();
}

#[test]
fn open_files_count_as_the_runs_memory() {
    let bench = Bench::new();
    bench.app.set("/large", vec![0; 8 << 20]);
    let script = "for i in {1..100}; do exec {fd}< large; done";
    let limits = Limits::default().memory(32 << 20);
    bench.run(Command::script(script).limits(limits)).exits(137);
}
