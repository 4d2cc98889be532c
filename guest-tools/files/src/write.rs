//! `file:write`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::IntoRawFd;

use crate::BLOCK_BYTES;
use crate::failure::Result;

pub fn write(path: &str) -> Result {
    // All of it comes first, so that input that breaks off never reaches a provider.
    let (mut blocks, mut block) = (Vec::new(), vec![0; BLOCK_BYTES]);
    while let count @ 1.. = io::stdin().read(&mut block)? {
        blocks.push(block[..count].to_vec());
    }
    let file = match (File::create(path), path.rsplit_once('/')) {
        (Err(error), Some((parent, _))) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(parent)?;
            File::create(path)?
        }
        (file, _) => file?,
    };
    fill(file, &blocks)
}

/// Writes the pieces and closes the file, which is when a provider accepts or refuses them.
pub fn fill(mut file: File, pieces: &[impl AsRef<[u8]>]) -> Result {
    for piece in pieces {
        file.write_all(piece.as_ref())?;
    }
    // SAFETY: the descriptor is this function's own, and is not used again.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error().into()),
    }
}
