//! Faults that other WASI hosts have shipped.
