//! WASI preview 2 for command components, through the same calls as preview 1.
//!
//! Streams and pollables are bookkeeping around a descriptor. Making or dropping one shows a guest
//! nothing, and is no call of its own.

mod bounds;
mod cli;
mod clocks;
mod filesystem;
mod io;
mod listing;
mod random;
mod sockets;
mod types;

use std::sync::Arc;

use wasmtime::component::{Linker, LinkerInstance, Resource, ResourceTableError, ResourceType};

use super::Process;
use crate::kernel::{Call, Fd};
use crate::vfs::Errno;

/// A component that imports any other 0.2 release links against this one.
const VERSION: &str = "0.2.12";

type Instance<'a> = LinkerInstance<'a, Process>;

pub(super) fn link(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    let packages = [
        cli::link,
        clocks::link,
        filesystem::link,
        io::link,
        random::link,
        sockets::link,
    ];
    packages.into_iter().try_for_each(|link| link(linker))
}

fn interface<'a>(linker: &'a mut Linker<Process>, name: &str) -> wasmtime::Result<Instance<'a>> {
    linker.instance(&format!("wasi:{name}@{VERSION}"))
}

/// Defines functions. Each body has the process and the arguments, and may fail with a [`Failure`];
/// `$convert` makes the function's results of that. A parameter that lies in the guest's memory
/// names, after `as`, the function that copies it.
macro_rules! functions {
    ($instance:ident, $convert:ident, $process:ident;
     $($name:literal ($($parameter:ident: $type:ty $(as $copy:ident)?),*) => $body:expr;)*
    ) => {$(
        $instance.func_wrap_async($name, |mut store, ($($parameter,)*): ($($type,)*)| {
            Box::new(async move {
                $($(let $parameter = $copy(&mut store, $parameter)?;)?)*
                let $process: &mut $crate::wasi::Process = store.data_mut();
                let outcome = async {
                    #[allow(unused_variables, reason = "this keeps the future `Send` for every body")]
                    let $process = &mut *$process;
                    Ok::<_, $crate::wasi::p2::Failure>($body)
                }
                .await;
                $convert($process, outcome)
            })
        })?;
    )*};
}
use functions;

enum Failure {
    Guest(Errno),
    /// The end of a stream.
    Closed,
    Trap(wasmtime::Error),
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Guest(errno)
    }
}

impl From<ResourceTableError> for Failure {
    fn from(error: ResourceTableError) -> Self {
        Self::Trap(error.into())
    }
}

impl Failure {
    fn trap(message: &str) -> Self {
        Self::Trap(wasmtime::format_err!("{message}"))
    }

    /// For a function whose type has no place for this failure.
    fn into_trap(self) -> wasmtime::Error {
        match self {
            Self::Guest(errno) => wasmtime::format_err!("{}", errno.message()),
            Self::Closed => wasmtime::format_err!("the stream is closed"),
            Self::Trap(error) => error,
        }
    }
}

/// The results of a function that cannot fail.
fn value<T>(_: &mut Process, outcome: Result<T, Failure>) -> wasmtime::Result<(T,)> {
    outcome.map(|value| (value,)).map_err(Failure::into_trap)
}

/// The results of a function that returns nothing.
fn nothing(_: &mut Process, outcome: Result<(), Failure>) -> wasmtime::Result<()> {
    outcome.map_err(Failure::into_trap)
}

/// A kernel descriptor that a resource uses. Streams may outlive the file that they came from, so
/// the last user closes it.
#[derive(Clone)]
struct Handle {
    fd: Fd,
    /// None for what the process was started with, which stays open.
    users: Option<Arc<()>>,
}

impl Handle {
    fn given(fd: Fd) -> Self {
        Self { fd, users: None }
    }

    fn opened(fd: Fd) -> Self {
        Self {
            fd,
            users: Some(Arc::default()),
        }
    }
}

/// Defines a resource that the table holds. `handle` gives the descriptor that a dropped one used.
fn resource<T: Send + 'static>(
    instance: &mut Instance,
    name: &str,
    handle: fn(T) -> Option<Handle>,
) -> wasmtime::Result<()> {
    instance.resource_async(name, ResourceType::host::<T>(), move |mut store, index| {
        Box::new(async move {
            let process = store.data_mut();
            let dropped = process.resources.delete(Resource::<T>::new_own(index))?;
            if let Some(Handle {
                fd,
                users: Some(users),
            }) = handle(dropped)
                && Arc::into_inner(users).is_some()
            {
                // A destructor cannot report a failure, and the tape has it.
                let _ = process.gate.perform(Call::Close(fd)).await;
            }
            Ok(())
        })
    })
}
