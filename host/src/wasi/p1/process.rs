//! Arguments, the environment, clocks, randomness and waiting.

use super::{Outcome, types};
use crate::kernel::{Call, MAX_TRANSFER, MAX_WAITS, Reply, Wait};
use crate::vfs::{Errno, require};
use crate::wasi::caller::{Caller, Layout};
use crate::wasi::gate::ask;

const SUBSCRIPTION_SIZE: usize = 48;
const EVENT_SIZE: u64 = 32;
const ABSOLUTE_TIME: u8 = 1;

pub(super) async fn args_get(caller: &mut Caller<'_>, pointers: u32, buffer: u32) -> Outcome {
    strings(caller, Call::Args, pointers, buffer).await
}

pub(super) async fn args_sizes_get(caller: &mut Caller<'_>, count: u32, size: u32) -> Outcome {
    sizes(caller, Call::ArgsSize, count, size).await
}

pub(super) async fn environ_get(caller: &mut Caller<'_>, pointers: u32, buffer: u32) -> Outcome {
    strings(caller, Call::Environ, pointers, buffer).await
}

pub(super) async fn environ_sizes_get(caller: &mut Caller<'_>, count: u32, size: u32) -> Outcome {
    sizes(caller, Call::EnvironSize, count, size).await
}

async fn strings(caller: &mut Caller<'_>, call: Call, pointers: u32, buffer: u32) -> Outcome {
    let (mut starts, mut text) = (Layout::default(), Layout::default());
    for string in caller.gate().strings(call).await? {
        starts = starts.u32(buffer.wrapping_add(text.0.len() as u32));
        text = text.bytes(&string.0).u8(0);
    }
    for (pointer, Layout(bytes)) in [(buffer, text), (pointers, starts)] {
        caller.fill(caller.span(pointer, bytes.len() as u64)?, &bytes);
    }
    Ok(())
}

async fn sizes(caller: &mut Caller<'_>, call: Call, count_out: u32, size_out: u32) -> Outcome {
    let (count_out, size_out) = (caller.span(count_out, 4u32)?, caller.span(size_out, 4u32)?);
    let (count, size) = ask!(caller.gate(), call, Reply::Size(count, size) => (count, size))?;
    caller.fill(count_out, &count.to_le_bytes());
    caller.fill(size_out, &size.to_le_bytes());
    Ok(())
}

pub(super) async fn clock_res_get(caller: &mut Caller<'_>, id: u32, out: u32) -> Outcome {
    time(caller, Call::ClockResolution(types::clock(id)?), out).await
}

pub(super) async fn clock_time_get(
    caller: &mut Caller<'_>,
    id: u32,
    _precision: u64,
    out: u32,
) -> Outcome {
    time(caller, Call::Clock(types::clock(id)?), out).await
}

async fn time(caller: &mut Caller<'_>, call: Call, out: u32) -> Outcome {
    let out = caller.span(out, 8u32)?;
    let time = caller.gate().time(call).await?;
    caller.fill(out, &time.to_le_bytes());
    Ok(())
}

pub(super) async fn random_get(caller: &mut Caller<'_>, buffer: u32, len: u32) -> Outcome {
    let mut rest = caller.span(buffer, len)?;
    loop {
        let len = rest.len().min(MAX_TRANSFER);
        let data = caller.gate().data(Call::Random { len }).await?;
        require(data.len == len, Errno::Io)?;
        data.slices()
            .for_each(|slice| rest.start += caller.fill(rest.clone(), slice));
        if rest.is_empty() {
            return Ok(());
        }
    }
}

pub(super) async fn sched_yield(caller: &mut Caller<'_>) -> Outcome {
    caller.gate().perform(Call::Yield).await
}

pub(super) async fn poll_oneoff(
    caller: &mut Caller<'_>,
    subscriptions: u32,
    events: u32,
    count: u32,
    out: u32,
) -> Outcome {
    require(count as usize <= MAX_WAITS, Errno::Invalid)?;
    let subscriptions = caller
        .array::<SUBSCRIPTION_SIZE>(subscriptions, count)?
        .to_vec();
    let (events, out) = (
        caller.span(events, u64::from(count) * EVENT_SIZE)?,
        caller.span(out, 4u32)?,
    );
    let waits = subscriptions.iter().map(wait).collect::<Result<_, _>>()?;
    let ready = caller.gate().poll(waits).await?;
    let mut layout = Layout::default();
    for event in &ready {
        let subscription = &subscriptions[event.index];
        let (user_data, kind) = (&subscription[..8], subscription[8]);
        let errno = if event.invalid {
            Errno::BadDescriptor as u16
        } else {
            0
        };
        layout = layout
            .bytes(user_data)
            .u16(errno)
            .u8(kind)
            .u64(event.bytes)
            .u16(event.hangup.into())
            .align(8);
    }
    caller.fill(events, &layout.0);
    caller.fill(out, &ready.len().to_le_bytes());
    Ok(())
}

fn wait(subscription: &[u8; SUBSCRIPTION_SIZE]) -> Result<Wait, Errno> {
    let word = |index: usize| u64::from_le_bytes(subscription.as_chunks().0[index]);
    let (kind, subject, time, flags) = (subscription[8], word(2) as u32, word(3), word(5) as u8);
    match kind {
        0 if flags & ABSOLUTE_TIME != 0 => Ok(Wait::Until(types::clock(subject)?, time)),
        0 => types::clock(subject).map(|_| Wait::Sleep(time)),
        1 => Ok(Wait::Read(subject)),
        2 => Ok(Wait::Write(subject)),
        _ => Err(Errno::Invalid),
    }
}
