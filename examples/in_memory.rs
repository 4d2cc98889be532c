//! in_memory

fn main() {}
