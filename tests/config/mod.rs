//! `--config`, and the rest of the command line's own grammar.

mod errors;
mod help;
mod mounts;

use serde_json::json;

use crate::support::{Outcome, Store};

/// Runs a script with this as `agent.toml`, and these further options.
fn with(store: &Store, config: impl AsRef<[u8]>, options: &[&str], script: &str) -> Outcome {
    store.host_file("agent.toml", config);
    store.tapebox(&[&["sh", "--config", "agent.toml"], options, &["-c", script]].concat())
}

fn run_row(store: &Store, run: u64) -> serde_json::Value {
    store.rows(run).pop().unwrap().parameters
}

#[test]
fn a_file_gives_the_run_that_its_flags_would() {
    let store = Store::new();
    store.write("/jail/work/file", "");
    let config = r#"
        root = "/jail"
        cwd = "/work"
        session = "review"
        dry-run = true
        no_fs = false
        read_only = "/work/file"
        hide = ["/a", "/b"]
        timeout = 2.5e1
        compile-timeout = "2m"
        memory = "256M"
        max_store = 100_000_000
        max-calls = "5k"
        fuel = 1e12
    "#;
    assert_eq!(with(&store, config, &[], "pwd").ok(), "/work\n");
    let flags = "sh --root /jail --cwd /work --session review --dry-run --read-only /work/file \
        --hide /a --hide /b --timeout 25 --compile-timeout 120 --memory 268435456 \
        --max-store 100000000 --max-calls 5000 --fuel 1000000000000 -c pwd";
    store.tapebox(&Vec::from_iter(flags.split(' '))).ok();
    let mut from_file = run_row(&store, 2);
    assert_eq!(from_file["max_calls"], 5000);
    from_file["run"] = json!(3);
    assert_eq!(from_file, run_row(&store, 3));
}

#[test]
fn flags_replace_single_values_and_add_to_lists() {
    let store = Store::new();
    let config = "cwd = '/tmp'\ntimeout = 50\nmemory = '200M'\nenv = ['A=file', 'B=file']";
    let flags = ["--cwd", "/bin", "--timeout", "60", "--env", "B=flag"];
    let output = with(&store, config, &flags, "echo $PWD $A $B");
    assert_eq!(output.ok(), "/bin file flag\n");
    let row = run_row(&store, 1);
    assert_eq!(row["timeout_ms"], 60_000);
    assert_eq!(row["memory"], 200 << 20);
}

#[test]
fn variables_are_a_table_a_list_or_one_string() {
    let store = Store::new();
    let configs = [
        "[env]\nA = '-x = é'\nB = 7\nC = true",
        "env = { A = '-x = é', B = '7', C = 'true' }",
        "env = ['A=-x = é', 'B=7', 'C=true']",
    ];
    for config in configs {
        let output = with(&store, config, &[], r#"echo "$A|$B|$C""#);
        assert_eq!(output.ok(), "-x = é|7|true\n");
    }
    store.host_file("one.toml", "clear-env = true\nenv = 'A=1'");
    assert_eq!(
        store.run(&["--config", "one.toml", "printenv"]).ok(),
        "A=1\n"
    );
}

#[test]
fn files_as_editors_save_them_work() {
    let store = Store::new();
    let configs = [
        "\u{feff}cwd = \"/tmp\"\n",
        "# é\r\n\r\ncwd = \"/tmp\" # here\r\nhide = [\r\n\t\"/x\",\r\n]\r\n",
        "\t'cwd'='/tmp'  ",
    ];
    for config in configs {
        assert_eq!(with(&store, config, &[], "pwd").ok(), "/tmp\n");
    }
    assert_eq!(with(&store, "", &[], "pwd").ok(), "/\n");
}

#[test]
fn a_limit_from_a_file_stops_the_run() {
    let output = with(&Store::new(), "timeout = '50ms'", &[], "sleep 60");
    output.exits(124).says("--timeout");
}
