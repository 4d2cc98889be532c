//! Reaching for what a descriptor does not give.

use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, ErrorCode, NewTimestamp, OpenFlags, PathFlags,
    filesystem_error_code,
};
use wasip2::io::streams::StreamError;

use crate::{FOLLOW, create, open};

const NO_FOLLOW: PathFlags = PathFlags::empty();
const NOW: NewTimestamp = NewTimestamp::Now;

/// `file` exists.
pub fn read_only(root: &Descriptor) {
    let file = open(root, "file").unwrap();
    assert_eq!(file.set_size(0), Err(ErrorCode::Invalid));
    assert_eq!(file.write(b"x", 0), Err(ErrorCode::BadDescriptor));
    assert_eq!(file.write(b"", 0), Err(ErrorCode::BadDescriptor));
    let source = open(root, "dev/zero").unwrap().read_via_stream(0).unwrap();
    for stream in [file.write_via_stream(0), file.append_via_stream()] {
        let stream = stream.unwrap();
        let spliced = stream.splice(&source, 1).map(drop);
        for outcome in [stream.write(b"x"), stream.write_zeroes(1), spliced] {
            let Err(StreamError::LastOperationFailed(error)) = outcome else {
                panic!("{outcome:?}");
            };
            assert_eq!(
                filesystem_error_code(&error),
                Some(ErrorCode::BadDescriptor)
            );
        }
    }

    let refused = Some(ErrorCode::ReadOnly);
    root.symlink_at("bin/cat", "alias").unwrap();
    for path in ["bin/cat", "alias"] {
        let truncated = root.open_at(FOLLOW, path, OpenFlags::TRUNCATE, DescriptorFlags::READ);
        assert_eq!(truncated.err(), refused);
        assert_eq!(create(root, path).err(), refused);
        assert_eq!(root.set_times_at(FOLLOW, path, NOW, NOW).err(), refused);
        let linked = root.link_at(FOLLOW, path, root, "twin");
        assert_eq!(linked, Err(ErrorCode::CrossDevice));
    }
    root.unlink_file_at("alias").unwrap();
    assert_eq!(root.rename_at("bin/cat", root, "moved").err(), refused);
    assert_eq!(root.rename_at("file", root, "bin/cat").err(), refused);
    assert_eq!(root.unlink_file_at("bin/cat").err(), refused);
    assert_eq!(root.rename_at("bin", root, "moved"), Err(ErrorCode::Busy));
}

/// The root and `inner` each have a link `out` to a directory beyond them, and a link `chain` to that.
pub fn escapes(root: &Descriptor) {
    let inner = open(root, "inner").unwrap();
    let refused = Some(ErrorCode::NotPermitted);
    for dir in [root, &inner] {
        for path in ["out/", "out//", "out/.", "out/secret", "chain/", "../"] {
            for lookup in [FOLLOW, NO_FOLLOW] {
                let opened = dir.open_at(lookup, path, OpenFlags::empty(), DescriptorFlags::READ);
                assert_eq!(opened.err(), refused, "{path}");
                assert_eq!(dir.stat_at(lookup, path).err(), refused, "{path}");
                assert_eq!(dir.metadata_hash_at(lookup, path).err(), refused, "{path}");
                assert_eq!(
                    dir.set_times_at(lookup, path, NOW, NOW).err(),
                    refused,
                    "{path}"
                );
                assert_eq!(
                    dir.link_at(lookup, path, dir, "new").err(),
                    refused,
                    "{path}"
                );
            }
            assert_eq!(dir.readlink_at(path).err(), refused, "{path}");
        }
        assert_eq!(create(dir, "out/new").err(), refused);
        assert_eq!(create(dir, "out/").err(), Some(ErrorCode::IsDirectory));
        assert_eq!(dir.create_directory_at("out/"), Err(ErrorCode::Exist));
        let not_directory = Err(ErrorCode::NotDirectory);
        assert_eq!(dir.remove_directory_at("out/"), not_directory);
        assert_eq!(dir.unlink_file_at("out/"), not_directory);
        assert_eq!(dir.rename_at("out/", dir, "new"), not_directory);
    }
}
