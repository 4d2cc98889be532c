//! The bundled core utilities, held against the GNU tools of this machine.

mod cases;
mod fileutils;
mod sandbox;
mod tree;
mod unlike_gnu;

use std::fmt::Write;
use std::sync::Mutex;
use std::{fs, thread};

use crate::support::Outcome;
use cases::Case;
use sandbox::Sandbox;

/// `COREUTILS_CASES=TEXT` runs only the cases whose "file: name" holds TEXT.
#[test]
fn commands_agree_with_gnu() {
    let filter = std::env::var("COREUTILS_CASES").unwrap_or_default();
    let mut cases = cases::load();
    cases.retain(|case| case.name.contains(&filter));
    assert!(!cases.is_empty(), "no case matches {filter:?}");

    let queue = Mutex::new(cases.iter());
    let next = || queue.lock().unwrap().next();
    let report: String = thread::scope(|scope| {
        let work = || {
            std::iter::from_fn(next)
                .map(differences)
                .collect::<String>()
        };
        let threads = thread::available_parallelism().unwrap().get();
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap())
            .collect()
    });
    assert!(report.is_empty(), "\n{report}");
}

/// Runs the case on both sides, and describes each way in which they differ.
fn differences(case: &Case) -> String {
    let sandbox = Sandbox::new(&case.setup);
    // Read first, so that both sides get the same bytes whatever the commands do to the file.
    let read = |name| fs::read(sandbox.work.join(name)).unwrap();
    let inputs = case
        .commands
        .iter()
        .map(|command| command.input.as_ref().map(read));
    let inputs: Vec<_> = inputs.map(Option::unwrap_or_default).collect();

    let mut report = String::new();
    for (command, input) in case.commands.iter().zip(inputs) {
        let gnu = sandbox.run_gnu(&command.words, &input);
        let ours = sandbox.run(&command.words, &input);
        if gnu.code != ours.code
            || gnu.stdout != ours.stdout
            || gnu.stderr.is_empty() != ours.stderr.is_empty()
        {
            let common = gnu
                .stdout
                .iter()
                .zip(&ours.stdout)
                .take_while(|(a, b)| a == b)
                .count();
            let start = common.saturating_sub(80);
            let (gnu, ours) = (describe(&gnu, start), describe(&ours, start));
            writeln!(
                report,
                "  {}\n    GNU:     {gnu}\n    tapebox: {ours}",
                command.line
            )
            .unwrap();
        }
    }

    for difference in tree::differences(&sandbox) {
        writeln!(report, "  {difference}").unwrap();
    }
    let replay = sandbox.store.tapebox(&["replay", "--all"]);
    if replay.code != 0 {
        writeln!(report, "  replay: {}", describe(&replay, 0)).unwrap();
    }
    if report.is_empty() {
        report
    } else {
        format!("{}\n{report}", case.name)
    }
}

/// Shows standard output from byte `start` on.
fn describe(output: &Outcome, start: usize) -> String {
    let excerpt = |bytes: &[u8]| bytes[..bytes.len().min(240)].escape_ascii().to_string();
    let (stdout, stderr) = (
        excerpt(&output.stdout[start..]),
        excerpt(output.stderr.as_bytes()),
    );
    format!(
        "status {}, stdout[{start}..] \"{stdout}\", stderr \"{stderr}\"",
        output.code
    )
}
