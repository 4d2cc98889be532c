/// Something that a sandbox tells its user while it works: see
/// [`Sandbox::on_event`](crate::Sandbox::on_event).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A program is not in the code cache, and is about to be compiled.
    #[non_exhaustive]
    Compiling {
        /// What the program is called.
        name: &'a str,
        /// The size of its wasm.
        bytes: u64,
    },
    /// A `put` or a `get` has come this far.
    #[non_exhaustive]
    Copying {
        /// Files and links begun.
        files: u64,
        /// Bytes copied.
        bytes: u64,
    },
    /// A replay has come this far.
    #[non_exhaustive]
    Replaying {
        /// The run's id.
        run: u64,
        /// Calls checked.
        calls: u64,
        /// Calls in the run.
        total: u64,
    },
    /// Archiving has come this far.
    #[non_exhaustive]
    Archiving {
        /// Calls packed.
        calls: u64,
        /// Calls to pack.
        total: u64,
    },
    /// Something that the user should know, though the operation goes on.
    Warning(&'a str),
}

pub(crate) type Observer = dyn Fn(Event) + Send + Sync;
