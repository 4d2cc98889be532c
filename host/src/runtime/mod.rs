//! The wasm engine, and the way from a program's bytes to code that is ready to start.

mod bundled;
mod cache;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use foldhash::HashMap;
use wasmtime::component::{self, Component};
use wasmtime::{Config, Engine, ExternType, Linker, Module};

pub(crate) use self::bundled::{BUNDLED, Bundled};
use self::cache::Cache;
use crate::error::{Error, Result};
use crate::event::{Event, Observer};
use crate::kernel::MAX_PROGRAM_BYTES;
use crate::store::Hash;
use crate::vfs::Rules;
use crate::wasi::{self, Code, Process};

/// Linux's usual stack. It must never shrink, or a recorded run could overflow in its replay.
const WASM_STACK: usize = 8 << 20;
const HOST_STACK: usize = 1 << 20;
const PROGRAMS_IN_MEMORY: usize = 128;

/// Compiles programs and keeps their code, in memory and in a cache on disk.
///
/// Clones share all of it, so make one for a process and give it to every [`Sandbox`](crate::Sandbox).
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    engine: Engine,
    cache: Cache,
    module_linker: OnceLock<Linker<Process>>,
    component_linker: OnceLock<component::Linker<Process>>,
    programs: Mutex<HashMap<Hash, Program>>,
}

#[derive(Clone)]
pub(crate) struct Program {
    pub code: Code,
    pub rules: Rules,
    pub starts_programs: bool,
}

enum Compiled {
    Module(Module),
    Component(Component),
}

impl Runtime {
    /// A runtime whose cache is in `$TAPEBOX_CACHE`, else `$XDG_CACHE_HOME/tapebox`, else
    /// `~/.cache/tapebox`.
    pub fn new() -> Result<Self> {
        Self::with(cache::default_directory())
    }

    /// A runtime whose cache is in `directory`.
    pub fn with_cache(directory: impl Into<PathBuf>) -> Result<Self> {
        Self::with(Some(directory.into()))
    }

    fn with(cache_directory: Option<PathBuf>) -> Result<Self> {
        let mut config = Config::new();
        config
            .consume_fuel(true)
            .max_wasm_stack(WASM_STACK)
            .async_stack_size(WASM_STACK + HOST_STACK)
            // A replay on another processor must compute the same bits.
            .cranelift_nan_canonicalization(true)
            .relaxed_simd_deterministic(true)
            .wasm_exceptions(true)
            // Nothing reads backtraces, and their tables slow every start.
            .wasm_backtrace_max_frames(None)
            .generate_address_map(false)
            .native_unwind_info(false);
        let engine = Engine::new(&config).map_err(Error::engine)?;
        Ok(Self(Arc::new(Shared {
            cache: Cache::new(cache_directory, &engine),
            engine,
            module_linker: OnceLock::new(),
            component_linker: OnceLock::new(),
            programs: Mutex::default(),
        })))
    }

    /// The program with this hash. `wasm` is asked for its bytes only if it must be compiled.
    pub(crate) fn program<W: AsRef<[u8]>>(
        &self,
        name: &str,
        hash: &Hash,
        wasm: impl FnOnce() -> Result<W>,
        observer: &Observer,
    ) -> Result<Program> {
        if let Some(program) = self.programs().get(hash) {
            return Ok(program.clone());
        }
        let not_runnable = |reason| Error::NotRunnable {
            name: name.to_owned(),
            reason,
        };
        let compile = || {
            let wasm = wasm()?;
            check_header(wasm.as_ref()).map_err(not_runnable)?;
            observer(Event::Compiling {
                name,
                bytes: wasm.as_ref().len() as u64,
            });
            (self.compile(wasm.as_ref()))
                .map_err(|error| not_runnable(format!("it is not valid wasm: {error:#}")))
        };
        let compiled =
            self.0
                .cache
                .get_or_compile(&self.0.engine, hash, compile, &|| false, observer)?;
        let program = self.link(&compiled).map_err(not_runnable)?;
        let mut programs = self.programs();
        if programs.len() >= PROGRAMS_IN_MEMORY {
            programs.clear();
        }
        programs.insert(*hash, program.clone());
        Ok(program)
    }

    pub(crate) fn bundled(&self, module: &Bundled, observer: &Observer) -> Result<Program> {
        self.program(module.name, &module.hash, || module.wasm(), observer)
    }

    /// Compiles the bundled tools that the cache lacks. In the middle of a run, that would look to
    /// its guests like seconds in which a tool hung.
    pub(crate) fn warm_cache(&self, observer: &Observer) -> Result<()> {
        let mut missing = BUNDLED
            .iter()
            .filter(|module| self.0.cache.lacks(&module.hash));
        missing.try_for_each(|module| self.bundled(module, observer).map(drop))
    }

    fn programs(&self) -> MutexGuard<'_, HashMap<Hash, Program>> {
        self.0
            .programs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn compile(&self, wasm: &[u8]) -> wasmtime::Result<Compiled> {
        // The two bytes after the version say which layer of the format follows.
        match wasm.get(6..8) {
            Some([1, 0]) => Component::new(&self.0.engine, wasm).map(Compiled::Component),
            _ => Module::new(&self.0.engine, wasm).map(Compiled::Module),
        }
    }

    /// Fails with the reason why the program is not a command that can run here.
    fn link(&self, compiled: &Compiled) -> Result<Program, String> {
        const DEFINITIONS: &str = "each import is defined once";
        let Shared {
            engine,
            module_linker,
            component_linker,
            ..
        } = &*self.0;
        let missing_import =
            |error| format!("it needs an import that tapebox does not provide: {error:#}");
        match compiled {
            Compiled::Module(module) => {
                let linker =
                    module_linker.get_or_init(|| wasi::module_linker(engine).expect(DEFINITIONS));
                let code = Code::Module(linker.instantiate_pre(module).map_err(missing_import)?);
                let start = module.get_export("_start");
                if !matches!(start, Some(ExternType::Func(start)) if start.params().len() + start.results().len() == 0)
                {
                    return Err(
                        "it is not a WASI command: it exports no plain `_start` function".into(),
                    );
                }
                let own_imports = || {
                    module
                        .imports()
                        .filter(|import| import.module().starts_with("tapebox:"))
                };
                Ok(Program {
                    code,
                    rules: if own_imports().next().is_some() {
                        Rules::Linux
                    } else {
                        Rules::Wasi
                    },
                    starts_programs: own_imports()
                        .any(|import| matches!(import.name(), "spawn" | "exec")),
                })
            }
            Compiled::Component(component) => {
                let linker = component_linker
                    .get_or_init(|| wasi::component_linker(engine).expect(DEFINITIONS));
                let linked = linker.instantiate_pre(component).map_err(missing_import)?;
                let run = (component.get_export_index(None, "wasi:cli/run@0.2.0"))
                    .and_then(|interface| component.get_export_index(Some(&interface), "run"))
                    .ok_or("it is not a WASI command: it does not export wasi:cli/run 0.2")?;
                Ok(Program {
                    code: Code::Component(linked, run),
                    rules: Rules::Wasi,
                    starts_programs: false,
                })
            }
        }
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}

fn check_header(wasm: &[u8]) -> Result<(), String> {
    match wasm {
        _ if wasm.len() as u64 > MAX_PROGRAM_BYTES => Err(format!(
            "it is larger than the limit of {} MiB",
            MAX_PROGRAM_BYTES >> 20
        )),
        [0, b'a', b's', b'm', ..] => Ok(()),
        [0x7f, b'E', b'L', b'F', ..] => {
            Err("it is not wasm but a native program; build it for WASI".into())
        }
        _ => Err("it is not a wasm binary".into()),
    }
}
