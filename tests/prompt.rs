//! `tapebox sh` on a terminal, which `script` provides.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use crate::support::{Outcome, Store, code_cache};

const PROMPT: &str = "tapebox$ ";

struct Terminal(Child);

impl Terminal {
    fn open(store: &Store, options: &str) -> Self {
        let mut script = Command::new("script");
        script
            .args([
                "-qec",
                &format!("exec {} sh {options}", env!("CARGO_BIN_EXE_tapebox")),
                "/dev/null",
            ])
            .env("TAPEBOX_DB", store.path())
            .env("TAPEBOX_CACHE", code_cache())
            .env("TERM", "xterm");
        Self(
            script
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    /// Reads the screen until it has shown each text in turn, then types.
    fn after(&mut self, texts: &[&str], keys: &str) -> &mut Self {
        let mut screen = Vec::new();
        for text in texts {
            while !screen.ends_with(text.as_bytes()) {
                let mut byte = [0];
                let read = self.0.stdout.as_mut().unwrap().read_exact(&mut byte);
                assert!(
                    read.is_ok(),
                    "no {text:?} in {:?}",
                    String::from_utf8_lossy(&screen)
                );
                screen.extend(byte);
            }
        }
        self.0
            .stdin
            .as_ref()
            .unwrap()
            .write_all(keys.as_bytes())
            .unwrap();
        self
    }
}

#[test]
fn each_command_is_one_run_of_a_session_with_history() {
    let store = Store::new();
    let mut terminal = Terminal::open(&store, "");
    terminal
        .after(&[PROMPT], "cd /tmp; x=6\r")
        .after(&["\n", PROMPT], "for i in 7; do\r")
        .after(&["> "], "echo $((i * x)) $PWD; done\r")
        .after(&["42 /tmp", PROMPT], "echo $((x * 11)); cat\r")
        .after(&["66"], "\x03")
        .after(&["cancelled", "[130]$ "], "exit 3\r");
    Outcome::wait_for(terminal.0).exits(3);

    let mut terminal = Terminal::open(&store, "");
    terminal
        .after(&[PROMPT], "\x1b[A\x1b[A\r")
        .after(&["0 /", PROMPT], "\x04");
    Outcome::wait_for(terminal.0).ok();
    let log = store.log();
    assert_eq!(log.len(), 4);
    assert_eq!(
        log[1]["argv"][2],
        "for i in 7; do\necho $((i * x)) $PWD; done"
    );
    assert_eq!(log[3]["argv"], log[1]["argv"]);
    store.assert_sound();
}

#[test]
fn the_starting_directory_and_variables_outlast_a_first_command_that_is_stopped() {
    let store = Store::new();
    let mut terminal = Terminal::open(&store, "--cwd /tmp --env X=6");
    terminal
        .after(&[PROMPT], "echo $((X * 11)); cat\r")
        .after(&["66"], "\x03")
        .after(&["[130]$ "], "echo $X $PWD > /first; cd /root; X=7\r")
        .after(&["\n", PROMPT], "echo $X $PWD > /second\r")
        .after(&["\n", PROMPT], "\x04");
    Outcome::wait_for(terminal.0).ok();
    assert_eq!(store.read("/first"), b"6 /tmp\n");
    assert_eq!(store.read("/second"), b"7 /root\n");
}
