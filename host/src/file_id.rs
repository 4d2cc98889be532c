//! Telling the host's files apart, whatever their names.

use cap_fs_ext::MetadataExt;

/// A device and an inode.
pub(crate) type FileId = (u64, u64);

pub(crate) fn file_id(metadata: &impl MetadataExt) -> FileId {
    (metadata.dev(), metadata.ino())
}
