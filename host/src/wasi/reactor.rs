//! An instance that is no process: the host calls its exports, and answers its calls on the spot.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use wasmtime::{Engine, Store, Trap};

use super::Process;
use super::gate::Gate;
use super::guest::{FUEL_PER_SLICE, MAX_HANDLES};
use crate::kernel::{Account, Answer, Call};

pub(crate) struct Reactor {
    store: Store<Process>,
    gate: Gate,
}

impl Reactor {
    /// `largest_call` bounds the bytes that the guest can have the host copy at once.
    pub fn new(engine: &Engine, account: &Account, largest_call: usize) -> Self {
        let gate = Gate::default();
        let process = Process::new(&gate, account);
        let mut store = Store::new(engine, process);
        store.limiter(|process| &mut process.limiter);
        store.set_hostcall_fuel(largest_call);
        store.set_max_component_handles(MAX_HANDLES);
        Self { store, gate }
    }

    /// Runs `work` to its end, or fails with [`Trap::Interrupt`] once `gives_up`. After any failure
    /// the instance is of no further use.
    pub fn drive<T>(
        &mut self,
        fuel: u64,
        work: impl AsyncFnOnce(&mut Store<Process>) -> wasmtime::Result<T>,
        mut serve: impl FnMut(Call) -> Answer,
        gives_up: impl Fn() -> bool,
    ) -> wasmtime::Result<T> {
        self.store.set_fuel(fuel)?;
        self.store.fuel_async_yield_interval(Some(FUEL_PER_SLICE))?;
        let mut running = pin!(work(&mut self.store));
        while !gives_up() {
            let context = &mut Context::from_waker(Waker::noop());
            if let Poll::Ready(outcome) = running.as_mut().poll(context) {
                return outcome;
            }
            let mut mailbox = self.gate.mailbox();
            mailbox.answer = mailbox.call.take().map(&mut serve);
        }
        Err(Trap::Interrupt.into())
    }
}
