//! Copying from the host into the store.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use foldhash::HashMap;

use super::transfer::Progress;
use super::{Copied, Sandbox, Transfer};
use crate::error::{Error, OnHost, Result};
use crate::file_id::{FileId, file_id};
use crate::store::{Entry, Kind, Time, Tree};
use crate::vfs::{Fallible, Follow, Located, New, Node, Resolved, Vfs, shown};

/// How much of a file is in memory at a time.
const COPY_BYTES: usize = 1 << 20;

impl Sandbox {
    /// Copies a file or tree into the store, as one run, and makes the target's parents.
    ///
    /// Modes, times, symbolic links and hard links are kept. Devices, pipes and sockets are left out
    /// with a warning, and so is the store's own file.
    pub fn put(&self, transfer: &Transfer) -> Result<Copied> {
        let Transfer {
            host,
            store: path,
            delete,
        } = transfer;
        let metadata = fs::metadata(host).on_host(host)?;
        if !metadata.is_file() && !metadata.is_dir() {
            return Err(io::Error::other("it is neither a file nor a directory")).on_host(host);
        }
        let (run, copied) =
            self.edit(&["put", &host.to_string_lossy(), path], |store, journal| {
                let mut put = Put {
                    vfs: Vfs::new(Tree::new(journal)?),
                    delete: *delete,
                    own_files: (store.own_files().iter().flat_map(fs::metadata))
                        .map(|file| file_id(&file))
                        .collect(),
                    linked: HashMap::default(),
                    buffer: vec![0; COPY_BYTES],
                    progress: Progress {
                        copied: Copied::default(),
                        observer: &*self.observer,
                    },
                };
                if put.own_files.contains(&file_id(&metadata)) {
                    return Err(io::Error::other("a store cannot be put into itself"))
                        .on_host(host);
                }
                let target = put.target(path, &metadata)?;
                put.entry(host, &metadata, target)?;
                put.vfs.flush()?;
                Ok(put.progress.copied)
            })?;
        Ok(Copied {
            run: Some(run),
            ..copied
        })
    }
}

struct Put<'a> {
    vfs: Vfs<'a>,
    delete: bool,
    /// The store may lie inside the tree that is copied.
    own_files: Vec<FileId>,
    /// The copies of host files that have more than one name.
    linked: HashMap<FileId, Node>,
    buffer: Vec<u8>,
    progress: Progress<'a>,
}

impl Put<'_> {
    /// Makes the parents of `path`, and resolves it.
    fn target(&mut self, path: &str, source: &Metadata) -> Result<Resolved> {
        let mut resolve = || -> Fallible<Resolved> {
            for (end, _) in path
                .trim_end_matches('/')
                .match_indices('/')
                .filter(|&(end, _)| end > 0)
            {
                let parent = self.vfs.resolve_from_root(&path[..end], Follow::Never)?;
                if parent.found.is_none() {
                    self.vfs
                        .create(&parent, New::Directory { permissions: 0o755 })?;
                }
            }
            self.vfs.resolve_from_root(path, Follow::BeforeSlash)
        };
        let target = resolve().map_err(|fault| fault.at(path))?;
        let is_directory = matches!(target.found, Some((_, Kind::Directory)));
        if !source.is_dir() && (target.trailing_slash || (is_directory && !self.delete)) {
            return Err(Error::invalid(format!(
                "{path} names a directory: give the path that the file is to have"
            )));
        }
        Ok(target)
    }

    fn entry(&mut self, source: &Path, metadata: &Metadata, at: Resolved) -> Result<()> {
        let path = at.path.clone();
        let copy = self.copy(source, metadata, at).and_then(|node| {
            self.vfs.change(
                &Located {
                    node,
                    path: path.clone(),
                },
                |inode| {
                    inode.set_permissions(metadata.mode());
                    inode.atime = Time::new(metadata.atime(), metadata.atime_nsec());
                    inode.mtime = Time::new(metadata.mtime(), metadata.mtime_nsec());
                },
            )
        });
        copy.map_err(|fault| fault.at(shown(&path)))
    }

    fn copy(&mut self, source: &Path, metadata: &Metadata, mut at: Resolved) -> Fallible<Node> {
        let same_file = self.linked.get(&file_id(metadata)).copied();
        // Writing over a file, rather than replacing it, journals only the chunks that differ.
        let kept = match at.found {
            Some((node, Kind::Directory)) if metadata.is_dir() => Some(node),
            Some((node, Kind::File))
                if metadata.is_file()
                    && same_file.is_none()
                    && self.vfs.inode(node)?.nlink == 1 =>
            {
                Some(node)
            }
            Some(_) => {
                self.remove(&at)?;
                at.found = None;
                None
            }
            None => None,
        };
        if metadata.is_dir() {
            let node = kept.map_or_else(
                || self.vfs.create(&at, New::Directory { permissions: 0 }),
                Ok,
            )?;
            self.progress.copied.directories += 1;
            return self
                .children(
                    source,
                    &Located {
                        node,
                        path: at.path,
                    },
                )
                .map(|()| node);
        }
        self.progress.add(1, 0);
        if let Some(node) = same_file {
            let path = String::new();
            return self.vfs.link(&Located { node, path }, &at).map(|()| node);
        }
        let node = if metadata.is_symlink() {
            let target = fs::read_link(source).on_host(source)?;
            self.vfs.create(
                &at,
                New::Symlink {
                    target: utf8(&target, source)?,
                },
            )?
        } else {
            let node =
                kept.map_or_else(|| self.vfs.create(&at, New::File { permissions: 0 }), Ok)?;
            self.contents(source, node)?;
            node
        };
        if metadata.nlink() > 1 {
            self.linked.insert(file_id(metadata), node);
        }
        Ok(node)
    }

    fn children(&mut self, source: &Path, dir: &Located) -> Fallible<()> {
        let names = fs::read_dir(source)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = names.on_host(source)?;
        names.sort();
        if self.delete {
            self.remove_children(dir, |name| {
                names
                    .binary_search_by(|kept| kept.as_os_str().cmp(name.as_ref()))
                    .is_err()
            })?;
        }
        for name in &names {
            let child = source.join(name);
            let metadata = fs::symlink_metadata(&child).on_host(&child)?;
            if self.own_files.contains(&file_id(&metadata)) {
                continue;
            }
            if !(metadata.is_file() || metadata.is_dir() || metadata.is_symlink()) {
                self.progress.warn(&format!(
                    "left out {}, which is a device, pipe or socket",
                    child.display()
                ));
                continue;
            }
            let at = self.vfs.entry(dir, utf8(name.as_ref(), &child)?)?;
            self.entry(&child, &metadata, at)?;
        }
        Ok(())
    }

    fn contents(&mut self, source: &Path, file: Node) -> Fallible<()> {
        let mut input = File::open(source).on_host(source)?;
        let mut size = 0;
        loop {
            let count = input.read(&mut self.buffer).on_host(source)?;
            if count == 0 {
                return self.vfs.resize(file, size);
            }
            self.vfs.write(file, size, &self.buffer[..count])?;
            self.progress.add(0, count);
            size += count as u64;
        }
    }

    /// Without `delete`, a directory goes only if it is empty.
    fn remove(&mut self, at: &Resolved) -> Fallible<()> {
        let (node, Kind::Directory) = at.existing()? else {
            return self.vfs.unlink(at);
        };
        if self.delete {
            self.remove_children(
                &Located {
                    node,
                    path: at.path.clone(),
                },
                |_| true,
            )?;
        }
        self.vfs.remove_directory(at)
    }

    fn remove_children(
        &mut self,
        dir: &Located,
        is_unwanted: impl Fn(&str) -> bool,
    ) -> Fallible<()> {
        for Entry(name, ..) in self
            .vfs
            .entries(dir)?
            .iter()
            .filter(|entry| is_unwanted(&entry.0))
        {
            let at = self.vfs.entry(dir, name)?;
            self.remove(&at)?;
        }
        Ok(())
    }
}

fn utf8<'a>(text: &'a Path, source: &Path) -> Result<&'a str> {
    let refusal = || io::Error::other("AgentFS holds only names and link targets that are UTF-8");
    text.to_str().ok_or_else(refusal).on_host(source)
}
