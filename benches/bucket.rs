//! bucket

pub fn measure(_: &crate::Bench) {}
