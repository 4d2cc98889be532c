//! Wild calls to WASI preview 1 alone, and so under WASI's path rules.

use wild::{Plan, Wild, preview1};

fn main() {
    let tables = [preview1::FUNCTIONS];
    Wild::new(Plan::from_arguments(&tables)).run(&tables);
}
