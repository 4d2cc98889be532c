//! A core module during one of its calls: checked access to its memory, and its gate.

use std::ops::Range;

use wasmtime::{Extern, Memory};

use super::Process;
use super::gate::Gate;
use crate::kernel::{At, Fd};
use crate::vfs::{Errno, MAX_PATH, require};

const LARGEST_RECORD: usize = 96;

pub(super) struct Caller<'a> {
    pub store: wasmtime::Caller<'a, Process>,
    memory: Option<Memory>,
}

impl<'a> Caller<'a> {
    pub fn new(mut store: wasmtime::Caller<'a, Process>) -> Self {
        let memory = store
            .data()
            .memory
            .or_else(|| store.get_export("memory").and_then(Extern::into_memory));
        let process = store.data_mut();
        (process.memory, process.gate.last_failure) = (memory, None);
        Self { store, memory }
    }

    pub fn gate(&mut self) -> &mut Gate {
        &mut self.store.data_mut().gate
    }

    /// Makes sure that a failure is on the tape, under the row name `name` if no call put it there.
    pub async fn recorded<T>(
        &mut self,
        name: &'static str,
        outcome: Result<T, Errno>,
    ) -> Result<T, Errno> {
        match outcome {
            Err(errno) if self.gate().last_failure != Some(errno) => {
                Err(self.gate().refuse(name, None, errno).await)
            }
            _ => outcome,
        }
    }

    pub fn memory(&self) -> &[u8] {
        self.memory.map_or(&[], |memory| memory.data(&self.store))
    }

    /// Checks that a span lies in memory. Since memory never shrinks, it stays valid, and a call
    /// that checks its results' places first cannot take effect and then fail to report.
    pub fn span(&self, pointer: u32, len: impl Into<u64>) -> Result<Range<usize>, Errno> {
        let end = u64::from(pointer) + len.into();
        require(end <= self.memory().len() as u64, Errno::BadAddress)?;
        Ok(pointer as usize..end as usize)
    }

    pub fn bytes(&self, pointer: u32, len: u32) -> Result<&[u8], Errno> {
        Ok(&self.memory()[self.span(pointer, len)?])
    }

    /// The elements of an array, `N` bytes each.
    pub fn array<const N: usize>(&self, pointer: u32, count: u32) -> Result<&[[u8; N]], Errno> {
        Ok(
            self.memory()[self.span(pointer, u64::from(count) * N as u64)?]
                .as_chunks()
                .0,
        )
    }

    /// The elements of an array of pairs of 32-bit numbers, such as pointers and lengths.
    pub fn pairs(
        &self,
        pointer: u32,
        count: u32,
    ) -> Result<impl Iterator<Item = (u32, u32)>, Errno> {
        let split = |pair: u64| (pair as u32, (pair >> 32) as u32);
        Ok(self
            .array(pointer, count)?
            .iter()
            .map(move |&pair| split(u64::from_le_bytes(pair))))
    }

    /// Text of at most `limit` bytes; longer text fails with `too_long`.
    pub fn text(
        &self,
        pointer: u32,
        len: u32,
        limit: usize,
        too_long: Errno,
    ) -> Result<String, Errno> {
        let bytes = self.bytes(pointer, len)?;
        require(bytes.len() <= limit, too_long)?;
        str::from_utf8(bytes)
            .map(str::to_owned)
            .map_err(|_| Errno::IllegalSequence)
    }

    pub fn path(&self, pointer: u32, len: u32) -> Result<String, Errno> {
        self.text(pointer, len, MAX_PATH, Errno::NameTooLong)
    }

    pub fn at(&self, dir: Fd, pointer: u32, len: u32) -> Result<At, Errno> {
        Ok(At {
            dir,
            path: self.path(pointer, len)?,
        })
    }

    /// Copies as much of `bytes` as fits to the start of a checked span, and returns how much.
    pub fn fill(&mut self, span: Range<usize>, bytes: &[u8]) -> usize {
        let count = span.len().min(bytes.len());
        if let Some(memory) = self.memory {
            memory.data_mut(&mut self.store)[span][..count].copy_from_slice(&bytes[..count]);
        }
        count
    }
}

/// A structure in C's layout, which WASI preview 1 and the canonical ABI share. Padding is zero.
pub(super) struct Layout(pub Vec<u8>);

impl Default for Layout {
    fn default() -> Self {
        Self(Vec::with_capacity(LARGEST_RECORD))
    }
}

impl Layout {
    #[inline]
    pub fn align(mut self, alignment: usize) -> Self {
        self.0.resize(self.0.len().next_multiple_of(alignment), 0);
        self
    }

    #[inline]
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    #[inline]
    pub fn u8(self, value: u8) -> Self {
        self.bytes(&[value])
    }

    #[inline]
    pub fn u16(self, value: u16) -> Self {
        self.align(2).bytes(&value.to_le_bytes())
    }

    #[inline]
    pub fn u32(self, value: u32) -> Self {
        self.align(4).bytes(&value.to_le_bytes())
    }

    #[inline]
    pub fn u64(self, value: u64) -> Self {
        self.align(8).bytes(&value.to_le_bytes())
    }
}
