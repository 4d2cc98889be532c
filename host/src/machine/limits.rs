use std::time::Duration;

use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::kernel::{Budget, MAX_ARGUMENT_BYTES, MAX_DESCRIPTORS, MAX_PROGRAM_BYTES};
use crate::vfs::MAX_PATH;

const RUN: Budget = Budget {
    time: Duration::from_secs(600),
    fuel: 10_000_000_000_000,
    memory: 1 << 30,
    table: 10_000_000,
    processes: 1024,
    descriptors: 1024,
    path: MAX_PATH as u64,
    arguments: 2 << 20,
    store: 4 << 30,
    output: 2 << 30,
    captured: 64 << 20,
    calls: 25_000_000,
    wasm: 256 << 20,
    compile_time: Duration::from_secs(120),
    compile_memory: 4 << 30,
};
/// Without it, a short timeout would keep a program from ever entering the cache.
const LEAST_COMPILE_TIME: Duration = Duration::from_secs(5);

/// What a run may use. Each limit is for all its processes together, unless it says otherwise.
///
/// A run that reaches one is stopped, keeps what it did, and names it in
/// [`Output::limit`](crate::Output::limit). The limits on descriptors, paths and arguments only make
/// a call fail, and those on compiling make a program not runnable.
///
/// A replay makes no calls of its own, so it heeds only the limits on time, fuel, memory, tables,
/// processes and compiling.
///
/// ```
/// # use std::time::Duration;
/// let limits = tapebox::Limits::default()
///     .timeout(Duration::from_secs(30))
///     .max_store(100 << 20);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Limits {
    timeout: Option<Duration>,
    fuel: Option<u64>,
    memory: Option<u64>,
    table: Option<u64>,
    processes: Option<u64>,
    descriptors: Option<u64>,
    path: Option<u64>,
    arguments: Option<u64>,
    store: Option<u64>,
    output: Option<u64>,
    calls: Option<u64>,
    wasm: Option<u64>,
    compile_timeout: Option<Duration>,
    compile_memory: Option<u64>,
}

impl Limits {
    /// Wall time, with sleeping and waiting for input or output. [`Duration::MAX`] means no limit.
    ///
    /// A run has 10 minutes by default. A replay has a minute plus ten times what the run took, up
    /// to an hour.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Units of computing, about one for each wasm instruction. A run has 10¹³ by default, and a
    /// replay no limit.
    pub fn fuel(mut self, units: u64) -> Self {
        self.fuel = Some(units);
        self
    }

    /// Bytes of linear memory and tables, and of what the host holds for them beyond 16 MiB, such as
    /// stacks and pipes. A run has 1 GiB by default, and a replay 4 GiB.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = Some(bytes);
        self
    }

    /// Elements of any one table. A run has 10 million by default, and a replay no limit.
    pub fn max_table(mut self, elements: u64) -> Self {
        self.table = Some(elements);
        self
    }

    /// Processes that are alive at once. A run has 1,024 by default, and a replay 4,096.
    pub fn max_processes(mut self, count: u64) -> Self {
        self.processes = Some(count);
        self
    }

    /// Descriptors of any one process: 1,024 by default, and at most 65,536.
    pub fn max_descriptors(mut self, count: u64) -> Self {
        self.descriptors = Some(count);
        self
    }

    /// Bytes of a path with its closing NUL: 4,096 by default, which is also the most.
    pub fn max_path(mut self, bytes: u64) -> Self {
        self.path = Some(bytes);
        self
    }

    /// Bytes of one program's arguments and variables, with 9 more for each: 2 MiB by default, and
    /// at most 16 MiB.
    pub fn max_arguments(mut self, bytes: u64) -> Self {
        self.arguments = Some(bytes);
        self
    }

    /// Bytes that the run adds to the store's file, with its tape and journal: 4 GiB by default. The
    /// wasm of the first program and of bundled tools does not count.
    pub fn max_store(mut self, bytes: u64) -> Self {
        self.store = Some(bytes);
        self
    }

    /// Bytes of standard output and error. The default is 2 GiB, of which 64 MiB may be captured
    /// rather than streamed.
    pub fn max_output(mut self, bytes: u64) -> Self {
        self.output = Some(bytes);
        self
    }

    /// System calls: 25 million by default.
    pub fn max_calls(mut self, count: u64) -> Self {
        self.calls = Some(count);
        self
    }

    /// Bytes of any one program that is not bundled: 256 MiB by default, and at most 512 MiB.
    pub fn max_wasm(mut self, bytes: u64) -> Self {
        self.wasm = Some(bytes);
        self
    }

    /// Wall time to compile any one program that is not bundled. The default is the
    /// [`timeout`](Self::timeout), but no less than 5 seconds and no more than 2 minutes.
    pub fn compile_timeout(mut self, timeout: Duration) -> Self {
        self.compile_timeout = Some(timeout);
        self
    }

    /// Bytes of memory to compile any one program that is not bundled: 4 GiB by default. Only Linux
    /// enforces it.
    pub fn compile_memory(mut self, bytes: u64) -> Self {
        self.compile_memory = Some(bytes);
        self
    }

    pub(crate) fn for_run(&self) -> Result<Budget> {
        self.over(RUN)
    }

    pub(crate) fn for_replay(&self, recorded: Duration) -> Result<Budget> {
        let generous = recorded
            .saturating_mul(10)
            .saturating_add(Duration::from_secs(60));
        self.over(Budget {
            time: generous.min(Duration::from_secs(3600)),
            fuel: u64::MAX,
            memory: 4 << 30,
            table: u64::MAX,
            processes: 4096,
            ..RUN
        })
    }

    /// The limits as the row that ends a run has them.
    pub(crate) fn for_row(&self) -> Map<String, Value> {
        let milliseconds = |time: Duration| u64::try_from(time.as_millis()).ok();
        let unusual = |given: Option<u64>, default| given.filter(|&given| given != default);
        let compile_timeout = self
            .compile_timeout
            .filter(|&time| time != RUN.compile_time);
        let limits = [
            ("timeout_ms", milliseconds(self.timeout.unwrap_or(RUN.time))),
            ("memory", self.memory.or(Some(RUN.memory))),
            ("fuel", unusual(self.fuel, RUN.fuel)),
            ("max_table", unusual(self.table, RUN.table)),
            ("max_processes", unusual(self.processes, RUN.processes)),
            (
                "max_descriptors",
                unusual(self.descriptors, RUN.descriptors),
            ),
            ("max_path", unusual(self.path, RUN.path)),
            ("max_arguments", unusual(self.arguments, RUN.arguments)),
            ("max_store", unusual(self.store, RUN.store)),
            ("max_output", unusual(self.output, RUN.output)),
            ("max_calls", unusual(self.calls, RUN.calls)),
            ("max_wasm", unusual(self.wasm, RUN.wasm)),
            ("compile_timeout_ms", compile_timeout.and_then(milliseconds)),
            (
                "compile_memory",
                unusual(self.compile_memory, RUN.compile_memory),
            ),
        ];
        let given = |(name, value): (&str, Option<u64>)| Some((name.into(), value?.into()));
        limits.into_iter().filter_map(given).collect()
    }

    fn over(&self, defaults: Budget) -> Result<Budget> {
        let ranges = [
            ("--max-processes", self.processes, 1, u32::MAX.into()),
            (
                "--max-descriptors",
                self.descriptors,
                4,
                MAX_DESCRIPTORS as u64,
            ),
            ("--max-path", self.path, 2, MAX_PATH as u64),
            (
                "--max-arguments",
                self.arguments,
                0,
                MAX_ARGUMENT_BYTES as u64,
            ),
            ("--max-wasm", self.wasm, 0, MAX_PROGRAM_BYTES),
        ];
        for (flag, given, least, most) in ranges {
            if given.is_some_and(|given| !(least..=most).contains(&given)) {
                return Err(Error::invalid(format!(
                    "{flag} must be from {least} to {most}"
                )));
            }
        }
        let compile_time = (self.timeout.unwrap_or(Duration::MAX))
            .clamp(LEAST_COMPILE_TIME, defaults.compile_time);
        Ok(Budget {
            time: self.timeout.unwrap_or(defaults.time),
            fuel: self.fuel.unwrap_or(defaults.fuel),
            memory: self.memory.unwrap_or(defaults.memory),
            table: self.table.unwrap_or(defaults.table),
            processes: self.processes.unwrap_or(defaults.processes),
            descriptors: self.descriptors.unwrap_or(defaults.descriptors),
            path: self.path.unwrap_or(defaults.path),
            arguments: self.arguments.unwrap_or(defaults.arguments),
            store: self.store.unwrap_or(defaults.store),
            output: self.output.unwrap_or(defaults.output),
            captured: self.output.unwrap_or(defaults.captured),
            calls: self.calls.unwrap_or(defaults.calls),
            wasm: self.wasm.unwrap_or(defaults.wasm),
            compile_time: self.compile_timeout.unwrap_or(compile_time),
            compile_memory: self.compile_memory.unwrap_or(defaults.compile_memory),
        })
    }
}
