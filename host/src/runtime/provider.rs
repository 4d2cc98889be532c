//! Components that are no commands.

use std::time::Instant;

use wasmtime::Engine;
use wasmtime::component::Component;

use super::{Compiled, Runtime, Terms, not_runnable};
use crate::error::Result;

impl Runtime {
    /// Compiles a component as any other wasm that is not bundled, and leaves linking to the caller.
    pub(crate) fn component(&self, name: &str, wasm: &[u8], terms: Terms) -> Result<Component> {
        let size = wasm.len() as u64;
        (terms.budget.check_wasm(size)).map_err(|reason| not_runnable(name, reason))?;
        let deadline = Instant::now().checked_add(terms.budget.compile_time);
        let gives_up = || terms.alarm.has_rung() || deadline.is_some_and(|at| Instant::now() >= at);
        let compile = || self.compile_foreign(name, wasm, &gives_up, terms);
        let (engine, hash) = (&self.0.engine, blake3::hash(wasm).into());
        match (self.0.cache).get_or_compile(engine, &hash, compile, &gives_up, terms.observer)? {
            Compiled::Component(component) => Ok(component),
            Compiled::Module(_) => Err(not_runnable(
                name,
                "it is a core module, not a component; build it for wasm32-wasip2".into(),
            )),
        }
    }

    pub(crate) fn made(&self, component: &Component) -> bool {
        Engine::same(&self.0.engine, component.engine())
    }
}
