//! databases

pub fn measure(_: &crate::Bench) {}
