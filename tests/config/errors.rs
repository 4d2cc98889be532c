//! What is said of a wrong config file.

use super::with;
use crate::support::Store;

#[track_caller]
fn refusal(config: impl AsRef<[u8]>) -> String {
    let store = Store::new();
    let outcome = with(&store, config, &[], "true");
    outcome.exits(125);
    assert!(!store.path().exists());
    outcome.stderr
}

#[test]
fn an_error_names_the_file_the_line_and_the_key() {
    let cases = [
        (
            "readonly = '/a'",
            "2: unknown key `readonly`; the keys are cwd,",
        ),
        ("config = 'other.toml'", "2: unknown key `config`"),
        ("[limits]\ntimeout = 1", "2: unknown key `limits`"),
        ("cwd = 5", "2: cwd: expected a string"),
        ("cwd = ['/a']", "2: cwd: expected a string"),
        ("dry-run = 'yes'", "2: dry-run: expected a boolean"),
        (
            "hide = true",
            "2: hide: expected a string or a list of strings",
        ),
        ("hide = [\n'/a',\n3]", "4: hide: expected a string"),
        ("hide = '.env'", "2: hide: expected an absolute path"),
        ("memory = 'lots'", "2: memory: expected a size such as 64M"),
        ("memory = -1", "2: memory: expected a size such as 64M"),
        (
            "timeout = 00:01:00",
            "2: timeout: expected a number or a string",
        ),
        ("mount = 'repo'", "2: mount: expected HOST:PATH"),
        ("env = ['HOME']", "2: env: expected NAME=VALUE"),
        ("[env]\nVERSION = 1.10", "3: env.VERSION: expected a string"),
        (
            "max-calls = 1\nmax_calls = 2",
            "3: max_calls: is given twice",
        ),
        (
            "cwd = '/'\nno-fs = true",
            "3: no-fs: --cwd <PATH> cannot be used with --no-fs",
        ),
        ("cwd = '/'\ncwd = '/'", "3: duplicate key"),
        ("timeout = 30s", "2: string values must be quoted"),
        (
            "[providers.'/a']\nhide = '/b'",
            "3: providers./a: unknown field `hide`",
        ),
    ];
    for (config, expected) in cases {
        let said = refusal(format!("# A comment.\n{config}\n"));
        let expected = format!("tapebox: agent.toml:{expected}");
        assert!(said.starts_with(&expected), "{config:?} gave {said:?}");
    }
}

#[test]
fn no_error_repeats_a_value() {
    let configs = [
        "databases = 'postgres://me:hunter2@db'",
        "[databases]\nmain = 'postgres://me:hunter2@db'",
        "[databases.main]\nurl = postgres://me:hunter2@db",
        "[databases.main]\nurl = \"postgres://me:hunter2@db",
        "[databases.main]\nurl = \"postgres://me:hunter2\\q@db\"",
        "[databases.main]\nuri = 'postgres://me:hunter2@db'",
        "[providers]\n'/a' = 'a, expected hunter2'",
        "postgres://me:hunter2@db",
        "env = ['TOKEN hunter2']",
        "env = { 'TOKEN=hunter2' = '' }",
        "dry-run = 'hunter2'",
        "timeout = 'hunter2'",
        "[env]\nPIN = 2222222222222222222222222",
        "[env]\nPIN = 222222222222222222222222222222222222222222222",
    ];
    for config in configs {
        let said = refusal(config);
        assert!(said.starts_with("tapebox: agent.toml:"), "{said}");
        assert!(
            !said.contains("hunter2") && !said.contains("2222"),
            "{said}"
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let utf16 = "\u{feff}cwd = '/'"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    assert!(refusal(Vec::from_iter(utf16)).contains("line 1 is not UTF-8"));
    assert!(refusal(b"\n# caf\xe9\n").contains("line 2 is not UTF-8"));
    assert!(refusal("cwd\u{a0}= '/'").contains("no-break space"));
    assert!(refusal("cwd = “/”").contains("curly quotes"));
    let store = Store::new();
    let missing = store.run(&["--config", "none.toml", "true"]);
    missing.exits(125).says("none.toml: No such file");
    let endless = store.run(&["--config", "/dev/zero", "true"]);
    endless.exits(125).says("at most 16 MiB");
}

#[test]
fn an_option_that_stands_among_the_variables_gets_a_warning() {
    let store = Store::new();
    store.host_file("agent.toml", "[env]\nHIDE = 1\nread_only = '/'\n");
    let outcome = store.run(&["--config", "agent.toml", "printenv", "read_only"]);
    assert_eq!(outcome.says("env.read_only is a variable").ok(), "/\n");
    assert!(!outcome.stderr.contains("HIDE"), "{outcome}");
}
