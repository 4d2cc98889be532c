//! What the commands share.

pub mod backups;
pub mod console;
pub mod file;
pub mod mode;
pub mod options;
pub mod quoting;
pub mod size;
pub mod time;
pub mod version;
pub mod walk;
