//! Compiling. A bundled tool is trusted, and any other wasm is compiled in a child process.

use std::time::Instant;

use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use super::child::{self, Outcome};
use super::{Bundled, Compiled, Runtime, not_runnable};
use crate::error::{Error, OnHost, Result};
use crate::event::{Event, Observer};
use crate::kernel::{Alarm, Budget, size};

/// The bounds on compiling a program, and who is told of it.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub budget: &'a Budget,
    pub alarm: &'a Alarm,
    pub observer: &'a Observer,
}

impl Terms<'_> {
    /// Refuses wasm that is too large. Otherwise starts the clock, and gives what says to give up.
    pub(super) fn admit(self, name: &str, size: u64) -> Result<impl Fn() -> bool + Sync> {
        let Self { budget, alarm, .. } = self;
        (budget.check_wasm(size)).map_err(|reason| not_runnable(name, reason))?;
        let started = Instant::now();
        Ok(move || alarm.has_rung() || started.elapsed() >= budget.compile_time)
    }
}

impl Runtime {
    pub(super) fn compile_bundled(
        &self,
        module: &Bundled,
        observer: &Observer,
    ) -> Result<Compiled> {
        observer(Event::Compiling {
            name: module.name,
            bytes: module.size as u64,
        });
        let compiled = Module::new(&self.0.engine, module.wasm()?);
        compiled.map(Compiled::Module).map_err(Error::engine)
    }

    pub(super) fn compile_foreign(
        &self,
        name: &str,
        wasm: &[u8],
        gives_up: &(dyn Fn() -> bool + Sync),
        terms: Terms,
    ) -> Result<Compiled> {
        let code = isolated(self.childs_engine()?, name, wasm, gives_up, terms)?;
        // SAFETY: an engine with the same settings has just made this code, in a child of ours.
        unsafe {
            match is_component(wasm) == Ok(true) {
                true => Component::deserialize(&self.0.engine, code).map(Compiled::Component),
                false => Module::deserialize(&self.0.engine, code).map(Compiled::Module),
            }
        }
        .map_err(Error::engine)
    }

    fn childs_engine(&self) -> Result<&Engine> {
        if let Some(engine) = self.0.childs_engine.get() {
            return Ok(engine);
        }
        let engine = Engine::new(&super::config()).map_err(Error::engine)?;
        Ok(self.0.childs_engine.get_or_init(|| engine))
    }
}

/// Returns the code. Nothing in this process may be compiling with `engine`.
pub(super) fn isolated(
    engine: &Engine,
    name: &str,
    wasm: &[u8],
    gives_up: &(dyn Fn() -> bool + Sync),
    terms: Terms,
) -> Result<Vec<u8>> {
    let is_component = is_component(wasm).map_err(|reason| not_runnable(name, reason.into()))?;
    let bytes = wasm.len() as u64;
    (terms.observer)(Event::Compiling { name, bytes });
    let compile = || {
        match is_component {
            true => engine.precompile_component(wasm),
            false => engine.precompile_module(wasm),
        }
        .map_err(|error| format!("it is not valid wasm: {error:#}"))
    };
    let Budget {
        compile_time,
        compile_memory,
        ..
    } = *terms.budget;
    let outcome = child::isolate(compile, compile_memory, gives_up);
    let code = match outcome.on_host("the compiler's process")? {
        Outcome::Finished(code) => code,
        Outcome::Died => Err(format!(
            "the compiler crashed, or needed more than {} (--compile-memory)",
            size(compile_memory)
        )),
        Outcome::GivenUp if terms.alarm.has_rung() => Err("compiling it was cancelled".into()),
        Outcome::GivenUp => Err(format!(
            "compiling it took more than {compile_time:?} (--compile-timeout)"
        )),
    };
    code.map_err(|reason| not_runnable(name, reason))
}

/// Fails with the reason why the bytes are no wasm at all.
fn is_component(wasm: &[u8]) -> Result<bool, &'static str> {
    match wasm {
        // The two bytes after the version say which layer of the format follows.
        [0, b'a', b's', b'm', ..] => Ok(wasm.get(6..8) == Some(&[1, 0])),
        [0x7f, b'E', b'L', b'F', ..] => {
            Err("it is not wasm but a native program; build it for WASI")
        }
        _ => Err("it is not a wasm binary"),
    }
}
