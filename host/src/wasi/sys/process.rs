//! The interface `process`.
#![allow(
    clippy::too_many_arguments,
    reason = "the canonical ABI flattens records"
)]

use wasmtime::Extern;

use super::{Outcome, Value, perform};
use crate::kernel::{
    Call, Disposition, Fd, Launch, MAX_ARGUMENT_BYTES, MAX_DESCRIPTORS, Pid, Read, Reply, Text,
};
use crate::vfs::{Errno, require};
use crate::wasi::caller::{Caller, Layout};
use crate::wasi::gate::ask;
use crate::wasi::guest::{STACK_POINTER, Snapshot};

pub(super) async fn working_directory(caller: &mut Caller<'_>) -> Outcome {
    let path = caller.gate().path(Call::WorkingDirectory).await?;
    Ok(Value::default().bytes(path.into_bytes()))
}

pub(super) async fn identify(caller: &mut Caller<'_>) -> Outcome {
    let own = ask!(caller.gate(), Call::Identify, Reply::Identity(identity) => identity)?;
    let descriptors = (own.descriptors.iter()).fold(Layout::default(), |list, &(number, fd)| {
        list.u32(number).u32(fd)
    });
    Ok(Value::from(
        Layout::default()
            .u32(own.pid)
            .u32(own.parent)
            .u32(own.umask),
    )
    .list(own.descriptors.len(), descriptors.into())
    .then(|layout| layout.u64(own.ignored_signals)))
}

pub(super) async fn set_umask(caller: &mut Caller<'_>, mask: u32) -> Result<(), Errno> {
    caller.gate().perform(Call::SetUmask(mask)).await
}

pub(super) async fn pipe(caller: &mut Caller<'_>) -> Outcome {
    ask!(caller.gate(), Call::Pipe, Reply::Fds(reader, writer) => Layout::default().u32(reader).u32(writer).into())
}

pub(super) async fn duplicate(caller: &mut Caller<'_>, fd: Fd) -> Outcome {
    Ok(Layout::default()
        .u32(caller.gate().fd(Call::Duplicate(fd)).await?)
        .into())
}

pub(super) async fn read_until(
    caller: &mut Caller<'_>,
    fd: Fd,
    delimiter: u32,
    limit: u32,
) -> Outcome {
    let len = (limit as usize).min(crate::kernel::MAX_TRANSFER);
    let read = Read {
        fd,
        len,
        until: Some(delimiter as u8),
        ..Read::default()
    };
    Ok(Value::default().bytes(caller.gate().data(Call::Read(read)).await?.to_vec()))
}

pub(super) async fn spawn(
    caller: &mut Caller<'_>,
    path: u32,
    path_len: u32,
    arguments: u32,
    argument_count: u32,
    environment: u32,
    variable_count: u32,
    directory: u32,
    directory_len: u32,
    descriptors: u32,
    descriptor_count: u32,
) -> Outcome {
    let lists = [
        (path, path_len),
        (arguments, argument_count),
        (environment, variable_count),
        (directory, directory_len),
        (descriptors, descriptor_count),
    ];
    let launch = launch(caller, lists)?;
    start(caller, Call::Spawn(launch)).await
}

/// A call that succeeds is never answered, since its guest is replaced.
pub(super) async fn exec(
    caller: &mut Caller<'_>,
    path: u32,
    path_len: u32,
    arguments: u32,
    argument_count: u32,
    environment: u32,
    variable_count: u32,
    directory: u32,
    directory_len: u32,
    descriptors: u32,
    descriptor_count: u32,
) -> Result<u32, Errno> {
    let lists = [
        (path, path_len),
        (arguments, argument_count),
        (environment, variable_count),
        (directory, directory_len),
        (descriptors, descriptor_count),
    ];
    let errno = match launch(caller, lists) {
        Ok(launch) => caller
            .gate()
            .call(Call::Exec(launch))
            .await
            .err()
            .unwrap_or(Errno::Io),
        Err(errno) => caller.gate().refuse("sys.exec", None, errno).await,
    };
    Ok(errno as u32)
}

/// `lists` has the pointer and length of each field of the record `program`.
fn launch(caller: &Caller, lists: [(u32, u32); 5]) -> Result<Box<Launch>, Errno> {
    let [path, arguments, environment, directory, descriptors] = lists;
    let mut room = MAX_ARGUMENT_BYTES;
    let mut strings = |(pointer, count)| {
        let string = |(pointer, len)| {
            let bytes = caller.bytes(pointer, len)?;
            room = room
                .checked_sub(bytes.len() + Text::OVERHEAD)
                .ok_or(Errno::TooBig)?;
            require(!bytes.contains(&0), Errno::Invalid)?;
            Ok(Text(bytes.to_vec()))
        };
        caller
            .pairs(pointer, count)?
            .map(string)
            .collect::<Result<Vec<_>, Errno>>()
    };
    require(
        descriptors.1 as usize <= MAX_DESCRIPTORS,
        Errno::TooManyFiles,
    )?;
    Ok(Box::new(Launch {
        path: caller.path(path.0, path.1)?,
        arguments: strings(arguments)?,
        environment: strings(environment)?,
        directory: caller.path(directory.0, directory.1)?,
        descriptors: caller.pairs(descriptors.0, descriptors.1)?.collect(),
    }))
}

pub(super) async fn fork(caller: &mut Caller<'_>, entry: u32, close: u32, count: u32) -> Outcome {
    require(count as usize <= MAX_DESCRIPTORS, Errno::Invalid)?;
    let close = caller
        .array(close, count)?
        .iter()
        .map(|&fd| Fd::from_le_bytes(fd))
        .collect();
    let global = caller
        .store
        .get_export(STACK_POINTER)
        .and_then(Extern::into_global);
    let stack_pointer = global.and_then(|global| global.get(&mut caller.store).i32());
    let stack_pointer = stack_pointer.ok_or(Errno::NotSupported)? as u32;
    let memory = caller
        .memory()
        .get(stack_pointer as usize..)
        .ok_or(Errno::BadAddress)?;
    // Without room for the copy, the run ends as soon as this guest is suspended.
    let charge = caller.store.data().limiter.charge(memory.len());
    let memory = if charge.is_some() {
        memory.to_vec()
    } else {
        Vec::new()
    };
    caller.gate().mailbox().snapshot = Some(Snapshot {
        entry,
        stack_pointer,
        memory,
        charge,
    });
    start(caller, Call::Fork { close }).await
}

async fn start(caller: &mut Caller<'_>, call: Call) -> Outcome {
    ask!(caller.gate(), call, Reply::Started(child) => Layout::default().u32(child.pid).into())
}

pub(super) async fn wait(
    caller: &mut Caller<'_>,
    child: Pid,
    has_timeout: u32,
    nanoseconds: u64,
) -> Outcome {
    let call = Call::Wait {
        child: Some(child).filter(|&child| child != 0),
        nanoseconds: (has_timeout != 0).then_some(nanoseconds),
    };
    let (case, payload) = match caller.gate().call(call).await? {
        Reply::Ended(child) => (
            0,
            Layout::default()
                .u32(child.pid)
                .u8(child.status)
                .u8(child.signal),
        ),
        Reply::Signal(signal) => (1, Layout::default().u8(signal)),
        _ => (2, Layout::default()),
    };
    Ok(Value::case(case, 4, payload.into()))
}

pub(super) async fn kill(
    caller: &mut Caller<'_>,
    target: Pid,
    signal: u32,
    descendants: u32,
) -> Outcome {
    perform(
        caller,
        Call::Kill {
            target,
            signal: signal as u8,
            descendants: descendants != 0,
        },
    )
    .await
}

pub(super) async fn set_disposition(
    caller: &mut Caller<'_>,
    signal: u32,
    disposition: u32,
) -> Outcome {
    let dispositions = [
        Disposition::Default,
        Disposition::Ignore,
        Disposition::Catch,
    ];
    let disposition = *dispositions
        .get(disposition as usize)
        .ok_or(Errno::Invalid)?;
    perform(
        caller,
        Call::SetDisposition {
            signal: signal as u8,
            disposition,
        },
    )
    .await
}

pub(super) async fn take_signal(caller: &mut Caller<'_>) -> Result<u32, Errno> {
    match caller.gate().call(Call::TakeSignal).await? {
        Reply::Signal(signal) => Ok(signal.into()),
        _ => Ok(0),
    }
}

pub(super) async fn take_refusal(caller: &mut Caller<'_>) -> Outcome {
    let text = caller.gate().strings(Call::TakeRefusal).await?.pop();
    Ok(Value::default().bytes(text.map(|text| text.0).unwrap_or_default()))
}
