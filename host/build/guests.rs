//! Builds the guest tools for wasm32-wasip1, and writes the table that embeds them.
//!
//! A published package has them prebuilt in `bundled/`, and `TAPEBOX_PREBUILT_GUESTS` may name
//! such a directory: for each module, `NAME.wasm` and its commands in `NAME.txt`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;

const TARGET: &str = "wasm32-wasip1";
const SOURCES: &str = "../guest-tools";
const PREBUILT: &str = "TAPEBOX_PREBUILT_GUESTS";
const COMPRESSION_LEVEL: i32 = 12;

struct Module {
    wasm: PathBuf,
    commands: PathBuf,
}

pub fn embed(out: &Path) -> Result<()> {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let mut modules = match env::var_os(PREBUILT) {
        Some(dir) => prebuilt(Path::new(&dir))?,
        None if Path::new("bundled").is_dir() => prebuilt(Path::new("bundled"))?,
        None => build(out)?,
    };
    modules.sort_by(|a, b| a.wasm.cmp(&b.wasm));
    let mut table = String::from("&[");
    for module in modules {
        let name = module.wasm.file_stem().unwrap_or_default();
        let commands = fs::read_to_string(&module.commands)?;
        let commands: Vec<_> = commands.split_whitespace().collect();
        let wasm = fs::read(&module.wasm)?;
        let packed = out.join(name).with_extension("zst");
        fs::write(&packed, zstd::bulk::compress(&wasm, COMPRESSION_LEVEL)?)?;
        let (hash, size) = (*blake3::hash(&wasm).as_bytes(), wasm.len());
        writeln!(
            table,
            "Bundled {{ name: {name:?}, commands: &{commands:?}, hash: {hash:?}, size: {size}, \
             packed: include_bytes!({packed:?}) }},"
        )?;
    }
    Ok(fs::write(out.join("bundled.rs"), table + "]")?)
}

fn prebuilt(dir: &Path) -> Result<Vec<Module>> {
    println!("cargo::rerun-if-changed={}", dir.display());
    let files = children(dir)?.into_iter();
    let modules = files
        .filter(|file| file.extension() == Some("wasm".as_ref()))
        .map(|wasm| Module {
            commands: wasm.with_extension("txt"),
            wasm,
        });
    Ok(modules.collect())
}

fn build(out: &Path) -> Result<Vec<Module>> {
    if !Path::new(SOURCES).is_dir() {
        return Err(
            "this package lacks the guest tools; make packages with scripts/package".into(),
        );
    }
    println!("cargo::rerun-if-changed={SOURCES}");
    println!("cargo::rerun-if-changed=../wit");
    require_target()?;
    // OUT_DIR is TARGET_DIR/PROFILE/build/PACKAGE/out. Every profile, and clippy, shares one build.
    let target_dir = out.ancestors().nth(4).unwrap_or(out).join("guest");
    // uucore's build script watches the first Cargo.lock above its output, which would otherwise
    // be the host's, and all of uutils would be rebuilt whenever that changes.
    fs::create_dir_all(&target_dir)?;
    if !target_dir.join("Cargo.lock").exists() {
        fs::write(target_dir.join("Cargo.lock"), "")?;
    }
    let status = Command::new(env::var_os("CARGO").ok_or("cargo sets CARGO")?)
        .args([
            "build",
            "--locked",
            "--release",
            "--workspace",
            "--target",
            TARGET,
            "--target-dir",
        ])
        .arg(&target_dir)
        .args(env::var("CARGO_HOME").map(hiding))
        .current_dir(SOURCES)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    if !status.success() {
        return Err("the guest tools did not build".into());
    }
    let built = target_dir.join(TARGET).join("release");
    let modules = children(Path::new(SOURCES))?
        .into_iter()
        .map(|package| Module {
            wasm: built
                .join(package.file_name().unwrap_or_default())
                .with_extension("wasm"),
            commands: package.join("commands.txt"),
        });
    Ok(modules.filter(|module| module.commands.is_file()).collect())
}

/// The option that keeps a directory's name out of the wasm, which goes into every store.
fn hiding(directory: String) -> String {
    let flag = format!("--remap-path-prefix={directory}=cargo");
    format!("--config=target.{TARGET}.rustflags=[{flag:?}]")
}

fn require_target() -> Result<()> {
    let printed = Command::new(env::var_os("RUSTC").ok_or("cargo sets RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    if Path::new(str::from_utf8(&printed.stdout)?.trim()).is_dir() {
        return Ok(());
    }
    Err(
        format!("the guest tools need Rust's {TARGET} target: run `rustup target add {TARGET}`")
            .into(),
    )
}

fn children(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(dir).map_err(|error| format!("{}: {error}", dir.display()))?;
    entries.map(|entry| Ok(entry?.path())).collect()
}
