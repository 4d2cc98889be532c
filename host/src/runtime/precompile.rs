//! Compiling for another process, which may be on another machine.

use std::path::Path;

use wasmtime::Engine;

use super::cache::{self, precompiled};
use super::compile::{Terms, isolated};
use super::{BUNDLED, Bundled, Runtime, config};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::kernel::{Alarm, Budget};

const NATIVE: &str = "native";

/// Writes the code of the bundled tools and of `tools`, each a name and its wasm.
pub(crate) fn precompile(
    directory: &Path,
    target: Option<&str>,
    tools: &[(String, Vec<u8>)],
    budget: &Budget,
) -> Result<()> {
    let baseline = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let target = target.unwrap_or(&baseline);
    let engine = engine_for(target).map_err(|error| {
        Error::invalid(format!("cannot compile for the target {target}: {error:#}"))
    })?;
    let mut programs = Vec::new();
    // These first, since only they can be refused.
    for (name, wasm) in tools {
        let code = compile_foreign(&engine, name, wasm, budget)?;
        programs.push((blake3::hash(wasm).into(), code));
    }
    let compile = |wasm: &[u8]| engine.precompile_module(wasm).map_err(Error::engine);
    let native = (target == NATIVE).then(|| Runtime::with(cache::default_directory(), None));
    let native = native.transpose()?;
    for module in BUNDLED {
        let code = match &native {
            Some(runtime) => runtime.cached_code(module)?,
            None => compile(&module.wasm()?)?,
        };
        programs.push((module.hash, code));
    }
    precompiled::write(directory, &programs, compile)
}

impl Runtime {
    fn cached_code(&self, module: &Bundled) -> Result<Vec<u8>> {
        let (engine, observer) = (&self.0.engine, &|_: Event| {});
        let compile = || self.compile_bundled(module, observer);
        (self.0.cache)
            .get_or_compile(engine, &module.hash, compile, &|| false, observer)?
            .serialize()
            .map_err(Error::engine)
    }
}

fn engine_for(target: &str) -> wasmtime::Result<Engine> {
    let mut config = config();
    if target != NATIVE {
        // Naming one, even this machine's, leaves out what only some of its processors can do.
        config.target(target)?;
    }
    Engine::new(&config)
}

fn compile_foreign(engine: &Engine, name: &str, wasm: &[u8], budget: &Budget) -> Result<Vec<u8>> {
    let terms = Terms {
        budget,
        alarm: &Alarm::default(),
        observer: &|_| {},
    };
    let gives_up = terms.admit(name, wasm.len() as u64)?;
    isolated(engine, name, wasm, &gives_up, terms)
}
