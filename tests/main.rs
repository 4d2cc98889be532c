//! The end-to-end tests. They are one binary, since linking each would take longer than running it.

mod bad_calls;
mod check;
mod components;
mod coreutils;
mod durability;
mod get_confinement;
mod history;
mod interface;
mod keys;
mod library;
mod limits;
mod preview1;
mod processes;
mod prompt;
mod random_files;
mod refusals;
mod replay;
mod rows;
mod run_options;
mod scripts;
mod sdk;
mod sql;
mod streams;
mod support;
mod tools;
mod transfer;
