//! An instance as a coroutine: it runs until its next call, the end of its time slice, or its end.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use wasmtime::component::{self, ComponentExportIndex};
use wasmtime::{Engine, Instance, InstancePre, OutOfMemory, Store, Trap, Val, format_err};

use super::gate::Gate;
use super::limiter::Limiter;
use super::{Exit, Process};
use crate::error::{Error, Result};
use crate::kernel::{Account, Answer, Call, Charge, Ending, Holder, Limit};

/// About a millisecond of computing.
pub(super) const FUEL_PER_SLICE: u64 = 2_000_000;
/// What a component may pass in one call, and the handles that it may hold, its own included. They
/// must never shrink, or a recorded run could trap in its replay.
const MAX_BYTES_OF_A_CALL: usize = 128 << 20;
pub(super) const MAX_HANDLES: usize = 100_000;
pub(super) const STACK_POINTER: &str = "__stack_pointer";

/// A program that is linked and ready to start.
#[derive(Clone)]
pub(crate) enum Code {
    Module(InstancePre<Process>),
    /// With its `wasi:cli/run` function.
    Component(component::InstancePre<Process>, ComponentExportIndex),
}

/// A module's state at a call to fork.
pub(super) struct Snapshot {
    pub entry: u32,
    pub stack_pointer: u32,
    /// Its memory from the stack pointer to the end.
    pub memory: Vec<u8>,
    /// Counts the copy towards the memory limit until the child starts.
    pub charge: Option<Limiter>,
}

pub(crate) enum Step {
    Call(Call),
    Yield,
    End(Ending),
}

pub(crate) struct Guest {
    code: Code,
    gate: Gate,
    /// For what the host keeps for an instance, whatever it does.
    instance: Charge,
    instance_bytes: usize,
    running: Pin<Box<dyn Future<Output = wasmtime::Result<u8>>>>,
}

impl Guest {
    pub fn start(code: Code, instance_bytes: usize, account: &Account) -> Self {
        Self::new(code, instance_bytes, account, None)
    }

    /// The child of the call to fork that this guest is waiting in.
    pub fn fork(&self) -> Self {
        let snapshot = self.gate.mailbox().snapshot.take();
        let account = self.instance.account();
        Self::new(self.code.clone(), self.instance_bytes, account, snapshot)
    }

    fn new(
        code: Code,
        instance_bytes: usize,
        account: &Account,
        snapshot: Option<Snapshot>,
    ) -> Self {
        let gate = Gate::default();
        let process = Process::new(&gate, account);
        let running = Box::pin(run(code.clone(), process, snapshot));
        Self {
            code,
            gate,
            instance: account.charge(Holder::Host, instance_bytes),
            instance_bytes,
            running,
        }
    }

    /// Gives the guest the answer to its call, for when it next runs.
    pub fn answer(&self, answer: Answer) {
        let mut mailbox = self.gate.mailbox();
        (mailbox.answer, mailbox.snapshot) = (Some(answer), None);
    }

    /// Runs the guest, which must not have ended or be waiting for an answer.
    pub fn step(&mut self) -> Result<Step> {
        let outcome = self
            .running
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()));
        let account = self.instance.account();
        if let Some(limit) = account.reached() {
            return Ok(Step::End(Ending::Limit(limit)));
        }
        Ok(match outcome {
            Poll::Pending => {
                let mut mailbox = self.gate.mailbox();
                mailbox.call.take().map(Step::Call).unwrap_or_else(|| {
                    mailbox.fuel_counted += FUEL_PER_SLICE;
                    account.burn(FUEL_PER_SLICE);
                    Step::Yield
                })
            }
            Poll::Ready(Ok(status)) => Step::End(Ending::Exit(status)),
            Poll::Ready(Err(error)) => Step::End(ending(error)?),
        })
    }
}

impl Code {
    fn engine(&self) -> &Engine {
        match self {
            Self::Module(module) => module.module().engine(),
            Self::Component(component, _) => component.engine(),
        }
    }
}

/// A store whose fuel is counted a slice at a time while it runs, and exactly when it is dropped.
struct Fuelled {
    store: Store<Process>,
    given: u64,
}

impl Drop for Fuelled {
    fn drop(&mut self) {
        let burned = self.given - self.store.get_fuel().unwrap_or(self.given);
        let process = self.store.data();
        let counted = process.gate.mailbox().fuel_counted;
        (process.limiter.account()).burn(burned.saturating_sub(counted));
    }
}

async fn run(code: Code, process: Process, mut snapshot: Option<Snapshot>) -> wasmtime::Result<u8> {
    snapshot
        .iter_mut()
        .for_each(|snapshot| snapshot.charge = None);
    let mut fuelled = Fuelled {
        given: process.limiter.account().fuel_left(),
        store: Store::new(code.engine(), process),
    };
    let store = &mut fuelled.store;
    store.limiter(|process| &mut process.limiter);
    store.set_fuel(fuelled.given)?;
    store.fuel_async_yield_interval(Some(FUEL_PER_SLICE))?;
    store.set_hostcall_fuel(MAX_BYTES_OF_A_CALL);
    store.set_max_component_handles(MAX_HANDLES);
    match code {
        Code::Module(module) => {
            let instance = module.instantiate_async(&mut *store).await?;
            if let Some(snapshot) = snapshot {
                return resume(store, instance, snapshot).await;
            }
            let start = instance.get_typed_func::<(), ()>(&mut *store, "_start")?;
            start.call_async(&mut *store, ()).await.map(|()| 0)
        }
        Code::Component(component, run) => {
            let instance = component.instantiate_async(&mut *store).await?;
            let run = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut *store, &run)?;
            let (outcome,) = run.call_async(&mut *store, ()).await?;
            Ok(outcome.is_err().into())
        }
    }
}

async fn resume(
    store: &mut Store<Process>,
    instance: Instance,
    snapshot: Snapshot,
) -> wasmtime::Result<u8> {
    let Snapshot {
        entry,
        stack_pointer,
        memory: image,
        ..
    } = snapshot;
    let (Some(memory), Some(global)) = (
        instance.get_memory(&mut *store, "memory"),
        instance.get_global(&mut *store, STACK_POINTER),
    ) else {
        return Err(format_err!(
            "a module that forks must export its memory and stack pointer"
        ));
    };
    let missing = (stack_pointer as usize + image.len()).saturating_sub(memory.data_size(&*store));
    let pages = missing as u64 / memory.page_size(&*store);
    memory.grow(&mut *store, pages)?;
    memory.write(&mut *store, stack_pointer as usize, &image)?;
    drop(image);
    global.set(&mut *store, Val::I32(stack_pointer as i32))?;
    let resume = instance.get_typed_func::<u32, u32>(&mut *store, "resume")?;
    Ok(resume.call_async(store, entry).await? as u8)
}

/// Fails if the host is at fault. As the guest's trap, that would never replay.
fn ending(error: wasmtime::Error) -> Result<Ending> {
    if let Some(&Exit(status)) = error.downcast_ref() {
        return Ok(Ending::Exit(status));
    }
    let is_the_hosts =
        error.is::<OutOfMemory>() || error.is::<io::Error>() || error.is::<rustix::io::Errno>();
    match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => Ok(Ending::StackOverflow),
        Some(Trap::OutOfFuel) => Ok(Ending::Limit(Limit::Fuel)),
        Some(trap) => Ok(Ending::Trap(trap.to_string())),
        None if is_the_hosts => Err(Error::engine(error)),
        None => Ok(Ending::Trap(format!("{error:#}"))),
    }
}
