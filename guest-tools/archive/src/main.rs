//! `tar`, `zip` and the compressors.

mod compressors;
mod gzip;
mod system;
mod tar;
mod zgrep;
mod zip;

use tapebox_toolkit::Tool;

fn main() {
    tapebox_toolkit::main(&[
        Tool::new("tar", tar::run, 2),
        Tool::new("gzip", gzip::run, 1),
        Tool::new("gunzip", gzip::run, 1),
        Tool::new("zcat", gzip::run, 1),
        Tool::new("zgrep", zgrep::run, 2),
        Tool::new("zegrep", zgrep::run, 2),
        Tool::new("zfgrep", zgrep::run, 2),
        Tool::new("bzip2", compressors::run, 1),
        Tool::new("bunzip2", compressors::run, 1),
        Tool::new("bzcat", compressors::run, 1),
        Tool::new("xz", compressors::run, 1),
        Tool::new("unxz", compressors::run, 1),
        Tool::new("xzcat", compressors::run, 1),
        Tool::new("zstd", compressors::run, 1),
        Tool::new("unzstd", compressors::run, 1),
        Tool::new("zstdcat", compressors::run, 1),
        Tool::new("zip", zip::pack::run, 18),
        Tool::new("unzip", zip::unpack::run, 2),
    ])
}
