//! `wasi:cli`: arguments, the environment, the standard streams and exit.

use wasmtime::component::{Linker, Resource};

use super::io::{InputStream, OutputStream};
use super::{Failure, Handle, functions, interface, resource, value};
use crate::kernel::{Call, Fd, Place};
use crate::wasi::{Exit, Process};

#[derive(Default)]
struct TerminalInput;

#[derive(Default)]
struct TerminalOutput;

pub(super) fn link(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    let mut environment = interface(linker, "cli/environment")?;
    functions! { environment, value, p;
        "get-arguments" () => p.strings(Call::Args).await?;
        "get-environment" () => p.strings(Call::Environ).await?.iter().map(|text| name_and_value(text)).collect::<Vec<_>>();
        "initial-cwd" () => Some(p.gate.path(Call::WorkingDirectory).await?);
    }

    let mut exit = interface(linker, "cli/exit")?;
    let leave = |status| Err::<(), _>(Exit(status).into());
    exit.func_wrap("exit", move |_, (outcome,): (Result<(), ()>,)| {
        leave(outcome.is_err().into())
    })?;
    exit.func_wrap("exit-with-code", move |_, (status,): (u8,)| leave(status))?;

    let mut stdin = interface(linker, "cli/stdin")?;
    functions! { stdin, value, p; "get-stdin" () => p.hold(InputStream { handle: Handle::given(0), offset: None })?; }
    let mut stdout = interface(linker, "cli/stdout")?;
    functions! { stdout, value, p; "get-stdout" () => p.hold(standard_output(1))?; }
    let mut stderr = interface(linker, "cli/stderr")?;
    functions! { stderr, value, p; "get-stderr" () => p.hold(standard_output(2))?; }

    resource::<TerminalInput>(
        &mut interface(linker, "cli/terminal-input")?,
        "terminal-input",
        |_| None,
    )?;
    resource::<TerminalOutput>(
        &mut interface(linker, "cli/terminal-output")?,
        "terminal-output",
        |_| None,
    )?;
    let mut stdin = interface(linker, "cli/terminal-stdin")?;
    functions! { stdin, value, p; "get-terminal-stdin" () => p.terminal::<TerminalInput>(0).await?; }
    let mut stdout = interface(linker, "cli/terminal-stdout")?;
    functions! { stdout, value, p; "get-terminal-stdout" () => p.terminal::<TerminalOutput>(1).await?; }
    let mut stderr = interface(linker, "cli/terminal-stderr")?;
    functions! { stderr, value, p; "get-terminal-stderr" () => p.terminal::<TerminalOutput>(2).await?; }
    Ok(())
}

fn standard_output(fd: Fd) -> OutputStream {
    OutputStream {
        handle: Handle::given(fd),
        place: Place::Position,
    }
}

fn name_and_value(variable: &str) -> (String, String) {
    let (name, value) = variable.split_once('=').unwrap_or((variable, ""));
    (name.to_owned(), value.to_owned())
}

impl Process {
    async fn strings(&mut self, call: Call) -> Result<Vec<String>, Failure> {
        let strings = self
            .gate
            .strings(call)
            .await?
            .into_iter()
            .map(|text| String::from_utf8(text.0));
        (strings.collect::<Result<_, _>>())
            .map_err(|_| Failure::trap("a component's arguments and variables must be UTF-8"))
    }

    async fn terminal<T: Default + Send + 'static>(
        &mut self,
        fd: Fd,
    ) -> Result<Option<Resource<T>>, Failure> {
        let is_terminal = self.gate.describe(fd).await.is_ok_and(|open| open.terminal);
        is_terminal.then(|| self.hold(T::default())).transpose()
    }
}
