//! A provider that is a wasm component, of the world in `wit/provider.wit`.

mod instance;
mod state;
mod surroundings;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use wasmtime::component::Component;

use self::instance::{Plan, Sandboxed};
use super::{Files, ProviderLimits};
use crate::error::{Error, Result};
use crate::kernel::Budget;
use crate::lock;
use crate::mount::{Mount, Server, Site};
use crate::runtime::Terms;
use crate::vfs::Filesystem;

/// A sandboxed provider: a wasm component of the world `provider` in `wit/provider.wit`.
///
/// Each run has an instance of its own, with clocks and random numbers but no files or network.
#[must_use]
pub struct ComponentProvider {
    wasm: Vec<u8>,
    state: Option<PathBuf>,
    limits: ProviderLimits,
    fuel: u64,
    memory: u64,
    compiled: Mutex<Option<Component>>,
}

impl ComponentProvider {
    /// The first run that mounts it compiles it, under that run's limits on compiling.
    pub fn new(wasm: impl Into<Vec<u8>>) -> Self {
        Self {
            wasm: wasm.into(),
            state: None,
            limits: ProviderLimits::default(),
            fuel: 10_000_000_000,
            memory: 256 << 20,
            compiled: Mutex::default(),
        }
    }

    /// The host file in which the component keeps what is to outlast a run. It is made at the
    /// first change. Without one, the component can keep nothing.
    pub fn state(mut self, file: impl Into<PathBuf>) -> Self {
        self.state = Some(file.into());
        self
    }

    /// Replaces the default limits.
    pub fn with_limits(mut self, limits: ProviderLimits) -> Self {
        self.limits = limits;
        self
    }

    /// About how many instructions one request may take: ten billion by default.
    pub fn fuel(mut self, fuel: u64) -> Self {
        self.fuel = fuel;
        self
    }

    /// The memory of an instance, in bytes: 256 MiB by default.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = bytes;
        self
    }

    fn compile(&self, name: &str, site: &Site) -> Result<Component> {
        if let Some(component) = lock(&self.compiled)
            .clone()
            .filter(|kept| site.runtime.made(kept))
        {
            return Ok(component);
        }
        let terms = Terms {
            budget: site.account.budget(),
            alarm: &site.alarm,
            observer: site.observer,
        };
        let component = site.runtime.component(name, &self.wasm, terms)?;
        Ok(lock(&self.compiled).insert(component).clone())
    }
}

impl Mount {
    /// Like [`Mount::provider`], for a provider that is a wasm component.
    pub fn component(provider: ComponentProvider) -> Self {
        Self::served(provider)
    }
}

impl Server for ComponentProvider {
    fn kind(&self) -> &'static str {
        "provider"
    }

    fn can_write(&self) -> bool {
        true
    }

    fn attach<'run>(&self, site: Site<'run>) -> Result<Box<dyn Filesystem + 'run>> {
        let name = format!("the provider at {}", site.path);
        let plan = Plan {
            component: self.compile(&name, &site)?,
            state: self.state.clone(),
            limits: self.limits,
            budget: Budget {
                fuel: self.fuel,
                memory: self.memory,
                ..*site.account.budget()
            },
            alarm: site.alarm.clone(),
        };
        (plan.check()).map_err(|reason| Error::NotRunnable { name, reason })?;
        let factory = Arc::new(move || Arc::new(Sandboxed::new(plan.clone())) as _);
        Ok(Box::new(Files::new(site, self.limits, factory)))
    }
}

impl fmt::Debug for ComponentProvider {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ComponentProvider")
            .field("state", &self.state)
            .finish_non_exhaustive()
    }
}
