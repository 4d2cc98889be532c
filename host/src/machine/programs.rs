//! The programs of one run, each compiled and kept as a payload.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::error::{Error, Result};
use crate::event::{Event, Observer};
use crate::kernel::{Account, Alarm, Budget, Charge, Executable, Holder, Loaded, Loader};
use crate::runtime::{Bundled, Program, Runtime, Terms};
use crate::store::{Db, Hash, PayloadId};

/// Guests cause warnings, which the limit on their output does not cover.
const MAX_WARNINGS: u32 = 100;
/// Each program also takes a descriptor and mappings of the host's, however small it is.
const LEAST_CODE_BYTES: usize = 1 << 20;

pub(crate) struct Programs<'a> {
    runtime: &'a Runtime,
    db: &'a Db,
    pub(super) observer: &'a Observer,
    pub account: Account,
    pub alarm: Alarm,
    loaded: RefCell<HashMap<Hash, Loaded>>,
    by_id: RefCell<HashMap<PayloadId, Program>>,
    /// For the code of the programs that guests brought.
    code: RefCell<Charge>,
    bundled_bytes: Cell<u64>,
    compile_time: Cell<Duration>,
    warnings: Cell<u32>,
}

impl<'a> Programs<'a> {
    pub fn new(
        runtime: &'a Runtime,
        db: &'a Db,
        observer: &'a Observer,
        budget: Budget,
        alarm: Alarm,
    ) -> Self {
        let account = Account::new(budget);
        Self {
            runtime,
            db,
            observer,
            code: account.charge(Holder::Host, 0).into(),
            account,
            alarm,
            loaded: RefCell::default(),
            by_id: RefCell::default(),
            bundled_bytes: Cell::default(),
            compile_time: Cell::default(),
            warnings: Cell::default(),
        }
    }

    /// Compiles a program and puts it in the store, unless it is there already.
    pub fn add(&self, name: &str, hash: &Hash, wasm: Option<&[u8]>) -> Result<Loaded> {
        if let Some(&loaded) = self.loaded.borrow().get(hash) {
            return Ok(loaded);
        }
        let (id, program) = match (wasm, Bundled::with_hash(hash)) {
            (Some(wasm), _) => {
                let program = self.given(name, hash, wasm)?;
                (self.db.save_payload(wasm)?.0, program)
            }
            (None, Some(module)) => {
                let program = self.runtime.bundled(module, self.observer)?;
                (self.save_bundled(module)?, program)
            }
            (None, None) => (self.db.payload_with_hash(hash)?, self.stored(name, hash)?),
        };
        let loaded = Loaded {
            program: id,
            rules: program.rules,
        };
        self.loaded.borrow_mut().insert(*hash, loaded);
        self.keep(id, program);
        Ok(loaded)
    }

    pub fn given(&self, name: &str, hash: &Hash, wasm: &[u8]) -> Result<Program> {
        self.runtime.given(name, hash, wasm, self.terms())
    }

    /// A program whose wasm is in the store.
    pub fn stored(&self, name: &str, hash: &Hash) -> Result<Program> {
        let (size, started) = (self.db.payload_size(hash)?, Instant::now());
        let wasm = || self.db.load_payload_by_hash(hash);
        let program = self.runtime.program(name, hash, size, wasm, self.terms());
        self.compile_time.update(|time| time + started.elapsed());
        program
    }

    pub fn with_id(&self, id: PayloadId) -> Result<Program> {
        if let Some(program) = self.by_id.borrow().get(&id) {
            return Ok(program.clone());
        }
        let program = self.stored("a recorded program", &self.db.payload_hash(id)?)?;
        self.keep(id, program.clone());
        Ok(program)
    }

    /// How long the programs in the store have taken to load.
    pub(super) fn compile_time(&self) -> Duration {
        self.compile_time.get()
    }

    fn terms(&self) -> Terms<'_> {
        Terms {
            budget: self.account.budget(),
            alarm: &self.alarm,
            observer: self.observer,
        }
    }

    fn save_bundled(&self, module: &Bundled) -> Result<PayloadId> {
        if let Some(id) = self.db.find_payload(&module.hash)? {
            return Ok(id);
        }
        let before = self.db.file_size()?;
        let id = (self.db).insert_tool(&module.hash, module.size, module.packed)?;
        let added = self.db.file_size()?.saturating_sub(before);
        self.bundled_bytes.update(|bytes| bytes + added);
        Ok(id)
    }

    fn keep(&self, id: PayloadId, program: Program) {
        let mut by_id = self.by_id.borrow_mut();
        // The first program is the user's choice.
        if let Some(bytes) = program.code_bytes.filter(|_| !by_id.is_empty()) {
            self.code.borrow_mut().add(bytes.max(LEAST_CODE_BYTES));
        }
        by_id.insert(id, program);
    }
}

impl Loader for Programs<'_> {
    fn load(&self, name: &str, executable: Executable) -> Result<Option<Loaded>> {
        let added = match &executable {
            Executable::Tool(hash) => self.add(name, hash, None),
            Executable::Wasm(hash, wasm) => self.add(name, hash, Some(wasm)),
        };
        match added {
            Err(Error::NotRunnable { .. }) if self.alarm.has_rung() => Ok(None),
            // The guest gets only an errno, which cannot name a missing import.
            Err(error @ Error::NotRunnable { .. }) => {
                self.warn(&error.to_string());
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn bundled_bytes(&self) -> u64 {
        self.bundled_bytes.get()
    }

    fn warn(&self, message: &str) {
        let count = self.warnings.get();
        if count <= MAX_WARNINGS {
            self.warnings.set(count + 1);
            (self.observer)(Event::Warning(match count {
                MAX_WARNINGS => "further warnings about this run are left out",
                _ => message,
            }));
        }
    }
}
