//! `cp`, `mv` and `ln`. On WASI, uutils' own lose modes and hard links, cannot move between mounts,
//! and remove a file before they know that its replacement can be made.

mod copier;
pub mod cp;
pub mod ln;
pub mod mv;
mod placement;
