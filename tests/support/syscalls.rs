//! Driving the guest `syscalls`, which makes one WASI call for each argument.

use super::{Outcome, Store, guest};

impl Store {
    /// Runs the steps, with these options of `run`.
    pub fn syscalls(&self, options: &[&str], steps: &[&str]) -> Outcome {
        self.run(&[options, &[&guest("syscalls")], steps].concat())
    }

    /// Runs a script whose lines read `STEP -> RESULT`, and asserts each result.
    #[track_caller]
    pub fn expect_syscalls(&self, options: &[&str], script: &str) {
        let lines = script.trim().lines().map(str::trim);
        let pairs = lines.map(|line| line.split_once(" ->").unwrap());
        let (steps, expected): (Vec<_>, Vec<_>) =
            pairs.map(|(step, result)| (step.trim(), result)).unzip();
        let results = self.syscalls(options, &steps).ok();
        assert_eq!(results.lines().count(), steps.len(), "{results}");
        let mut wrong = String::new();
        for ((step, expected), result) in steps.iter().zip(expected).zip(results.lines()) {
            if result != expected.trim() {
                wrong += &format!("\n{step} -> {result}, not{expected}");
            }
        }
        assert!(wrong.is_empty(), "{wrong}");
    }
}
