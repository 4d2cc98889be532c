//! Signals from the host stop a run, and keep it.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::sync::mpsc;

use rustix::process::Signal;
use tapebox::{Cancellation, Command};

use crate::support::{Live, Store};

/// Starts a script that has written a file by the time this returns.
fn start(store: &Store, rest: &str) -> Live {
    let script = format!("echo kept > /kept; echo ready; {rest}");
    let mut command = store.command(&["sh", "-c", &script]);
    let heed_signals = || {
        for signal in [libc::SIGINT, libc::SIGHUP] {
            // SAFETY: no handler is installed.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(())
    };
    // SAFETY: `signal` may be called between fork and exec. Tests in the background ignore some.
    let mut live = Live::start(unsafe { command.pre_exec(heed_signals) });
    live.expect("ready");
    live
}

#[track_caller]
fn assert_kept(store: &Store) {
    assert_eq!(store.log()[0]["state"], "stopped");
    assert_eq!(store.read("/kept"), b"kept\n");
    store.assert_sound();
}

#[test]
fn a_signal_stops_a_run_whatever_it_is_doing() {
    for (signal, status, rest) in [
        (Signal::INT, 130, "while :; do :; done"),
        (Signal::TERM, 143, "sleep 100"),
        (Signal::HUP, 129, "cat"),
    ] {
        let store = Store::new();
        let live = start(&store, rest);
        live.signal(signal);
        live.wait().exits(status).says("cancelled");
        assert_kept(&store);
    }
}

#[test]
fn a_request_that_arrives_twice_loses_nothing() {
    let store = Store::new();
    let live = start(&store, "sleep 100");
    // Two of one kind could be merged on their way.
    live.signal(Signal::INT);
    live.signal(Signal::TERM);
    assert!(live.wait().stderr.contains("cancelled"));
    assert_kept(&store);
}

/// Cancels once the store shows that the run has ended, and reports what `cancel` said.
struct LateCanceller(Store, Cancellation, mpsc::Sender<bool>);

impl Write for LateCanceller {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        while self.0.log()[0]["state"] != "exited" {}
        self.2.send(self.1.cancel()).unwrap();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_run_is_in_progress_after_its_last_process() {
    let (store, cancellation) = (Store::new(), Cancellation::default());
    let (sandbox, (sender, was_in_progress)) = (store.sandbox(), mpsc::channel());
    let command = Command::script("echo done").cancellation(&cancellation);
    let sink = LateCanceller(store, cancellation.clone(), sender);
    assert_eq!(sandbox.run(command.stdout(sink)).unwrap().exit_code, 0);
    assert!(was_in_progress.recv().unwrap());
    assert!(!cancellation.cancel());
}
