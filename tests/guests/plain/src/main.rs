//! Work on a large file by a program that knows nothing of tapebox, for the benchmark.
//!
//! Usage: `plain sha256|deflate|copy FROM TO`

use std::fs::File;
use std::io::{self, Read, Write};

use miniz_oxide::deflate::compress_to_vec;
use sha2::{Digest, Sha256};

const BLOCK: u64 = 1 << 20;

fn main() -> io::Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let (from, mut to) = (File::open(&arguments[2])?, File::create(&arguments[3])?);
    let (mut block, mut hasher) = (Vec::with_capacity(BLOCK as usize), Sha256::new());
    while (&from).take(BLOCK).read_to_end(&mut block)? > 0 {
        match arguments[1].as_str() {
            "sha256" => hasher.update(&block),
            "deflate" => to.write_all(&compress_to_vec(&block, 6))?,
            _ => to.write_all(&block)?,
        }
        block.clear();
    }
    if arguments[1] == "sha256" {
        to.write_all(&hasher.finalize())?;
    }
    to.sync_all()
}
