//! `cp` and `mv`. On WASI, uutils' own lose modes and hard links, and cannot move between mounts.

mod copier;
pub mod cp;
pub mod mv;
mod placement;
