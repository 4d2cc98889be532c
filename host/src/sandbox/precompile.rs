//! Compiling tools ahead of time, for a deployment.

use std::fmt;
use std::path::Path;

use crate::error::Result;
use crate::machine::Limits;
use crate::runtime;

/// Tools to compile ahead of time, for [`Runtime::precompiled`](crate::Runtime::precompiled): the bundled ones, and any that are
/// added. By default the code runs on every processor of this machine's architecture.
///
/// ```no_run
/// // While building the deployment:
/// tapebox::Precompile::new().write("dist/tools")?;
/// // In it:
/// let runtime = tapebox::Runtime::precompiled("dist/tools")?;
/// # Ok::<(), tapebox::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Precompile {
    target: Option<String>,
    tools: Vec<(String, Vec<u8>)>,
}

impl Precompile {
    /// The bundled tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// `native` for all that this processor can do, or a triple such as `aarch64-unknown-linux-gnu`.
    /// Another architecture than this machine's needs the feature `all-arch` of the crate `wasmtime`.
    pub fn target(mut self, target: impl Into<String>) -> Self {
        self.target = Some(target.into());
        self
    }

    /// Adds a module or a component. A runtime knows it by its bytes, so `name` is only for messages.
    pub fn tool(mut self, name: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        self.tools.push((name.into(), wasm.into()));
        self
    }

    /// Compiles them all into `directory`, in place of any code that it has.
    pub fn write(&self, directory: impl AsRef<Path>) -> Result<()> {
        let budget = Limits::default().for_run()?;
        runtime::precompile(
            directory.as_ref(),
            self.target.as_deref(),
            &self.tools,
            &budget,
        )
    }
}

impl fmt::Debug for Precompile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Precompile")
            .field("target", &self.target)
            .finish_non_exhaustive()
    }
}
