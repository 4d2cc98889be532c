//! One run's instance of a component, and the types of `wit/provider.wit`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use wasmtime::component::{
    Component, ComponentNamedList, ComponentType, Instance, InstancePre, Lift, Lower,
};
use wasmtime::{Trap, format_err};

use super::state::State;
use super::surroundings::Surroundings;
use crate::kernel::{Account, Alarm, Budget, Limit, size};
use crate::lock;
use crate::provider::{Attributes, NewEntry, Provider, ProviderLimits, Refusal, time_at};
use crate::wasi::{self, Process, Reactor};

const EXPORTS: &str = "tapebox:sys/provided-files@0.1.0";
/// What a call may pass beyond the largest file.
const SPARE_BYTES: usize = 1 << 20;

/// What an instance is made from.
#[derive(Clone)]
pub(super) struct Plan {
    pub component: Component,
    pub state: Option<PathBuf>,
    pub limits: ProviderLimits,
    /// Its fuel is that of each request.
    pub budget: Budget,
    pub alarm: Alarm,
}

impl Plan {
    /// Fails with the reason why the component is no provider.
    pub fn check(&self) -> Result<(), String> {
        if self.component.get_export_index(None, EXPORTS).is_none() {
            return Err(format!("it does not export {EXPORTS}"));
        }
        (self.link(&self.new_state()).map(drop))
            .map_err(|error| format!("it needs an import that tapebox does not provide: {error:#}"))
    }

    fn new_state(&self) -> Arc<State> {
        Arc::new(State::new(self.state.clone(), self.limits.timeout))
    }

    fn link(&self, state: &Arc<State>) -> wasmtime::Result<InstancePre<Process>> {
        let mut linker = wasi::component_linker(self.component.engine())?;
        state.link(&mut linker)?;
        linker.instantiate_pre(&self.component)
    }
}

pub(super) struct Sandboxed {
    plan: Plan,
    state: Arc<State>,
    /// None before the first request, and after one that did not return.
    live: Mutex<Option<Live>>,
}

struct Live {
    reactor: Reactor,
    account: Account,
    surroundings: Surroundings,
    instance: Option<Instance>,
}

impl Sandboxed {
    pub fn new(plan: Plan) -> Self {
        Self {
            state: plan.new_state(),
            plan,
            live: Mutex::default(),
        }
    }

    /// Makes a request, as one transaction on the state.
    fn call<P, T>(&self, name: &str, parameters: P, may_change: bool) -> Result<T, Refusal>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        T: Lift + Send + Sync + 'static,
    {
        let mut kept = lock(&self.live);
        let mut live = kept.take().unwrap_or_else(|| self.start());
        self.state.begin(may_change);
        let outcome = match self.run(&mut live, name, parameters) {
            Ok(answer) => {
                *kept = Some(live);
                answer.map_err(Refusal::from)
            }
            Err(error) => Err(self.explain(&error, &live)),
        };
        (self.state.end(outcome.is_ok()))
            .map_err(|error| Refusal::Failed(format!("the provider's state: {error}")))?;
        outcome
    }

    fn start(&self) -> Live {
        let account = Account::new(self.plan.budget);
        let largest = usize::try_from(self.plan.limits.max_size).unwrap_or(usize::MAX);
        let engine = self.plan.component.engine();
        Live {
            reactor: Reactor::new(engine, &account, largest.saturating_add(SPARE_BYTES)),
            account,
            surroundings: Surroundings::new(),
            instance: None,
        }
    }

    fn run<P, T>(
        &self,
        live: &mut Live,
        name: &str,
        parameters: P,
    ) -> wasmtime::Result<Result<T, Refused>>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        T: Lift + Send + Sync + 'static,
    {
        let (plan, started) = (&self.plan, Instant::now());
        let function = (plan.component.get_export_index(None, EXPORTS))
            .and_then(|interface| plan.component.get_export_index(Some(&interface), name))
            .ok_or_else(|| format_err!("it exports no function {name}"))?;
        live.surroundings.forget_output();
        live.reactor.drive(
            plan.budget.fuel,
            async |store| {
                let instance = match live.instance {
                    Some(instance) => instance,
                    None => (plan.link(&self.state)?.instantiate_async(&mut *store)).await?,
                };
                live.instance = Some(instance);
                let function = instance.get_typed_func::<P, (_,)>(&mut *store, &function)?;
                Ok(function.call_async(store, parameters).await?.0)
            },
            |call| live.surroundings.serve(call),
            || plan.alarm.has_rung() || started.elapsed() >= plan.limits.timeout,
        )
    }

    fn explain(&self, error: &wasmtime::Error, live: &Live) -> Refusal {
        let Budget { fuel, memory, .. } = self.plan.budget;
        let what = match (live.account.reached(), error.downcast_ref::<Trap>()) {
            (Some(Limit::Memory), _) => format!("reached its memory limit of {}", size(memory)),
            (Some(_), _) => "made too large a table".into(),
            (_, Some(Trap::OutOfFuel)) => format!("reached its fuel limit of {fuel}"),
            (_, Some(Trap::Interrupt)) => return self.plan.limits.too_slow(),
            _ => format!("failed: {error:#}\n{}", live.surroundings.last_output()),
        };
        Refusal::Failed(format!("the provider {what}"))
    }
}

impl Provider for Sandboxed {
    fn list(&self, path: &str) -> Result<Vec<(String, Attributes)>, Refusal> {
        let entries: Vec<(String, Described)> = self.call("list", (path,), false)?;
        let convert = |(name, described): (String, Described)| (name, described.into());
        Ok(entries.into_iter().map(convert).collect())
    }

    fn stat(&self, path: &str) -> Result<Attributes, Refusal> {
        (self.call::<_, Described>("stat", (path,), false)).map(Attributes::from)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Refusal> {
        self.call("read", (path,), false)
    }

    fn write(&self, path: &str, contents: &[u8], key: &str) -> Result<(), Refusal> {
        self.call("write", (path, contents, key), true)
    }

    fn create(&self, path: &str, entry: NewEntry, key: &str) -> Result<(), Refusal> {
        let entry = match entry {
            NewEntry::File(contents) => Made::File(contents.to_vec()),
            NewEntry::Directory => Made::Directory,
        };
        self.call("create", (path, entry, key), true)
    }

    fn remove(&self, path: &str, key: &str) -> Result<(), Refusal> {
        self.call("remove", (path, key), true)
    }
}

#[derive(ComponentType, Lift)]
#[component(record)]
struct Described {
    #[component(name = "is-directory")]
    is_directory: bool,
    modified: Option<u64>,
}

impl From<Described> for Attributes {
    fn from(described: Described) -> Self {
        let modified = (described.modified).and_then(|seconds| time_at(seconds as f64));
        Self::new(described.is_directory, modified)
    }
}

#[derive(ComponentType, Lower)]
#[component(variant)]
enum Made {
    #[component(name = "file")]
    File(Vec<u8>),
    #[component(name = "directory")]
    Directory,
}

#[derive(ComponentType, Lift)]
#[component(variant)]
enum Refused {
    #[component(name = "not-found")]
    NotFound,
    #[component(name = "denied")]
    Denied(String),
    #[component(name = "invalid")]
    Invalid(String),
    #[component(name = "failed")]
    Failed(String),
}

impl From<Refused> for Refusal {
    fn from(refused: Refused) -> Self {
        match refused {
            Refused::NotFound => Self::NotFound,
            Refused::Denied(message) => Self::Denied(message),
            Refused::Invalid(message) => Self::Invalid(message),
            Refused::Failed(message) => Self::Failed(message),
        }
    }
}
