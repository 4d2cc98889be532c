//! `wasi:random`. The insecure interfaces get secure bytes too.

use wasmtime::component::Linker;

use super::{Failure, functions, interface, value};
use crate::kernel::{Call, MAX_TRANSFER};
use crate::vfs::{Errno, require};
use crate::wasi::Process;

/// The host holds the whole result, under the memory limit, before the guest takes it.
const MAX_BYTES: u64 = 64 << 20;

pub(super) fn link(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    let mut random = interface(linker, "random/random")?;
    functions! { random, value, p;
        "get-random-bytes" (len: u64) => p.random_bytes(len).await?;
        "get-random-u64" () => p.random_number().await?;
    }
    let mut insecure = interface(linker, "random/insecure")?;
    functions! { insecure, value, p;
        "get-insecure-random-bytes" (len: u64) => p.random_bytes(len).await?;
        "get-insecure-random-u64" () => p.random_number().await?;
    }
    let mut seed = interface(linker, "random/insecure-seed")?;
    functions! { seed, value, p;
        "insecure-seed" () => (p.random_number().await?, p.random_number().await?);
    }
    Ok(())
}

impl Process {
    async fn random_bytes(&mut self, len: u64) -> Result<Vec<u8>, Failure> {
        if len > MAX_BYTES {
            self.gate.refuse("sys.random", None, Errno::Invalid).await;
            return Err(Failure::trap(
                "more than 64 MiB of random bytes were asked for at once",
            ));
        }
        // Without room for them, the run ends as soon as this guest is suspended.
        let _charge = self.limiter.charge(len as usize);
        let mut bytes = Vec::new();
        while bytes.len() < len as usize {
            let wanted = (len as usize - bytes.len()).min(MAX_TRANSFER);
            let data = self.gate.data(Call::Random { len: wanted }).await?;
            require(data.len == wanted, Errno::Io)?;
            bytes.extend(data.to_vec());
        }
        Ok(bytes)
    }

    async fn random_number(&mut self) -> Result<u64, Failure> {
        let bytes = self.random_bytes(size_of::<u64>() as u64).await?;
        Ok(bytes
            .into_iter()
            .fold(0, |number, byte| number << 8 | u64::from(byte)))
    }
}
