//! Runs each script of `cases/scripts` in real bash and in tapebox, compares their output and
//! status, and replays it.
//!
//! A case is a line `### name` and a script, which starts in an empty directory with no input.
//! Where tapebox differs on purpose, a line `--- expect` and the literal output follow. Set `CASES`
//! to run only the files whose names start with it.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, process, thread};

use tapebox::{Command, Limits, Replay, Runtime, Sandbox, Transfer, Verdict};
use tempfile::TempDir;

use crate::support::{Outcome, code_cache};

#[test]
fn scripts_give_what_bash_gives_and_replay() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases/scripts");
    let prefix = env::var("CASES").unwrap_or_default();
    let files = fs::read_dir(directory).unwrap().map(Result::unwrap);
    let files = files.filter(|file| file.file_name().to_string_lossy().starts_with(&prefix));
    let files: Mutex<Vec<PathBuf>> = Mutex::new(files.map(|file| file.path()).collect());
    let next_file = || files.lock().unwrap().pop();
    let runtime = Runtime::with_cache(code_cache()).unwrap();
    let results = Mutex::new(Vec::new());
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(2, usize::from) {
            scope.spawn(|| {
                while let Some(file) = next_file() {
                    let checked = check_file(&runtime, &file);
                    results.lock().unwrap().extend(checked);
                }
            });
        }
    });
    let results = results.into_inner().unwrap();
    let failures: Vec<_> = results
        .iter()
        .filter_map(|result| result.clone().err())
        .collect();
    println!(
        "{} of {} scripts match",
        results.len() - failures.len(),
        results.len()
    );
    assert!(
        !results.is_empty() && failures.is_empty(),
        "\n{}",
        failures.join("\n")
    );
}

/// One store serves a whole file, so that the tools' wasm is written once.
fn check_file(runtime: &Runtime, file: &Path) -> Vec<Result<(), String>> {
    let scratch = TempDir::new().unwrap();
    fs::create_dir_all(scratch.path().join("empty/work")).unwrap();
    let sandbox = Sandbox::new(runtime, scratch.path().join("agent.db"));
    let text = format!("\n{}", fs::read_to_string(file).unwrap());
    let check = |case: &str| {
        let (name, body) = case.split_once('\n').unwrap();
        sandbox
            .put(&Transfer::new(scratch.path().join("empty"), "/").delete())
            .unwrap();
        let body = format!("{}\n", body.trim_end_matches('\n'));
        check_case(&sandbox, &body).map_err(|fault| {
            format!(
                "### {}: {name}\n{fault}",
                file.file_name().unwrap().display()
            )
        })
    };
    text.split("\n### ").skip(1).map(check).collect()
}

fn check_case(sandbox: &Sandbox, body: &str) -> Result<(), String> {
    let (script, expected) = body
        .split_once("\n--- expect\n")
        .map_or((body, None), |(a, b)| (a, Some(b)));
    let limits = Limits::default().timeout(Duration::from_secs(120));
    let got = sandbox
        .run(Command::script(script).cwd("/work").limits(limits))
        .map_err(|error| error.to_string())?;
    let (status, stdout) = expected.map_or_else(
        || in_real_bash(script),
        |text| (got.exit_code.into(), text.into()),
    );
    if (status, &stdout) != (got.exit_code.into(), &got.stdout) {
        let lines = |bytes: &[u8]| {
            bytes
                .split(|&byte| byte == b'\n')
                .map(|line| line.escape_ascii().to_string())
                .collect::<Vec<_>>()
        };
        let (wanted, seen) = (lines(&stdout), lines(&got.stdout));
        let same = wanted.iter().zip(&seen).take_while(|(a, b)| a == b).count();
        return Err(format!(
            "status {} for {status}; output line {}:\n  wanted {:?}\n  got    {:?}\n  stderr {:.400}",
            got.exit_code,
            same + 1,
            wanted.get(same),
            seen.get(same),
            String::from_utf8_lossy(&got.stderr),
        ));
    }
    match sandbox.replay(Replay::new(got.run)) {
        Ok(Verdict::Identical { .. }) => Ok(()),
        other => Err(format!("its replay gave {other:?}")),
    }
}

fn in_real_bash(script: &str) -> (i32, Vec<u8>) {
    let home = TempDir::new().unwrap();
    let work = home.path().join("work");
    fs::create_dir(&work).unwrap();
    let mut bash = process::Command::new("bash");
    bash.args(["-c", script])
        .current_dir(work)
        .env_clear()
        .envs([
            ("PATH", "/usr/bin:/bin"),
            ("LC_ALL", "C.UTF-8"),
            ("TZ", "UTC"),
        ])
        .env("HOME", home.path())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    // Scripts can see descriptors that leak from whatever started the tests.
    let close_others = || {
        // SAFETY: it only marks descriptors, in a child that is about to exec.
        unsafe { libc::close_range(3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC as i32) };
        Ok(())
    };
    // SAFETY: the closure makes one system call, and allocates nothing.
    let bash = unsafe { bash.pre_exec(close_others) }.spawn();
    let Outcome { code, stdout, .. } = Outcome::wait_for(bash.unwrap());
    (if code < 0 { 128 - code } else { code }, stdout)
}
