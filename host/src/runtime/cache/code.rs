//! A file of one program's native code, followed by a checksum.

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;

use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use crate::runtime::Compiled;
use crate::store::Hash;

/// `program` is the hash of its wasm.
pub(super) fn write(mut file: &File, program: &Hash, code: &[u8]) -> io::Result<()> {
    file.write_all(code)?;
    file.write_all(hasher(program).update(code).finalize().as_bytes())?;
    file.sync_data()
}

pub(super) fn is_whole(mut file: &File, metadata: &Metadata, program: &Hash) -> io::Result<bool> {
    let (mut hasher, mut checksum) = (hasher(program), Hash::default());
    let Some(len) = metadata.len().checked_sub(checksum.len() as u64) else {
        return Ok(false);
    };
    hasher.update_reader(file.take(len))?;
    file.read_exact(&mut checksum)?;
    Ok(hasher.finalize() == checksum)
}

/// Fails if the code is for another engine or processor.
///
/// # Safety
///
/// The file must hold an engine's own output, and must not change while it is in use.
pub(super) unsafe fn map(engine: &Engine, file: &File) -> wasmtime::Result<Compiled> {
    // A component is mapped only by a path, and this one leads to the verified file.
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    // SAFETY: the caller vouches for the file.
    unsafe {
        Module::deserialize_open_file(engine, file.try_clone()?)
            .map(Compiled::Module)
            .or_else(|error| {
                let component = Component::deserialize_file(engine, path);
                component.map(Compiled::Component).map_err(|_| error)
            })
    }
}

/// Keyed, so that one program's code cannot pass for another's.
fn hasher(program: &Hash) -> blake3::Hasher {
    blake3::Hasher::new_keyed(program)
}
