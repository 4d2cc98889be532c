//! serve

pub fn measure(_: &crate::Bench) {}
