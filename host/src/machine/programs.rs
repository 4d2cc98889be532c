//! The programs of one run, each compiled and kept as a payload.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::error::{Error, Result};
use crate::event::{Event, Observer};
use crate::kernel::{Executable, Loaded, Loader};
use crate::runtime::{Bundled, Program, Runtime};
use crate::store::{Db, Hash, PayloadId};
use crate::wasi::Code;

pub(crate) struct Programs<'a> {
    runtime: &'a Runtime,
    db: &'a Db,
    pub(super) observer: &'a Observer,
    loaded: RefCell<HashMap<Hash, Loaded>>,
    code: RefCell<HashMap<PayloadId, Code>>,
}

impl<'a> Programs<'a> {
    pub fn new(runtime: &'a Runtime, db: &'a Db, observer: &'a Observer) -> Self {
        Self {
            runtime,
            db,
            observer,
            loaded: RefCell::default(),
            code: RefCell::default(),
        }
    }

    /// Compiles a program and puts it in the store, unless it is there already.
    pub fn add(&self, name: &str, hash: &Hash, wasm: Option<&[u8]>) -> Result<Loaded> {
        if let Some(&loaded) = self.loaded.borrow().get(hash) {
            return Ok(loaded);
        }
        let (id, program) = match (wasm, Bundled::with_hash(hash)) {
            (Some(wasm), _) => {
                let program = self
                    .runtime
                    .program(name, hash, || Ok(wasm), self.observer)?;
                (self.db.save_payload(wasm)?.0, program)
            }
            (None, Some(module)) => {
                let id = match self.db.find_payload(hash)? {
                    Some(id) => id,
                    None => self.db.insert_payload(hash, module.size, module.packed)?,
                };
                (id, self.runtime.bundled(module, self.observer)?)
            }
            (None, None) => (self.db.payload_with_hash(hash)?, self.stored(name, hash)?),
        };
        let loaded = Loaded {
            program: id,
            rules: program.rules,
        };
        self.loaded.borrow_mut().insert(*hash, loaded);
        self.code.borrow_mut().insert(id, program.code);
        Ok(loaded)
    }

    /// A program whose wasm is in the store.
    pub fn stored(&self, name: &str, hash: &Hash) -> Result<Program> {
        let name = Bundled::with_hash(hash).map_or(name, |module| module.name);
        self.runtime.program(
            name,
            hash,
            || self.db.load_payload_by_hash(hash),
            self.observer,
        )
    }

    pub(super) fn code(&self, id: PayloadId) -> Result<Code> {
        if let Some(code) = self.code.borrow().get(&id) {
            return Ok(code.clone());
        }
        let code = self
            .stored("a recorded program", &self.db.payload_hash(id)?)?
            .code;
        self.code.borrow_mut().insert(id, code.clone());
        Ok(code)
    }
}

impl Loader for Programs<'_> {
    fn load(&self, name: &str, executable: Executable) -> Result<Option<Loaded>> {
        let added = match &executable {
            Executable::Tool(hash) => self.add(name, hash, None),
            Executable::Wasm(wasm) => self.add(name, blake3::hash(wasm).as_bytes(), Some(wasm)),
        };
        match added {
            // The guest gets only an errno, which cannot name a missing import.
            Err(error @ Error::NotRunnable { .. }) => {
                (self.observer)(Event::Warning(&error.to_string()));
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
