//! `wasi:clocks`.

use wasmtime::component::Linker;

use super::io::Pollable;
use super::types::Datetime;
use super::{functions, interface, value};
use crate::kernel::Clock::{Monotonic, Realtime};
use crate::kernel::{Call, Wait};
use crate::store::Time;
use crate::wasi::Process;

pub(super) fn link(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    let mut monotonic = interface(linker, "clocks/monotonic-clock")?;
    functions! { monotonic, value, p;
        "now" () => p.gate.time(Call::Clock(Monotonic)).await?;
        "resolution" () => p.gate.time(Call::ClockResolution(Monotonic)).await?;
        "subscribe-instant" (time: u64) => p.hold(Pollable(Wait::Until(Monotonic, time)))?;
        "subscribe-duration" (duration: u64) => {
            let now = p.gate.time(Call::Clock(Monotonic)).await?;
            p.hold(Pollable(Wait::Until(Monotonic, now.saturating_add(duration))))?
        };
    }

    let mut wall = interface(linker, "clocks/wall-clock")?;
    functions! { wall, value, p;
        "now" () => Datetime::from(Time::from_nanos(p.gate.time(Call::Clock(Realtime)).await?));
        "resolution" () => Datetime::from(Time::from_nanos(p.gate.time(Call::ClockResolution(Realtime)).await?));
    }
    Ok(())
}
