//! Everyday tasks beside native bash and, where they are installed, bashkit and just-bash.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::{Bench, median, milliseconds, project, report};

const REPEATS: usize = 9;
const PEER_REPEATS: usize = 3;

pub const TASKS: [(&str, &str); 12] = [
    ("read a page", "head -n 25 notes/login/0/3.md | cat -n"),
    ("count files", "find notes -type f -name '*.md' | wc -l"),
    ("search", "grep -rl obsolete notes | sort"),
    (
        "rank matches",
        "grep -rho 'CONF_[A-Z]*_URL' notes | sort | uniq -c | sort -rn | head -n 5",
    ),
    (
        "intersect",
        "comm -12 <(grep -rl obsolete notes | sort) <(grep -rl CONF_MAIL notes | sort)",
    ),
    (
        "a process per file",
        "for f in notes/mail/*/*; do sed -n 2p \"$f\" | cut -d' ' -f2; done | sort -u",
    ),
    (
        "awk on a log",
        "awk '$2 == 503 { ms[$5] += $7 } END { for (r in ms) print r, ms[r] }' requests.log | sort",
    ),
    (
        "sort a log",
        "cut -d' ' -f3,5 requests.log | sort -u | wc -l",
    ),
    (
        "sed on a log",
        "sed 's/client:[0-9]*/client:?/' requests.log > masked; md5sum masked; rm masked",
    ),
    (
        "jq",
        "jq -r '.[] | select(.paid) | .region' orders.json | sort | uniq -c",
    ),
    (
        "copy a tree",
        "cp -r notes/audit spare; ls -R spare | wc -l; rm -r spare",
    ),
    (
        "read in a loop",
        "head -n 4000 requests.log | while read -r _ s _ _ r _; do [[ $s = 503 ]] && echo $r; done | sort -u",
    ),
];

/// Puts a project of this size in the directory `work` and in the store at `/work`.
pub fn prepare(bench: &Bench, size: usize) {
    project::write(&bench.0.path().join("work"), size);
    bench.once(&["put", "work", "/work"]);
}

pub fn measure(bench: &Bench) {
    prepare(bench, 1);
    let tree = &bench.0.path().join("work");
    let mut ratios: [Vec<f64>; 4] = Default::default();
    report("ms", "bash, tapebox, its first run, bashkit, just-bash");
    for (name, script) in TASKS {
        let mut bash = Command::new("bash");
        bash.args(["-c", script])
            .current_dir(tree)
            .env("LC_ALL", "C.UTF-8");
        let mut tapebox = bench.command(&["sh", "--cwd", "/work", "-c", script]);
        // In turns, so that both meet the same noise.
        let turns = (0..REPEATS).map(|_| [&mut bash, &mut tapebox].map(|it| timed(it).unwrap()));
        let turns: Vec<_> = turns.collect();
        let expected = &turns[0][0].1;
        assert!(
            turns.iter().flatten().all(|turn| turn.1 == *expected),
            "{name}"
        );
        let [native, ours] = [0, 1].map(|side| median(turns.iter().map(|turn| turn[side].0)));
        let right = |found: Option<(Duration, String)>| found.filter(|found| found.1 == *expected);
        let [bashkit, just_bash] =
            [bashkit, just_bash].map(|peer| Some(right(peer(tree, script))?.0));
        let times = [Some(ours), Some(turns[0][1].0), bashkit, just_bash];
        for (ratios, time) in ratios.iter_mut().zip(times) {
            ratios.extend(time.map(|time| time.div_duration_f64(native)));
        }
        let cells = [Some(native)].into_iter().chain(times);
        let cells = cells.map(|time| format!("{:>9}", time.map_or("-".into(), milliseconds)));
        report(name, String::from_iter(cells));
    }
    for (name, ratios) in ["tapebox", "its first run", "bashkit", "just-bash"]
        .iter()
        .zip(ratios)
    {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let worst = ratios.iter().copied().reduce(f64::max);
        let figures = worst.map_or("not installed, or never right".into(), |worst| {
            format!(
                "{mean:.2}x of bash, {worst:.2}x at worst, {} right",
                ratios.len()
            )
        });
        report(name, figures);
    }
}

/// None if it cannot be started or fails.
fn timed(command: &mut Command) -> Option<(Duration, String)> {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    output.status.success().then(|| (started.elapsed(), text))
}

/// Runs a script of `peers`, which prints a time and then perhaps more.
pub fn python_peer(name: &str, directory: &Path, arguments: &[&str]) -> Option<(Duration, String)> {
    let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches/peers");
    let mut python = Command::new("python3");
    let (_, text) = timed(
        python
            .arg(peers.join(name))
            .args(arguments)
            .current_dir(directory),
    )?;
    let (seconds, rest) = text.split_once('\n')?;
    Some((Duration::from_secs_f64(seconds.parse().ok()?), rest.into()))
}

fn bashkit(tree: &Path, script: &str) -> Option<(Duration, String)> {
    python_peer(
        "in_bashkit.py",
        tree,
        &[".", script, &PEER_REPEATS.to_string()],
    )
}

/// Its own command, less the time that it takes to do nothing.
fn just_bash(tree: &Path, script: &str) -> Option<(Duration, String)> {
    let repeated = |script| {
        let mut command = Command::new("just-bash");
        command
            .args(["--allow-write", "-c", script])
            .current_dir(tree);
        let runs: Vec<_> = (0..PEER_REPEATS)
            .map(|_| timed(&mut command))
            .collect::<Option<_>>()?;
        Some((median(runs.iter().map(|run| run.0)), runs[0].1.clone()))
    };
    let ((time, text), (idle, _)) = (repeated(script)?, repeated("true")?);
    Some((
        time.saturating_sub(idle).max(Duration::from_millis(1)),
        text,
    ))
}
