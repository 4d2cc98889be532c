//! with_tokio

fn main() {}
