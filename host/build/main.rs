//! Embeds the guest tools in the library, and links the command for a quick start.

mod guests;
mod link;

use std::env;
use std::error::Error;
use std::path::PathBuf;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    guests::embed(&out)?;
    // Not worth failing for, as under a build tool that sets fewer variables than Cargo.
    let _ = link::for_quick_start(&out);
    Ok(())
}
