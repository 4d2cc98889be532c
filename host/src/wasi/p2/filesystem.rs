//! `wasi:filesystem`.

use wasmtime::component::{Linker, Resource, WasmList, WasmStr};

use super::bounds::{Context, cut_path, piece};
use super::io::{InputStream, IoError, OutputStream, capped};
use super::listing::Listing;
use super::types::{
    Advice, CreationFlags, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode,
    MetadataHash, NewTimestamp, PathFlags,
};
use super::{Failure, Handle, functions, interface, resource, value};
use crate::kernel::{At, Call, Fd, OpenFlags, Place, ROOT_FD, Read, Status, Subject};
use crate::store::Kind;
use crate::vfs::Errno;
use crate::wasi::Process;
use crate::wasi::gate::Writing;

struct Descriptor(Handle);

type This = Resource<Descriptor>;

pub(super) fn link(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    let mut preopens = interface(linker, "filesystem/preopens")?;
    functions! { preopens, value, p;
        "get-directories" () => match p.gate.path(Call::Preopen(ROOT_FD)).await {
            Ok(name) => vec![(p.hold(Descriptor(Handle::given(ROOT_FD)))?, name)],
            Err(_) => Vec::new(),
        };
    }

    let mut types = interface(linker, "filesystem/types")?;
    resource::<Descriptor>(&mut types, "descriptor", |descriptor| Some(descriptor.0))?;
    resource::<Listing>(&mut types, "directory-entry-stream", |listing| {
        Some(listing.handle)
    })?;
    functions! { types, value, p;
        "filesystem-error-code" (error: Resource<IoError>) => Some(ErrorCode::from(p.resources.get(&error)?.0));
        "[method]descriptor.is-same-object" (this: This, other: This) =>
            MetadataHash::from(p.gate.stat(p.open(&this)?).await?) == p.gate.stat(p.open(&other)?).await?.into();
    }
    functions! { types, file_result, p;
        "[method]descriptor.read-via-stream" (this: This, offset: u64) =>
            p.hold(InputStream { handle: p.handle(&this)?, offset: Some(offset) })?;
        "[method]descriptor.write-via-stream" (this: This, offset: u64) =>
            p.hold(OutputStream { handle: p.handle(&this)?, place: Place::Offset(offset) })?;
        "[method]descriptor.append-via-stream" (this: This) =>
            p.hold(OutputStream { handle: p.handle(&this)?, place: Place::End })?;
        "[method]descriptor.advise" (this: This, _offset: u64, _len: u64, _advice: Advice) =>
            p.perform(Call::Advise(p.fd(&this)?)).await?;
        "[method]descriptor.sync" (this: This) => p.perform(Call::Sync(p.fd(&this)?)).await?;
        "[method]descriptor.sync-data" (this: This) => p.perform(Call::Sync(p.fd(&this)?)).await?;
        "[method]descriptor.get-flags" (this: This) => p.flags(p.fd(&this)?).await?;
        "[method]descriptor.get-type" (this: This) => DescriptorType::from(p.gate.describe(p.fd(&this)?).await?.kind);
        "[method]descriptor.set-size" (this: This, size: u64) =>
            p.perform(Call::Truncate { fd: p.fd(&this)?, size }).await?;
        "[method]descriptor.set-times" (this: This, accessed: NewTimestamp, modified: NewTimestamp) =>
            p.set_times(p.open(&this)?, accessed, modified).await?;
        "[method]descriptor.read" (this: This, len: u64, offset: u64) => p.read_at(p.fd(&this)?, len, offset).await?;
        "[method]descriptor.read-directory" (this: This) => p.read_directory(p.fd(&this)?).await?;
        "[method]descriptor.stat" (this: This) => DescriptorStat::from(p.gate.stat(p.open(&this)?).await?);
        "[method]descriptor.metadata-hash" (this: This) => MetadataHash::from(p.gate.stat(p.open(&this)?).await?);
        "[method]descriptor.stat-at" (this: This, lookup: PathFlags, path: WasmStr as cut_path) =>
            DescriptorStat::from(p.gate.stat(p.named(&this, lookup, path)?).await?);
        "[method]descriptor.metadata-hash-at" (this: This, lookup: PathFlags, path: WasmStr as cut_path) =>
            MetadataHash::from(p.gate.stat(p.named(&this, lookup, path)?).await?);
        "[method]descriptor.set-times-at"
            (this: This, lookup: PathFlags, path: WasmStr as cut_path, accessed: NewTimestamp, modified: NewTimestamp) =>
            p.set_times(p.named(&this, lookup, path)?, accessed, modified).await?;
        "[method]descriptor.open-at"
            (this: This, lookup: PathFlags, path: WasmStr as cut_path, creation: CreationFlags, access: DescriptorFlags) => {
            let fd = p.gate.fd(Call::Open(p.at(&this, path)?, open_flags(lookup, creation, access))).await?;
            p.hold(Descriptor(Handle::opened(fd)))?
        };
        "[method]descriptor.create-directory-at" (this: This, path: WasmStr as cut_path) =>
            p.perform(Call::MakeDirectory(p.at(&this, path)?)).await?;
        "[method]descriptor.remove-directory-at" (this: This, path: WasmStr as cut_path) =>
            p.perform(Call::RemoveDirectory(p.at(&this, path)?)).await?;
        "[method]descriptor.unlink-file-at" (this: This, path: WasmStr as cut_path) =>
            p.perform(Call::Unlink(p.at(&this, path)?)).await?;
        "[method]descriptor.readlink-at" (this: This, path: WasmStr as cut_path) =>
            p.gate.path(Call::ReadLink(p.at(&this, path)?)).await?;
        "[method]descriptor.symlink-at" (this: This, target: WasmStr as cut_path, path: WasmStr as cut_path) =>
            p.perform(Call::Symlink { target, at: p.at(&this, path)? }).await?;
        "[method]descriptor.rename-at" (this: This, path: WasmStr as cut_path, to_dir: This, to: WasmStr as cut_path) =>
            p.perform(Call::Rename { from: p.at(&this, path)?, to: p.at(&to_dir, to)? }).await?;
        "[method]descriptor.link-at"
            (this: This, lookup: PathFlags, path: WasmStr as cut_path, to_dir: This, to: WasmStr as cut_path) => {
            let follow = lookup.contains(PathFlags::FOLLOW);
            p.perform(Call::Link { from: p.at(&this, path)?, to: p.at(&to_dir, to)?, follow }).await?
        };
        "[method]directory-entry-stream.read-directory-entry" (this: Resource<Listing>) => p.next_entry(&this).await?;
    }
    types.func_wrap_async(
        "[method]descriptor.write",
        |mut store, (this, bytes, offset): (This, WasmList<u8>, u64)| {
            Box::new(async move {
                let outcome = write_at(&mut store, this, bytes, offset).await;
                file_result(store.data_mut(), outcome)
            })
        },
    )
}

fn file_result<T>(
    _: &mut Process,
    outcome: Result<T, Failure>,
) -> wasmtime::Result<(Result<T, ErrorCode>,)> {
    match outcome {
        Ok(value) => Ok((Ok(value),)),
        Err(Failure::Guest(errno)) => Ok((Err(errno.into()),)),
        Err(other) => Err(other.into_trap()),
    }
}

/// As on Linux, a write goes on until all is written, and an error after some of it is a short count.
async fn write_at(
    store: &mut Context<'_>,
    file: This,
    bytes: WasmList<u8>,
    offset: u64,
) -> Result<u64, Failure> {
    let mut writing = Writing::new(store.data().fd(&file)?, Place::Offset(offset));
    let mut done = 0;
    loop {
        let piece = piece(store, &bytes, done, writing.most);
        match store.data_mut().gate.write(&mut writing, piece).await {
            Ok(count) => done += count,
            Err(errno) if done == 0 => return Err(errno.into()),
            Err(_) => break,
        }
        if done == bytes.len() {
            break;
        }
    }
    Ok(done as u64)
}

fn open_flags(lookup: PathFlags, creation: CreationFlags, access: DescriptorFlags) -> OpenFlags {
    OpenFlags {
        read: access.contains(DescriptorFlags::READ),
        write: access.contains(DescriptorFlags::WRITE),
        create: creation.contains(CreationFlags::CREATE),
        exclusive: creation.contains(CreationFlags::EXCLUSIVE),
        truncate: creation.contains(CreationFlags::TRUNCATE),
        directory: creation.contains(CreationFlags::DIRECTORY),
        no_follow: !lookup.contains(PathFlags::FOLLOW),
        status: Status {
            sync: access.contains(DescriptorFlags::SYNC),
            data_sync: access.contains(DescriptorFlags::DATA_SYNC),
            read_sync: access.contains(DescriptorFlags::READ_SYNC),
            ..Status::default()
        },
    }
}

impl Process {
    fn handle(&self, descriptor: &This) -> Result<Handle, Failure> {
        Ok(self.resources.get(descriptor)?.0.clone())
    }

    fn fd(&self, descriptor: &This) -> Result<Fd, Failure> {
        Ok(self.resources.get(descriptor)?.0.fd)
    }

    fn at(&self, dir: &This, path: String) -> Result<At, Failure> {
        Ok(At {
            dir: self.fd(dir)?,
            path,
        })
    }

    fn open(&self, descriptor: &This) -> Result<Subject, Failure> {
        self.fd(descriptor).map(Subject::Open)
    }

    fn named(&self, dir: &This, lookup: PathFlags, path: String) -> Result<Subject, Failure> {
        Ok(Subject::Path {
            at: self.at(dir, path)?,
            follow: lookup.contains(PathFlags::FOLLOW),
        })
    }

    async fn perform(&mut self, call: Call) -> Result<(), Errno> {
        self.gate.perform(call).await
    }

    async fn flags(&mut self, fd: Fd) -> Result<DescriptorFlags, Errno> {
        let open = self.gate.describe(fd).await?;
        let flags = [
            (open.read, DescriptorFlags::READ),
            (open.write, DescriptorFlags::WRITE),
            (open.status.sync, DescriptorFlags::SYNC),
            (open.status.data_sync, DescriptorFlags::DATA_SYNC),
            (open.status.read_sync, DescriptorFlags::READ_SYNC),
            (
                open.kind == Kind::Directory,
                DescriptorFlags::MUTATE_DIRECTORY,
            ),
        ];
        let set = flags.into_iter().filter(|&(is_set, _)| is_set);
        Ok(set.fold(DescriptorFlags::empty(), |all, (_, flag)| all | flag))
    }

    async fn set_times(
        &mut self,
        of: Subject,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> Result<(), Errno> {
        match accessed.checked().zip(modified.checked()) {
            Some((accessed, modified)) => {
                self.perform(Call::SetTimes {
                    of,
                    accessed,
                    modified,
                })
                .await
            }
            None => Err(self.gate.refuse("sys.utimes", None, Errno::Invalid).await),
        }
    }

    /// Also returns whether the file ended.
    async fn read_at(&mut self, fd: Fd, len: u64, offset: u64) -> Result<(Vec<u8>, bool), Errno> {
        let read = Read {
            fd,
            len: capped(len),
            offset: Some(offset),
            ..Read::default()
        };
        let data = self.gate.data(Call::Read(read)).await?;
        Ok((data.to_vec(), data.len < read.len))
    }
}
