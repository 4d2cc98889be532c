//! The wasm engine, and the way from a program's bytes to code that is ready to start.

mod bundled;
mod cache;
mod child;
mod compile;
mod precompile;
mod provider;
mod stacks;

use std::fmt;
use std::iter::once;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use foldhash::HashMap;
use wasmtime::component::{self, Component};
use wasmtime::{Config, Engine, ExternType, Linker, Module};

pub(crate) use self::bundled::{BUNDLED, Bundled};
use self::cache::Cache;
use self::cache::precompiled::Precompiled;
pub(crate) use self::compile::Terms;
pub(crate) use self::precompile::precompile;
use self::stacks::Stacks;
pub(crate) use self::stacks::resident_stack_bytes;
use crate::error::{Error, Result};
use crate::event::Observer;
use crate::store::Hash;
use crate::vfs::Rules;
use crate::wasi::{self, Code, Process};

/// Linux's usual stack. It must never shrink, or a recorded run could overflow in its replay.
const WASM_STACK: usize = 8 << 20;
const HOST_STACK: usize = 1 << 20;
const ANTICIPATED_WORDS: usize = 256;
const PROGRAMS_IN_MEMORY: usize = 128;
/// What the host keeps for any instance, and for the fullest tables of a component's handles.
const INSTANCE_BYTES: usize = 64 << 10;
const HANDLE_BYTES: usize = 4 << 20;

/// Compiles programs and keeps their code, in memory and in a cache on disk.
///
/// Clones share all of it, so make one for a process and give it to every [`Sandbox`](crate::Sandbox).
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    engine: Engine,
    /// An engine that only child processes compile with, so that none finds its locks taken.
    childs_engine: OnceLock<Engine>,
    cache: Cache,
    /// Whether the cache has been seen to have every bundled tool that it can.
    is_warm: AtomicBool,
    module_linker: OnceLock<Linker<Process>>,
    component_linker: OnceLock<component::Linker<Process>>,
    programs: Mutex<HashMap<Hash, Program>>,
    /// For each bundled module, held while it is being loaded.
    loading: Vec<Mutex<()>>,
}

#[derive(Clone)]
pub(crate) struct Program {
    pub code: Code,
    pub rules: Rules,
    pub starts_programs: bool,
    /// About what the host keeps for each instance, besides its memories and tables.
    pub instance_bytes: usize,
    /// The size of its native code, unless it is bundled.
    pub code_bytes: Option<usize>,
}

enum Compiled {
    Module(Module),
    Component(Component),
}

impl Compiled {
    fn serialize(&self) -> wasmtime::Result<Vec<u8>> {
        match self {
            Self::Module(module) => module.serialize(),
            Self::Component(component) => component.serialize(),
        }
    }
}

impl Runtime {
    /// A runtime whose cache is in `$TAPEBOX_CACHE`, else `$XDG_CACHE_HOME/tapebox`, else
    /// `~/.cache/tapebox`. If `$TAPEBOX_PRECOMPILED` names a directory, it starts from that, as
    /// [`precompiled`](Self::precompiled) does.
    pub fn new() -> Result<Self> {
        let precompiled = cache::variable("TAPEBOX_PRECOMPILED");
        Self::with(cache::default_directory(), precompiled)
    }

    /// A runtime that starts from what [`Precompile`](crate::Precompile) wrote. It compiles none of
    /// those tools, and needs no home and nothing writable for them. Other wasm is compiled and
    /// cached as by [`new`](Self::new).
    ///
    /// The directory holds native code, so **trust it as you trust this program**. It is refused
    /// with [`Error::Precompiled`] if it is for another build of tapebox or another processor, if
    /// others can write to it, or unless it belongs to this user, root or the program's owner.
    pub fn precompiled(directory: impl Into<PathBuf>) -> Result<Self> {
        Self::with(cache::default_directory(), Some(directory.into()))
    }

    /// A runtime whose cache is in `directory`.
    pub fn with_cache(directory: impl Into<PathBuf>) -> Result<Self> {
        Self::with(Some(directory.into()), None)
    }

    fn with(cache_directory: Option<PathBuf>, precompiled: Option<PathBuf>) -> Result<Self> {
        let engine = Engine::new(&config()).map_err(Error::engine)?;
        let precompiled = precompiled.map(|path| Precompiled::open(path, &engine));
        Ok(Self(Arc::new(Shared {
            cache: Cache::new(cache_directory, precompiled.transpose()?, &engine),
            is_warm: AtomicBool::new(false),
            engine,
            childs_engine: OnceLock::new(),
            module_linker: OnceLock::new(),
            component_linker: OnceLock::new(),
            programs: Mutex::default(),
            loading: BUNDLED.iter().map(|_| Mutex::default()).collect(),
        })))
    }

    /// Loads every bundled tool now, and compiles those that the cache lacks, so that no run has to
    /// wait for that.
    pub fn load_tools(&self) -> Result<()> {
        (BUNDLED.iter()).try_for_each(|module| self.bundled(module, &|_| {}).map(drop))
    }

    /// The program with this hash, whose wasm has `size` bytes. `wasm` is asked for them only if
    /// they must be compiled.
    pub(crate) fn program<W: AsRef<[u8]>>(
        &self,
        name: &str,
        hash: &Hash,
        size: u64,
        wasm: impl FnOnce() -> Result<W>,
        terms: Terms,
    ) -> Result<Program> {
        if let Some(module) = Bundled::with_hash(hash) {
            return self.bundled(module, terms.observer);
        }
        let gives_up = terms.admit(name, size)?;
        let compile = || self.compile_foreign(name, wasm()?.as_ref(), &gives_up, terms);
        self.load(name, hash, compile, &gives_up, terms.observer)
    }

    pub(crate) fn given(
        &self,
        name: &str,
        hash: &Hash,
        wasm: &[u8],
        terms: Terms,
    ) -> Result<Program> {
        self.program(name, hash, wasm.len() as u64, || Ok(wasm), terms)
    }

    pub(crate) fn bundled(&self, module: &Bundled, observer: &Observer) -> Result<Program> {
        let compile = || self.compile_bundled(module, observer);
        self.load_bundled(module, compile, observer)
    }

    fn load_bundled(
        &self,
        module: &Bundled,
        compile: impl FnOnce() -> Result<Compiled>,
        observer: &Observer,
    ) -> Result<Program> {
        let index = BUNDLED.iter().position(|other| other.hash == module.hash);
        let _loading = index.map(|index| self.0.loading[index].lock());
        let program = self.load(module.name, &module.hash, compile, &|| false, observer)?;
        Ok(Program {
            code_bytes: None,
            instance_bytes: INSTANCE_BYTES,
            ..program
        })
    }

    /// Starts loading a bundled module, and those of the commands that a script seems to use, on
    /// another thread. Returns false if `first` is loaded already, or some tool must be compiled.
    pub(crate) fn anticipate(&self, first: &'static Bundled, script: &[u8]) -> bool {
        let has = |module: &Bundled| self.0.cache.has(&module.hash);
        if self.programs().contains_key(&first.hash) || !BUNDLED.iter().all(has) {
            return false;
        }
        let words = script
            .split(|byte| !byte.is_ascii_alphanumeric())
            .take(ANTICIPATED_WORDS);
        let named = words.filter_map(|word| Bundled::serving(str::from_utf8(word).ok()?));
        let (runtime, modules) = (self.clone(), Vec::from_iter(once(first).chain(named)));
        let load = move || {
            // Compiling is left to the run, which can say why it takes so long.
            let refuse = || Err(Error::Cancelled);
            (modules.into_iter())
                .try_for_each(|module| runtime.load_bundled(module, refuse, &|_| {}).map(drop))
        };
        // Whatever fails here fails again for the run that needs it, which says so.
        std::thread::Builder::new().spawn(load).is_ok()
    }

    fn load(
        &self,
        name: &str,
        hash: &Hash,
        compile: impl FnOnce() -> Result<Compiled>,
        gives_up: &dyn Fn() -> bool,
        observer: &Observer,
    ) -> Result<Program> {
        if let Some(program) = self.programs().get(hash) {
            return Ok(program.clone());
        }
        let Shared { engine, cache, .. } = &*self.0;
        let compiled = cache.get_or_compile(engine, hash, compile, gives_up, observer)?;
        let program = (self.link(&compiled)).map_err(|reason| not_runnable(name, reason))?;
        let mut programs = self.programs();
        if programs.len() >= PROGRAMS_IN_MEMORY {
            programs.retain(|hash, _| Bundled::with_hash(hash).is_some());
        }
        programs.insert(*hash, program.clone());
        Ok(program)
    }

    /// Compiles the bundled tools that the cache lacks. In the middle of a run, that would look to
    /// its guests like seconds in which a tool hung.
    pub(crate) fn warm_cache(&self, observer: &Observer) -> Result<()> {
        if self.0.is_warm.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mut missing = BUNDLED
            .iter()
            .filter(|module| self.0.cache.lacks(&module.hash));
        missing.try_for_each(|module| self.bundled(module, observer).map(drop))?;
        self.0.is_warm.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn programs(&self) -> MutexGuard<'_, HashMap<Hash, Program>> {
        crate::lock(&self.0.programs)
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
        let len = |image: Range<*const u8>| image.end.addr() - image.start.addr();
        // What is not code describes the globals, segments and functions that each instance gets.
        let (code_bytes, text) = match compiled {
            Compiled::Module(module) => (len(module.image_range()), module.text()),
            Compiled::Component(component) => (len(component.image_range()), component.text()),
        };
        let instance_bytes = INSTANCE_BYTES + code_bytes - text.len();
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
                    instance_bytes,
                    code_bytes: Some(code_bytes),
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
                    instance_bytes: instance_bytes + HANDLE_BYTES,
                    code_bytes: Some(code_bytes),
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

fn config() -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .max_wasm_stack(WASM_STACK)
        .async_stack_size(WASM_STACK + HOST_STACK)
        .with_host_stack(Arc::new(Stacks))
        // A replay on another processor must compute the same bits.
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .wasm_exceptions(true)
        // Nothing reads backtraces, and their tables slow every start.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    config
}

fn not_runnable(name: &str, reason: String) -> Error {
    let name = name.to_owned();
    Error::NotRunnable { name, reason }
}
