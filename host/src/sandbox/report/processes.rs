//! A run's process tree.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::budget::Share;
use super::call::Call;
use super::text::{Words, cost};
use crate::error::Result;
use crate::kernel::{FIRST_PID, Pid, Reply};

/// What a process takes in JSON, without its arguments.
const PROCESS_BYTES: usize = 112;
const MAX_ARGV_BYTES: usize = 16 << 10;

/// One program in one process. An `exec` starts another, below it.
#[derive(Default, Serialize)]
struct Process {
    pid: Pid,
    /// An index into the list.
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    /// None for the first process, which has the run's, and for a fork.
    #[serde(skip_serializing_if = "Option::is_none")]
    argv: Option<Words>,
    /// The numbers of the calls at which it began and ended.
    first: u64,
    last: u64,
    calls: u64,
    /// The `cause` of its exit, or `exec`.
    end: String,
    /// Its exit code or signal.
    #[serde(skip_serializing_if = "crate::is_default")]
    code: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Processes {
    /// In the order in which they began.
    list: Vec<Process>,
    pub left_out: u64,
    /// Those left out that did not exit with 0.
    left_out_failed: u64,
    #[serde(skip)]
    live: HashMap<Pid, usize>,
}

impl Processes {
    pub fn note(&mut self, call: &Call, share: &mut Share) -> Result<()> {
        if self.list.is_empty() {
            self.add(Process {
                pid: FIRST_PID,
                first: 1,
                ..Process::default()
            });
        }
        let index = self.live.get(&call.parameters.pid).copied();
        if let Some(index) = index {
            self.list[index].calls += 1;
            self.list[index].last = call.number;
        }
        match (call.name, call.error) {
            ("spawn" | "exec" | "fork", None) => self.start(call, index, share),
            ("exit", None) => self.end(call, index, share),
            _ => Ok(()),
        }
    }

    fn start(&mut self, call: &Call, parent: Option<usize>, share: &mut Share) -> Result<()> {
        if let ("exec", Some(replaced)) = (call.name, parent) {
            self.list[replaced].end = "exec".into();
            self.live.remove(&call.parameters.pid);
        }
        match call.result()? {
            Reply::Started(started) if parent.is_some() && share.take(PROCESS_BYTES) => {
                let words = call.parameters.argv.iter().map(|word| &word.0[..]);
                let argv = (call.name != "fork").then(|| Words::new(words, share, MAX_ARGV_BYTES));
                self.add(Process {
                    pid: started.pid,
                    parent,
                    argv,
                    first: call.number,
                    ..Process::default()
                });
            }
            _ => self.left_out += 1,
        }
        Ok(())
    }

    fn end(&mut self, call: &Call, index: Option<usize>, share: &mut Share) -> Result<()> {
        #[derive(Deserialize)]
        struct Trap {
            message: Option<String>,
        }
        let (cause, code) = (&call.parameters.cause, call.parameters.code);
        self.live.remove(&call.parameters.pid);
        let Some(index) = index else {
            self.left_out_failed += u64::from(cause != "exit" || code != 0);
            return Ok(());
        };
        let Trap { message } = call.result()?;
        let process = &mut self.list[index];
        (process.end, process.code) = (cause.clone(), code);
        process.message = message.map(|message| match share.take(cost(&message)) {
            true => message,
            false => "the message is left out".into(),
        });
        Ok(())
    }

    fn add(&mut self, process: Process) {
        self.live.insert(process.pid, self.list.len());
        self.list.push(process);
    }

    pub fn is_abridged(&self) -> bool {
        let mut commands = self.list.iter().flat_map(|process| &process.argv);
        self.left_out > 0 || commands.any(|argv| argv.cut > 0)
    }
}
