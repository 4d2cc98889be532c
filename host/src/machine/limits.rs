use std::time::Duration;

/// What a run, or a replay, may use. Each limit is for all its processes together.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Limits {
    pub(crate) timeout: Option<Duration>,
    pub(crate) memory: Option<u64>,
}

impl Limits {
    /// Wall time, with sleeping and waiting for input. [`Duration::MAX`] means no limit.
    ///
    /// A run has 10 minutes by default. A replay has a minute plus ten times what the run took, up
    /// to an hour.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Bytes of linear memory and tables. A run has 1 GiB by default, and a replay 4 GiB.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = Some(bytes);
        self
    }

    pub(crate) fn for_run(&self) -> Budget {
        Budget {
            time: self.timeout.unwrap_or(Duration::from_secs(600)),
            memory: self.memory.unwrap_or(1 << 30),
        }
    }

    pub(crate) fn for_replay(&self, recorded: Duration) -> Budget {
        let generous = recorded
            .saturating_mul(10)
            .saturating_add(Duration::from_secs(60));
        Budget {
            time: self
                .timeout
                .unwrap_or(generous.min(Duration::from_secs(3600))),
            memory: self.memory.unwrap_or(4 << 30),
        }
    }
}

/// Limits with their defaults filled in.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub time: Duration,
    pub memory: u64,
}

impl Budget {
    pub fn out_of_time(self) -> String {
        format!("timed out after {:?} (--timeout)", self.time)
    }

    pub fn out_of_memory(self) -> String {
        let mebibytes = self.memory as f64 / f64::from(1 << 20);
        format!("stopped at the memory limit of {mebibytes} MiB (--memory)")
    }
}
