//! Calls every function of `wit/sys.wit` through wit-bindgen, which holds the host's own encoding
//! of them against the canonical ABI. It panics at a wrong answer.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicU32, Ordering};

use tapebox::sys::process::{Disposition, Event, Passed, Program};
use tapebox::sys::{files, keys, process, session, sql};

wit_bindgen::generate!({ path: "../../../wit", world: "forking-tool" });

const ROOT: u32 = 3;
const EBADF: u16 = 8;
const ECHILD: u16 = 12;
const EINVAL: u16 = 28;
const EIO: u16 = 29;
const ENOENT: u16 = 44;
const ESRCH: u16 = 71;
const SIGUSR1: u8 = 10;
const SIGTERM: u8 = 15;

/// Set before a fork, to show that the child has the parent's memory.
static INHERITED: AtomicU32 = AtomicU32::new(0);

struct Child;
export!(Child);

impl Guest for Child {
    fn resume(entry: u32) -> u8 {
        if entry == 0 {
            loop {
                std::hint::spin_loop();
            }
        }
        (entry + INHERITED.swap(0, Ordering::Relaxed)) as u8
    }
}

fn main() {
    if std::env::args().nth(1).as_deref() == Some("child") {
        let own = process::identify();
        let numbers: Vec<_> = own.descriptors.iter().map(|passed| passed.number).collect();
        let variable = std::env::var("GREETING").unwrap();
        let line = format!(
            "{} {:o} {:x} {numbers:?} {variable} {}\n",
            own.parent,
            own.umask,
            own.ignored_signals,
            process::working_directory()
        );
        fs::write("/dev/fd/3", line + "second").unwrap();
        std::process::exit(7);
    }
    modes();
    reopening();
    removed_directory();
    key_values();
    queries();
    spawning();
    forking();
    if let Some(saved) = session::load() {
        println!(
            "{} {:?}",
            String::from_utf8_lossy(&saved.state),
            saved.overrides
        );
        session::save("/work", b"remembered");
    }
    assert_eq!(process::exec(&program("missing", &[], &[])), ENOENT);
    let stdout = Passed { number: 1, file: 1 };
    process::exec(&program("/bin/echo", &["echo", "replaced"], &[stdout]));
    unreachable!("exec returned");
}

fn program(path: &str, arguments: &[&str], descriptors: &[Passed]) -> Program {
    Program {
        path: path.into(),
        arguments: arguments.iter().map(|&argument| argument.into()).collect(),
        environment: vec![b"GREETING=hello".to_vec()],
        directory: "/work".into(),
        descriptors: descriptors.to_vec(),
    }
}

fn reopening() {
    fs::write("/work/first", "one").unwrap();
    let written = File::create("/work/second").unwrap();
    (&written).write_all(b"two").unwrap();
    let mut file = File::open("/work/first").unwrap();
    let [fd, written_fd] = [&file, &written].map(|file| file.as_raw_fd() as u32);
    assert_eq!(files::reopen_at(fd, ROOT, "work/none"), Err(ENOENT));
    assert_eq!(std::io::read_to_string(&mut file).unwrap(), "one");
    assert_eq!(files::reopen_at(fd, ROOT, "work/second"), Ok(()));
    assert_eq!(std::io::read_to_string(&mut file).unwrap(), "two");
    for (refused, errno) in [
        (written_fd, EINVAL),
        (ROOT, EINVAL),
        (1, EINVAL),
        (99, EBADF),
    ] {
        assert_eq!(files::reopen_at(refused, ROOT, "work/first"), Err(errno));
    }
}

fn modes() {
    process::set_umask(0o027);
    let mut file = File::create("/work/file").unwrap();
    file.write_all(b"12345").unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::new(77, 88))
        .unwrap();
    let fd = file.as_raw_fd() as u32;
    let status = files::stat(fd).unwrap();
    assert_eq!(
        (
            status.mode,
            status.size,
            status.links,
            status.user,
            status.group
        ),
        (0o100_640, 5, 1, 0, 0)
    );
    assert_eq!(
        (status.modified.seconds, status.modified.nanoseconds),
        (77, 88)
    );
    assert!(status.changed.seconds > 77 && status.accessed.seconds > 77);
    files::set_mode(fd, 0o4711).unwrap();
    assert_eq!(
        files::stat_at(ROOT, "/work/../work/file", true)
            .unwrap()
            .mode,
        0o104_711
    );
    files::make_fifo_at(ROOT, "work/fifo").unwrap();
    assert_eq!(
        files::stat_at(ROOT, "work/fifo", true).unwrap().mode,
        0o010_640
    );
    fs::remove_file("/work/fifo").unwrap();
    files::set_mode_at(ROOT, "work", 0o700).unwrap();
    assert_eq!(files::stat_at(ROOT, "work", false).unwrap().mode, 0o040_700);
    assert_eq!(files::set_mode_at(ROOT, "missing", 0), Err(ENOENT));
    assert_eq!(files::stat_at(ROOT, "missing", true).err(), Some(ENOENT));
}

/// A file now stands where the directory's parent was.
fn removed_directory() {
    fs::create_dir_all("/work/a/b").unwrap();
    let removed = File::open("/work/a/b").unwrap();
    fs::remove_dir_all("/work/a").unwrap();
    fs::write("/work/a", "").unwrap();
    assert_eq!(
        files::stat_at(removed.as_raw_fd() as u32, "..", true).err(),
        Some(ENOENT)
    );
    fs::remove_file("/work/a").unwrap();
}

fn key_values() {
    for key in ["a/2", "a/1", "b"] {
        keys::set(key, "[1]").unwrap();
    }
    assert_eq!(keys::set("c", "not json"), Err(EINVAL));
    assert_eq!(keys::find("a/").unwrap(), ["a/1", "a/2"]);
    assert_eq!(keys::get("b").unwrap(), "[1]");
    keys::delete("b").unwrap();
    assert_eq!(
        (keys::get("b"), keys::delete("b")),
        (Err(ENOENT), Err(ENOENT))
    );
}

/// The run has no database, or two with the table `t(a)`.
fn queries() {
    assert_eq!(sql::query("none", "", sql::Format::Csv, true), Err(ENOENT));
    assert_eq!(
        (sql::tables("none"), sql::read()),
        (Err(ENOENT), Err(EBADF))
    );
    assert_eq!(sql::last_error(), "");
    let [first, second] = &sql::databases()[..] else {
        return;
    };
    assert_eq!([&first.name, &second.name], ["one", "two"]);
    assert_eq!(second.dialect, "SQLite");
    sql::tables("one").unwrap();
    assert_eq!(sql::read().unwrap(), b"t(a)\n");
    sql::query("two", "SELECT 1 AS a, 2 AS b", sql::Format::Tsv, true).unwrap();
    assert_eq!(sql::read().unwrap(), b"a\tb\n1\t2\n");
    assert_eq!((sql::read(), sql::read()), (Ok(Vec::new()), Err(EBADF)));
    sql::query("two", "SELECT * FROM u", sql::Format::Json, false).unwrap();
    assert_eq!(sql::read(), Err(EIO));
    assert_eq!(sql::last_error(), "no such table: u");
}

fn spawning() {
    process::set_disposition(SIGUSR1, Disposition::Ignore).unwrap();
    let (reader, writer) = process::pipe().unwrap();
    let passed = [3, 9].map(|number| Passed {
        number,
        file: writer,
    });
    let child = process::spawn(&program("self.wasm", &["self", "child"], &passed)).unwrap();
    // SAFETY: nothing else owns the pipe's descriptor.
    drop(unsafe { File::from_raw_fd(writer as i32) });
    let first = process::read_until(process::duplicate(reader).unwrap(), b'\n', 1000).unwrap();
    assert_eq!(
        String::from_utf8(first).unwrap(),
        "1 27 400 [9, 3] hello /work\n"
    );
    assert_eq!(process::read_until(reader, b'\n', 4).unwrap(), b"seco");
    assert_eq!(process::read_until(reader, b'\n', 100).unwrap(), b"nd");
    assert_eq!(process::read_until(reader, b'\n', 100).unwrap(), b"");
    assert_eq!(ended(child), (7, 0));
    assert_eq!(process::wait(0, None).err(), Some(ECHILD));
}

fn forking() {
    INHERITED.store(30, Ordering::Relaxed);
    assert_eq!(ended(process::fork(12, &[]).unwrap()), (42, 0));
    assert_eq!(INHERITED.load(Ordering::Relaxed), 30);

    let spinner = process::fork(0, &[1]).unwrap();
    assert!(matches!(
        process::wait(spinner, Some(1000)),
        Ok(Event::TimedOut)
    ));
    process::set_disposition(SIGUSR1, Disposition::Catch).unwrap();
    let signal_self = || process::kill(process::identify().id, SIGUSR1, false).unwrap();
    signal_self();
    assert!(matches!(
        process::wait(0, None),
        Ok(Event::Signalled(SIGUSR1))
    ));
    signal_self();
    assert_eq!(
        [process::take_signal(), process::take_signal()],
        [SIGUSR1, 0]
    );
    assert_eq!(process::take_refusal(), b"");
    process::kill(spinner, SIGTERM, true).unwrap();
    assert_eq!(ended(spinner), (128 + SIGTERM, SIGTERM));
    assert_eq!(process::kill(spinner, 0, false), Err(ESRCH));
}

/// The child's status and signal.
fn ended(child: u32) -> (u8, u8) {
    match process::wait(child, None).unwrap() {
        Event::Ended(ending) if ending.id == child => (ending.status, ending.signal),
        other => panic!("{other:?}"),
    }
}
