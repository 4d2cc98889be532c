//! The end-to-end tests. They are one binary, since linking each would take longer than running it.

mod components;
mod coreutils;
mod interface;
mod scripts;
mod support;
