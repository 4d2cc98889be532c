//! Components that are no commands.

use wasmtime::Engine;
use wasmtime::component::Component;

use super::{Compiled, Runtime, Terms, not_runnable};
use crate::error::Result;

impl Runtime {
    /// Compiles a component as any other wasm that is not bundled, and leaves linking to the caller.
    pub(crate) fn component(&self, name: &str, wasm: &[u8], terms: Terms) -> Result<Component> {
        let gives_up = terms.admit(name, wasm.len() as u64)?;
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
