//! Tries in WASI preview 2 what has broken other hosts. The argument picks a scenario, which panics
//! at a wrong answer.

mod access;
mod greed;

use wasip2::cli::{environment, stdin, stdout};
use wasip2::clocks::monotonic_clock::{subscribe_duration, subscribe_instant};
use wasip2::clocks::wall_clock::Datetime;
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, ErrorCode, NewTimestamp, OpenFlags, PathFlags,
};
use wasip2::io::poll::poll;

const FOLLOW: PathFlags = PathFlags::SYMLINK_FOLLOW;

fn main() {
    let (root, _) = &preopens::get_directories().pop().unwrap();
    match environment::get_arguments()[1].as_str() {
        "huge-arguments" => greed::huge_arguments(root),
        "huge-poll" => greed::huge_poll(),
        "random-bytes" => greed::random_bytes(),
        "descriptors" => greed::descriptors(root),
        "listings" => greed::listings(root),
        "pollables" => greed::hoard(|| subscribe_instant(0)),
        "streams" => greed::hoard(stdout::get_stdout),
        "file-streams" => greed::hoard(|| root.read_via_stream(0)),
        "churn" => greed::churn(root),
        "large-writes" => greed::large_writes(root),
        "polls" => greed::polls(),
        "endless-polls" => greed::endless_polls(),
        "endless-flushes" => greed::endless_flushes(),
        "read-only" => access::read_only(root),
        "escapes" => access::escapes(root),
        "times" => times(root),
        "append" => append(root),
        "hang-in-read" => hang(root, || drop(stdin::get_stdin().blocking_read(1))),
        "hang-in-poll" => hang(root, || drop(poll(&[&subscribe_duration(u64::MAX)]))),
        other => panic!("no scenario {other}"),
    }
}

fn create(dir: &Descriptor, path: &str) -> Result<Descriptor, ErrorCode> {
    let access = DescriptorFlags::READ | DescriptorFlags::WRITE;
    dir.open_at(FOLLOW, path, OpenFlags::CREATE, access)
}

fn open(dir: &Descriptor, path: &str) -> Result<Descriptor, ErrorCode> {
    dir.open_at(FOLLOW, path, OpenFlags::empty(), DescriptorFlags::READ)
}

/// `old` is from before 1970. `late` is left with the last time that a store holds.
fn times(root: &Descriptor) {
    let modified = |path| {
        let stat = root.stat_at(FOLLOW, path).unwrap();
        let time = stat.data_modification_timestamp.unwrap();
        (time.seconds, time.nanoseconds)
    };
    assert_eq!(modified("old"), (0, 0));

    let late = create(root, "late").unwrap();
    let set = |seconds, nanoseconds| {
        let time = NewTimestamp::Timestamp(Datetime {
            seconds,
            nanoseconds,
        });
        late.set_times(time, time)
    };
    let last = (i64::MAX as u64, 999_999_999);
    set(last.0, last.1).unwrap();
    for (seconds, nanoseconds) in [(last.0 + 1, 0), (u64::MAX, u32::MAX), (0, last.1 + 1)] {
        assert_eq!(set(seconds, nanoseconds), Err(ErrorCode::Invalid));
    }
    assert_eq!(modified("late"), last);

    let (never, nor_this) = (subscribe_duration(u64::MAX), subscribe_instant(u64::MAX));
    assert_eq!(poll(&[&never, &nor_this, &subscribe_duration(1000)]), [2]);
}

fn append(root: &Descriptor) {
    let file = create(root, "file").unwrap();
    let [first, second] = [(); 2].map(|()| file.append_via_stream().unwrap());
    let (writer, reader) = (file.write_via_stream(0), file.read_via_stream(0));
    first.write(b"ab").unwrap();
    file.write(b"12345", 2).unwrap();
    second.write(b"cd").unwrap();
    first.write(b"ef").unwrap();
    writer.unwrap().write(b"X").unwrap();
    assert_eq!(reader.unwrap().read(99).unwrap(), b"Xb12345cdef");
    file.set_size(1).unwrap();
    first.write(b"gh").unwrap();
}

/// Waits with resources of each kind in hand.
fn hang(root: &Descriptor, wait: fn()) {
    let stream = create(root, "kept").unwrap().append_via_stream().unwrap();
    stream.write(b"kept").unwrap();
    let _held = (
        create(root, "gone"),
        root.read_directory(),
        stream.subscribe(),
    );
    root.unlink_file_at("gone").unwrap();
    println!("waiting");
    wait();
}
