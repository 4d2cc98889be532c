//! What Prometheus is told. No label has a value that a client chooses.

use std::time::Instant;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tapebox::State;

use super::admission::Admission;

const SECONDS: [f64; 14] = [
    0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0,
];
/// The usual status for a request whose client left before the answer.
const CLIENT_LEFT: u16 = 499;

type Label<V = &'static str> = [(&'static str, V); 1];

pub struct Metrics {
    registry: Registry,
    requests: Family<(Label, Label<u16>), Counter>,
    durations: Family<Label, Histogram>,
    runs: Family<Label, Counter>,
    in_flight: Gauge,
    busy_workers: Gauge,
}

/// Counts a request when it is dropped.
pub struct Measurement<'a> {
    metrics: &'a Metrics,
    operation: &'static str,
    started: Instant,
    pub status: u16,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("tapebox"),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            runs: Family::default(),
            in_flight: Gauge::default(),
            busy_workers: Gauge::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("requests", "Requests that ended", metrics.requests.clone());
        registry.register(
            "request_duration_seconds",
            "Time until the answer began",
            metrics.durations.clone(),
        );
        registry.register("runs", "Scripts, by how they ended", metrics.runs.clone());
        registry.register(
            "requests_in_flight",
            "Requests for stores that wait, are worked on or are being answered",
            metrics.in_flight.clone(),
        );
        registry.register(
            "workers_busy",
            "Requests that are worked on",
            metrics.busy_workers.clone(),
        );
        metrics
    }

    pub fn measure(&self, operation: &'static str) -> Measurement<'_> {
        Measurement {
            metrics: self,
            operation,
            started: Instant::now(),
            status: CLIENT_LEFT,
        }
    }

    pub fn count_run(&self, state: State) {
        self.runs.get_or_create(&[("state", state.as_str())]).inc();
    }

    pub fn text(&self, admission: &Admission) -> String {
        self.in_flight.set(admission.requests() as i64);
        self.busy_workers.set(admission.busy_workers() as i64);
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}

impl Drop for Measurement<'_> {
    fn drop(&mut self) {
        let operation = [("operation", self.operation)];
        let labels = (operation, [("status", self.status)]);
        self.metrics.requests.get_or_create(&labels).inc();
        let seconds = self.started.elapsed().as_secs_f64();
        (self.metrics.durations.get_or_create(&operation)).observe(seconds);
    }
}
