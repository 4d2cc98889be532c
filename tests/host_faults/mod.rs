//! Faults that other WASI hosts have shipped. Preview 1 meets them through the guest `syscalls`, and
//! preview 2 through the scenarios of the guest `faults`.

mod access;
mod cancellation;
mod greed;
mod values;

use std::sync::LazyLock;

use crate::support::{Outcome, Store, component};

static COMPONENT: LazyLock<String> = LazyLock::new(|| component("faults"));

fn scenario(store: &Store, options: &[&str], name: &str) -> Outcome {
    store.run(&[options, &[&COMPONENT, name]].concat())
}
