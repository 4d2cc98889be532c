//! embedding

pub fn measure(_: &crate::Bench) {}
