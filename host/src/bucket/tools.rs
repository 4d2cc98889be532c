//! The bundled tools. A store has only their hashes, and the bucket has each once, for all stores
//! and for releases that bundle other ones.

use std::sync::Arc;

use super::Worker;
use crate::error::{Error, Result};
use crate::runtime::{BUNDLED, Bundled};
use crate::store::{Hash, Supplier};

const DIRECTORY: &str = "tools";

impl Worker {
    pub(super) fn upload_tools(&self) -> Result<()> {
        let present = self.client.list(DIRECTORY, None, usize::MAX)?;
        let is_present = |hash| present.iter().any(|tool| tool.name == hex::encode(hash));
        let missing = BUNDLED.iter().filter(|module| !is_present(module.hash));
        (self.client).put_all(missing.map(|module| (key(&module.hash), module.packed.to_vec())))
    }

    pub(super) fn tools(self: &Arc<Self>) -> Arc<Supplier> {
        let worker = self.clone();
        Arc::new(move |hash| match Bundled::supply(hash)? {
            None => worker.fetch_tool(hash).map(Some),
            packed => Ok(packed),
        })
    }

    fn fetch_tool(&self, hash: &Hash) -> Result<Vec<u8>> {
        let missing = || Error::damaged(format!("{}/{} is missing", self.client.url, key(hash)));
        Ok(self.client.get(&key(hash))?.ok_or_else(missing)?.bytes)
    }
}

fn key(hash: &Hash) -> String {
    format!("{DIRECTORY}/{}", hex::encode(hash))
}
