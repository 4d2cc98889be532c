//! The guest tools that the build script embeds.

use crate::error::{OnHost, Result};
use crate::store::Hash;

/// One module, which serves several commands.
pub(crate) struct Bundled {
    pub name: &'static str,
    pub commands: &'static [&'static str],
    pub hash: Hash,
    pub size: usize,
    /// The wasm as a Zstandard frame, which is how a store keeps it too.
    pub packed: &'static [u8],
}

pub(crate) static BUNDLED: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

impl Bundled {
    pub fn serving(command: &str) -> Option<&'static Self> {
        BUNDLED
            .iter()
            .find(|module| module.commands.contains(&command))
    }

    /// This release's [`Supplier`](crate::store::Supplier).
    pub fn supply(hash: &Hash) -> Result<Option<Vec<u8>>> {
        Ok(Self::with_hash(hash).map(|module| module.packed.to_vec()))
    }

    pub fn with_hash(hash: &Hash) -> Option<&'static Self> {
        BUNDLED.iter().find(|module| module.hash == *hash)
    }

    /// Every command, with the hash of its module. One with a colon is for the host alone.
    pub fn commands() -> impl Iterator<Item = (&'static str, Hash)> {
        BUNDLED.iter().flat_map(|module| {
            module
                .commands
                .iter()
                .filter(|command| !command.contains(':'))
                .map(|&command| (command, module.hash))
        })
    }

    pub fn wasm(&self) -> Result<Vec<u8>> {
        zstd::bulk::decompress(self.packed, self.size).on_host(self.name)
    }
}
