//! `tapebox precompile`.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use tapebox::Precompile;

use crate::console;

#[derive(Args)]
pub struct PrecompileOptions {
    /// Where the code goes. A tapebox with TAPEBOX_PRECOMPILED set to it compiles none of this
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Programs or providers to compile besides the bundled tools
    #[arg(value_name = "WASM")]
    tools: Vec<PathBuf>,
    /// `native` for this processor, or a triple [default: any processor of this architecture]
    #[arg(long)]
    target: Option<String>,
}

pub fn precompile(options: &PrecompileOptions) -> anyhow::Result<u8> {
    let mut precompile = Precompile::new();
    if let Some(target) = &options.target {
        precompile = precompile.target(target);
    }
    for path in &options.tools {
        let name = path.display().to_string();
        let wasm = fs::read(path).with_context(|| name.clone())?;
        precompile = precompile.tool(name, wasm);
    }
    let directory = &options.directory;
    console::say(format_args!("compiling into {}...", directory.display()));
    precompile.write(directory)?;
    Ok(0)
}
