//! What a component can make the host copy or keep.
//!
//! Strings and lists arrive as places in the guest's memory, and only a bounded part is copied. The
//! ceilings are constants, since a replay must meet them at the same call.

use wasmtime::StoreContextMut;
use wasmtime::component::{Resource, WasmList, WasmStr};

use super::Failure;
use super::io::Pollable;
use crate::kernel::MAX_WAITS;
use crate::vfs::MAX_PATH;
use crate::wasi::Process;

/// Room for the largest poll, and for streams and pollables on thousands of descriptors.
const MAX_RESOURCES: u32 = 16_384;

pub(super) type Context<'a> = StoreContextMut<'a, Process>;

/// Cuts a path that is too long to a length that still is.
pub(super) fn cut_path(store: &mut Context, path: WasmStr) -> wasmtime::Result<String> {
    let path = path.to_str(&*store)?;
    Ok(path[..path.ceil_char_boundary(MAX_PATH)].to_owned())
}

/// Cuts a list that is too long to a length that still is.
pub(super) fn cut_pollables(
    store: &mut Context,
    pollables: WasmList<Resource<Pollable>>,
) -> wasmtime::Result<Vec<Resource<Pollable>>> {
    pollables.iter(store)?.take(MAX_WAITS + 1).collect()
}

/// Copies at most `most` bytes, from `start` on.
pub(super) fn piece(store: &Context, bytes: &WasmList<u8>, start: usize, most: usize) -> Vec<u8> {
    let rest = &bytes.as_le_slice(store)[start..];
    rest[..rest.len().min(most)].to_vec()
}

impl Process {
    /// Makes a resource. Most functions that do so have no way to fail, so one too many is a trap.
    pub(super) fn hold<T: Send + 'static>(&mut self, value: T) -> Result<Resource<T>, Failure> {
        let resource = self.resources.push(value)?;
        // The table takes a new index only when all the lower ones are in use.
        if resource.rep() >= MAX_RESOURCES {
            return Err(Failure::trap(&format!(
                "a component may hold at most {MAX_RESOURCES} streams, pollables and other resources"
            )));
        }
        Ok(resource)
    }
}
