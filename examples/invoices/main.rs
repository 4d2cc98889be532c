//! invoices

fn main() {}
