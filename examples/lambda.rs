//! lambda

fn main() {}
