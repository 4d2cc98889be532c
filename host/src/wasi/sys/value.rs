//! Results on their way into a module's memory.

use wasmtime::{Extern, ensure, format_err};

use super::trap;
use crate::kernel::Text;
use crate::vfs::Errno;
use crate::wasi::caller::{Caller, Layout};

/// A structure whose lists have yet to be allocated in the guest.
#[derive(Default)]
pub(super) struct Value {
    layout: Layout,
    /// Where each list's pointer goes, and its elements.
    lists: Vec<(usize, Elements)>,
}

struct Elements {
    value: Value,
    alignment: u32,
}

impl From<Layout> for Value {
    fn from(layout: Layout) -> Self {
        Self {
            layout,
            lists: Vec::new(),
        }
    }
}

impl Value {
    /// The case `tag` of a variant whose payloads have this alignment.
    pub fn case(tag: u8, alignment: usize, payload: Self) -> Self {
        let layout = Layout::default().u8(tag).align(alignment);
        let shift = layout.0.len();
        Self {
            layout: layout.bytes(&payload.layout.0),
            lists: payload
                .lists
                .into_iter()
                .map(|(at, list)| (at + shift, list))
                .collect(),
        }
    }

    pub fn result(outcome: Result<Self, Errno>, alignment: usize) -> Self {
        match outcome {
            Ok(value) => Self::case(0, alignment, value),
            Err(errno) => Self::case(1, alignment, Layout::default().u16(errno as u16).into()),
        }
    }

    pub fn then(mut self, more: impl FnOnce(Layout) -> Layout) -> Self {
        self.layout = more(self.layout);
        self
    }

    /// Appends a list of `count` elements that are aligned to four bytes.
    pub fn list(self, count: usize, elements: Self) -> Self {
        self.append_list(
            count,
            Elements {
                value: elements,
                alignment: 4,
            },
        )
    }

    /// Appends a string or a list of bytes.
    pub fn bytes(self, bytes: Vec<u8>) -> Self {
        self.append_list(
            bytes.len(),
            Elements {
                value: Layout(bytes).into(),
                alignment: 1,
            },
        )
    }

    pub fn strings(self, strings: Vec<Text>) -> Self {
        let count = strings.len();
        self.list(
            count,
            strings
                .into_iter()
                .fold(Self::default(), |list, text| list.bytes(text.0)),
        )
    }

    fn append_list(mut self, count: usize, elements: Elements) -> Self {
        self.layout = self.layout.align(4);
        self.lists.push((self.layout.0.len(), elements));
        self.then(|layout| layout.u32(0).u32(count as u32))
    }

    pub async fn store(mut self, caller: &mut Caller<'_>, pointer: u32) -> wasmtime::Result<()> {
        for (at, Elements { value, alignment }) in self.lists {
            let start = allocate(caller, value.layout.0.len() as u32, alignment).await?;
            self.layout.0[at..at + 4].copy_from_slice(&start.to_le_bytes());
            Box::pin(value.store(caller, start)).await?;
        }
        let span = caller
            .span(pointer, self.layout.0.len() as u64)
            .map_err(trap)?;
        caller.fill(span, &self.layout.0);
        Ok(())
    }
}

async fn allocate(caller: &mut Caller<'_>, size: u32, alignment: u32) -> wasmtime::Result<u32> {
    let store = &mut caller.store;
    // Each nested entry would take a new stack of the host's.
    ensure!(
        !store.data().is_allocating,
        "cabi_realloc made a call that allocates"
    );
    let realloc = (store.get_export("cabi_realloc").and_then(Extern::into_func))
        .ok_or_else(|| format_err!("the module does not export cabi_realloc"))?
        .typed::<(u32, u32, u32, u32), u32>(&*store)?;
    store.data_mut().is_allocating = true;
    let pointer = realloc
        .call_async(&mut *store, (0, 0, alignment, size))
        .await;
    store.data_mut().is_allocating = false;
    pointer
}
