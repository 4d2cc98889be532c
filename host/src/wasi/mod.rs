//! Turns what a guest imports into [`Call`](crate::kernel::Call)s: WASI preview 1, preview 2 and
//! `wit/sys.wit`. This layer translates and holds no rules.
//!
//! Every function can suspend its guest, because replay must be able to stop a process at any
//! call until its row comes up. wasmtime-wasi's generated traits make many of them synchronous,
//! which is why the functions are registered here directly.

mod caller;
mod gate;
mod guest;
mod limiter;
mod p1;
mod p2;
mod reactor;
mod sys;

use wasmtime::component::{self, ResourceTable};
use wasmtime::{Engine, Linker, Memory};

use self::gate::Gate;
pub(crate) use self::guest::{Code, Guest, Step};
use self::limiter::Limiter;
pub(crate) use self::reactor::Reactor;
use crate::kernel::Account;

/// The host's side of one instance.
pub(crate) struct Process {
    gate: Gate,
    limiter: Limiter,
    /// A core module's exported memory, once it has been looked up.
    memory: Option<Memory>,
    /// Whether the host is inside the module's allocator.
    is_allocating: bool,
    /// A component's resources.
    resources: ResourceTable,
}

impl Process {
    fn new(gate: &Gate, account: &Account) -> Self {
        Self {
            gate: gate.clone(),
            limiter: Limiter::new(account),
            memory: None,
            is_allocating: false,
            resources: ResourceTable::new(),
        }
    }
}

pub(crate) fn module_linker(engine: &Engine) -> wasmtime::Result<Linker<Process>> {
    let mut linker = Linker::new(engine);
    p1::link(&mut linker)?;
    sys::link(&mut linker)?;
    Ok(linker)
}

pub(crate) fn component_linker(engine: &Engine) -> wasmtime::Result<component::Linker<Process>> {
    let mut linker = component::Linker::new(engine);
    p2::link(&mut linker)?;
    Ok(linker)
}

/// Unwinds a guest that asks to exit.
#[derive(Debug, thiserror::Error)]
#[error("exit with status {0}")]
struct Exit(u8);
