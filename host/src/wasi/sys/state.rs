//! The interfaces `session` and `keys`.

use super::{Outcome, Value, perform};
use crate::kernel::{Call, Reply};
use crate::vfs::{Errno, require};
use crate::wasi::caller::Caller;

const MAX_KEY: usize = 4096;
/// For a key's value, and for a session's state.
const MAX_VALUE: usize = 64 << 20;

pub(super) async fn load_session(caller: &mut Caller<'_>) -> Outcome {
    let Reply::Data(state) = caller.gate().call(Call::LoadSession).await? else {
        return Ok(Value::case(0, 4, Value::default()));
    };
    let overrides = caller.gate().strings(Call::SessionOverrides).await?;
    Ok(Value::case(
        1,
        4,
        Value::default().bytes(state.to_vec()).strings(overrides),
    ))
}

pub(super) async fn save_session(
    caller: &mut Caller<'_>,
    directory: u32,
    directory_len: u32,
    state: u32,
    state_len: u32,
) -> Result<(), Errno> {
    require(state_len as usize <= MAX_VALUE, Errno::FileTooLarge)?;
    let (directory, state) = (
        caller.path(directory, directory_len)?,
        caller.bytes(state, state_len)?.to_vec(),
    );
    caller
        .gate()
        .perform(Call::SaveSession { directory, state })
        .await
}

fn key(caller: &Caller, pointer: u32, len: u32) -> Result<String, Errno> {
    caller.text(pointer, len, MAX_KEY, Errno::NameTooLong)
}

pub(super) async fn get_key(caller: &mut Caller<'_>, pointer: u32, len: u32) -> Outcome {
    let call = Call::GetKey(key(caller, pointer, len)?);
    Ok(Value::default().bytes(caller.gate().data(call).await?.to_vec()))
}

pub(super) async fn set_key(
    caller: &mut Caller<'_>,
    pointer: u32,
    len: u32,
    value: u32,
    value_len: u32,
) -> Outcome {
    let key = key(caller, pointer, len)?;
    let value = caller.text(value, value_len, MAX_VALUE, Errno::FileTooLarge)?;
    perform(caller, Call::SetKey { key, value }).await
}

pub(super) async fn delete_key(caller: &mut Caller<'_>, pointer: u32, len: u32) -> Outcome {
    perform(caller, Call::DeleteKey(key(caller, pointer, len)?)).await
}

pub(super) async fn find_keys(caller: &mut Caller<'_>, pointer: u32, len: u32) -> Outcome {
    let call = Call::FindKeys {
        prefix: key(caller, pointer, len)?,
    };
    Ok(Value::default().strings(caller.gate().strings(call).await?))
}
