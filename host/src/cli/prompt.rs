//! `tapebox sh` on a terminal: a prompt at which each command is one run of a session.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Weak};

use jiff::Timestamp;
use rustix::fs::OFlags;
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use tapebox::{Command, Runtime, Sandbox, Selection};

use crate::config::Profile;
use crate::stream::until_ready;
use crate::{console, run};

const SESSION_PREFIX: &str = "prompt-";
const HISTORY_LINES: usize = 1000;

pub fn interact(runtime: &Runtime, sandbox: &Sandbox, mut profile: Profile) -> anyhow::Result<u8> {
    let new_session = || format!("{SESSION_PREFIX}{}", Timestamp::now().as_millisecond());
    let session = profile.session.get_or_insert_with(new_session).clone();
    console::say(format_args!(
        "each command is a run of the session {session}; Ctrl-D ends it"
    ));
    let mut editor =
        DefaultEditor::with_config(Config::builder().max_history_size(HISTORY_LINES)?.build())?;
    for script in history(sandbox, &session) {
        editor.add_history_entry(script)?;
    }
    // Asking the shell whether a command is complete is a run too, but not one for the user's tape.
    let parser = Sandbox::in_memory(runtime)?.on_event(console::show);
    let newest = Selection::default().session(session).last(1);
    let mut status = 0;
    while let Some(script) = read_command(&mut editor, &parser, status)? {
        editor.add_history_entry(&script)?;
        match script.split_whitespace().collect::<Vec<_>>()[..] {
            [] => continue,
            ["exit"] => break,
            ["exit", code] if let Ok(code) = code.parse() => return Ok(code),
            _ => {}
        }
        let running = Arc::new(());
        let command = Command::script(&script).stdin(Keyboard::open(&running)?);
        status = run::execute(sandbox, command, &profile)?;
        for run in sandbox.runs(&newest).unwrap_or_default() {
            profile.leave_start_to_session(sandbox, run.id)?;
        }
    }
    Ok(status)
}

/// What was typed at earlier prompts, or run in this session. The tape is the history.
fn history(sandbox: &Sandbox, session: &str) -> impl Iterator<Item = String> {
    // A store that cannot be read says so at the first command.
    let runs = sandbox.runs(&Selection::default()).unwrap_or_default();
    runs.into_iter().filter_map(move |run| {
        run.session
            .filter(|name| name == session || name.starts_with(SESSION_PREFIX))?;
        let [_, option, script] = run.argv.try_into().ok()?;
        // The editor draws an entry as it is, and the store may be a stranger's.
        let is_plain = !script.contains(|c: char| c.is_control() && !"\n\t".contains(c));
        (option == "-c" && is_plain).then_some(script)
    })
}

/// Reads lines until they are a whole command. None at the end of the input.
fn read_command(
    editor: &mut DefaultEditor,
    parser: &Sandbox,
    status: u8,
) -> anyhow::Result<Option<String>> {
    let first_prompt = if status == 0 {
        "tapebox$ ".into()
    } else {
        format!("tapebox [{status}]$ ")
    };
    let mut lines = Vec::new();
    loop {
        match editor.readline(if lines.is_empty() {
            first_prompt.as_str()
        } else {
            "> "
        }) {
            Ok(line) => lines.push(line),
            Err(ReadlineError::Interrupted) => return Ok(Some(String::new())),
            // The shell will say what the unfinished command lacks.
            Err(ReadlineError::Eof) => return Ok((!lines.is_empty()).then(|| lines.join("\n"))),
            Err(error) => return Err(error.into()),
        }
        let script = lines.join("\n");
        if is_complete(parser, &script)? {
            return Ok(Some(script));
        }
    }
}

fn is_complete(parser: &Sandbox, script: &str) -> anyhow::Result<bool> {
    let backslashes = script
        .bytes()
        .rev()
        .take_while(|&byte| byte == b'\\')
        .count();
    let check = Command::new("bash").args(["-O", "extglob", "-n", "-c", script]);
    let complaint = String::from_utf8_lossy(&parser.run(check)?.stderr).into_owned();
    let signs = [
        "unexpected end of file",
        "unexpected EOF",
        "delimited by end-of-file",
    ];
    Ok(backslashes % 2 == 0 && !signs.iter().any(|sign| complaint.contains(sign)))
}

/// The terminal as one run's input. A plain read could outlast the run and take the next command.
struct Keyboard {
    terminal: File,
    running: Weak<()>,
}

impl Keyboard {
    fn open(running: &Arc<()>) -> io::Result<Self> {
        let terminal = File::options()
            .read(true)
            .custom_flags(OFlags::NONBLOCK.bits() as i32)
            .open("/dev/tty")?;
        Ok(Self {
            terminal,
            running: Arc::downgrade(running),
        })
    }
}

impl Read for Keyboard {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        until_ready(|| match self.running.strong_count() {
            0 => Ok(0),
            _ => self.terminal.read(buffer),
        })
    }
}
