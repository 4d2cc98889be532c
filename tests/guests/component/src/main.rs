//! Calls WASI preview 2 directly. The argument picks a scenario, which panics at a wrong answer.

use wasip2::cli::{environment, exit, stdin, stdout, terminal_stdout};
use wasip2::clocks::{monotonic_clock, wall_clock};
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Advice, Descriptor, DescriptorFlags, DescriptorType, ErrorCode, NewTimestamp, OpenFlags,
    PathFlags, filesystem_error_code,
};
use wasip2::io::poll::poll;
use wasip2::io::streams::StreamError;
use wasip2::random::{insecure, insecure_seed, random};
use wasip2::sockets::network::{self, IpAddressFamily};
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket, udp_create_socket};

const FOLLOW: PathFlags = PathFlags::SYMLINK_FOLLOW;
const HOUR: u64 = 3_600_000_000_000;

fn main() {
    match environment::get_arguments()[1].as_str() {
        "files" => files(&root()),
        "streams" => streams(&root()),
        "directories" => directories(&root()),
        "escapes" => escapes(&root()),
        "surroundings" => surroundings(),
        "echo" => echo(),
        "echo-by-path" => echo_by_path(&root()),
        "time" => time(),
        "sockets" => sockets(),
        "exit" => exit::exit_with_code(42),
        "greed" => drop(random::get_random_bytes(u64::MAX)),
        other => panic!("no scenario {other}"),
    }
}

fn root() -> Descriptor {
    let (root, name) = preopens::get_directories().pop().unwrap();
    assert_eq!(name, "/");
    root
}

fn create(dir: &Descriptor, path: &str) -> Descriptor {
    let access = DescriptorFlags::READ | DescriptorFlags::WRITE;
    dir.open_at(FOLLOW, path, OpenFlags::CREATE, access)
        .unwrap()
}

fn open(dir: &Descriptor, path: &str) -> Result<Descriptor, ErrorCode> {
    dir.open_at(FOLLOW, path, OpenFlags::empty(), DescriptorFlags::READ)
}

fn files(root: &Descriptor) {
    let given = open(root, "given").unwrap();
    assert_eq!(
        given.read(100, 0).unwrap(),
        (b"from the host".to_vec(), true)
    );
    assert_eq!(given.read(3, 5).unwrap(), (b"the".to_vec(), false));
    assert_eq!(given.get_flags(), Ok(DescriptorFlags::READ));
    assert_eq!(given.write(b"x", 0), Err(ErrorCode::BadDescriptor));

    let made = create(root, "made");
    assert_eq!(made.write(b"end", 70_000), Ok(3));
    made.set_size(70_002).unwrap();
    made.advise(0, 10, Advice::Sequential).unwrap();
    made.sync().and(made.sync_data()).unwrap();
    let time = wall_clock::Datetime {
        seconds: 1_000_000_000,
        nanoseconds: 7,
    };
    made.set_times(NewTimestamp::NoChange, NewTimestamp::Timestamp(time))
        .unwrap();
    let never = NewTimestamp::Timestamp(wall_clock::Datetime {
        seconds: u64::MAX,
        ..time
    });
    assert_eq!(
        root.set_times_at(FOLLOW, "made", never, never),
        Err(ErrorCode::Invalid)
    );

    root.link_at(FOLLOW, "made", root, "twin").unwrap();
    root.symlink_at("twin", "link").unwrap();
    root.rename_at("link", root, "pointer").unwrap();
    assert_eq!(root.readlink_at("pointer").unwrap(), "twin");
    let stat = root.stat_at(FOLLOW, "pointer").unwrap();
    assert_eq!(
        (stat.type_, stat.size, stat.link_count),
        (DescriptorType::RegularFile, 70_002, 2)
    );
    assert_eq!(stat.data_modification_timestamp.unwrap().nanoseconds, 7);
    assert_eq!(
        root.stat_at(PathFlags::empty(), "pointer").unwrap().type_,
        DescriptorType::SymbolicLink
    );
    assert!(made.is_same_object(&open(root, "pointer").unwrap()) && !made.is_same_object(&given));
    assert_eq!(
        made.metadata_hash().unwrap().lower,
        root.metadata_hash_at(FOLLOW, "twin").unwrap().lower
    );
    root.unlink_file_at("twin").unwrap();
    assert_eq!(made.stat().unwrap().link_count, 1);
    assert_eq!(open(root, "pointer").err(), Some(ErrorCode::NoEntry));
}

fn streams(root: &Descriptor) {
    let file = create(root, "log");
    let (writer, appender) = (
        file.write_via_stream(0).unwrap(),
        file.append_via_stream().unwrap(),
    );
    let reader = file.read_via_stream(1).unwrap();
    // The streams keep the file open.
    drop(file);
    assert!(writer.check_write().unwrap() >= 4096);
    writer
        .write(b"abc")
        .and(writer.write_zeroes(2))
        .and(writer.flush())
        .unwrap();
    appender.blocking_write_and_flush(b"xyz").unwrap();
    assert_eq!(reader.read(2).unwrap(), b"bc");
    assert_eq!(reader.skip(2).unwrap(), 2);
    let copy = create(root, "copy").write_via_stream(0).unwrap();
    assert_eq!(copy.blocking_splice(&reader, u64::MAX).unwrap(), 3);
    assert!(matches!(reader.blocking_read(1), Err(StreamError::Closed)));

    let Err(StreamError::LastOperationFailed(error)) = root.read_via_stream(0).unwrap().read(1)
    else {
        panic!("a directory was read");
    };
    assert_eq!(filesystem_error_code(&error), Some(ErrorCode::IsDirectory));
    assert_eq!(error.to_debug_string(), "Is a directory");
}

fn directories(root: &Descriptor) {
    root.create_directory_at("many").unwrap();
    let dir = open(root, "many").unwrap();
    assert_eq!(dir.get_type(), Ok(DescriptorType::Directory));
    let names: Vec<_> = (0..2000)
        .map(|number| format!("file-{number:04}"))
        .collect();
    names.iter().for_each(|name| drop(create(&dir, name)));
    assert_eq!(root.remove_directory_at("many"), Err(ErrorCode::NotEmpty));
    let listing = dir.read_directory().unwrap();
    for name in &names {
        assert_eq!(listing.read_directory_entry().unwrap().unwrap().name, *name);
        dir.unlink_file_at(name).unwrap();
        if name.ends_with("00") {
            // Another listing must not disturb this one.
            dir.read_directory()
                .unwrap()
                .read_directory_entry()
                .unwrap();
        }
    }
    assert!(listing.read_directory_entry().unwrap().is_none());
    root.remove_directory_at("many").unwrap();
}

fn escapes(root: &Descriptor) {
    assert_eq!(open(root, "../secret").err(), Some(ErrorCode::NotPermitted));
    assert_eq!(open(root, "/secret").err(), Some(ErrorCode::NotPermitted));
    assert_eq!(
        root.symlink_at("/secret", "absolute"),
        Err(ErrorCode::NotPermitted)
    );
    root.symlink_at("..", "up").unwrap();
    assert_eq!(open(root, "up/secret").err(), Some(ErrorCode::NotPermitted));
    assert_eq!(
        open(root, &"x/".repeat(1 << 20)).err(),
        Some(ErrorCode::NameTooLong)
    );
}

fn surroundings() {
    println!("{:?}", environment::initial_cwd());
    println!("{:?}", environment::get_environment());
    println!("{:?}", preopens::get_directories().len());
    println!("{:?}", terminal_stdout::get_terminal_stdout().is_some());
}

/// Copies standard input without ever blocking in a read.
fn echo() {
    let (input, output) = (stdin::get_stdin(), stdout::get_stdout());
    while let Ok(bytes) = input.read(5000) {
        if bytes.is_empty() {
            input.subscribe().block();
        }
        output.subscribe().block();
        output.write(&bytes).unwrap();
    }
}

fn echo_by_path(root: &Descriptor) {
    let input = open(root, "dev/stdin").unwrap().read_via_stream(0).unwrap();
    let output = create(root, "dev/stdout").write_via_stream(0).unwrap();
    while output.blocking_splice(&input, 2).is_ok() {}
}

fn time() {
    let start = monotonic_clock::now();
    let (late, soon) = (
        monotonic_clock::subscribe_duration(HOUR),
        monotonic_clock::subscribe_instant(start + 1000),
    );
    assert_eq!(poll(&[&late, &soon]), [1]);
    assert!(soon.ready() && !late.ready());
    assert!(monotonic_clock::now() >= start + 1000 && monotonic_clock::resolution() > 0);
    assert_eq!(wall_clock::resolution().seconds, 0);
    println!(
        "{:?} {:?}",
        wall_clock::now(),
        insecure_seed::insecure_seed()
    );
    println!(
        "{:?} {}",
        random::get_random_bytes(9),
        random::get_random_u64()
    );
    println!(
        "{:?} {}",
        insecure::get_insecure_random_bytes(9),
        insecure::get_insecure_random_u64()
    );
}

fn sockets() {
    let denied = Some(network::ErrorCode::AccessDenied);
    let network = instance_network::instance_network();
    // The methods are never reached, but they must link.
    let tcp = tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4)
        .map(|socket| socket.accept().is_ok());
    let udp = udp_create_socket::create_udp_socket(IpAddressFamily::Ipv6)
        .map(|socket| socket.stream(None).is_ok());
    let name = ip_name_lookup::resolve_addresses(&network, "localhost")
        .map(|names| names.resolve_next_address());
    assert_eq!([tcp.err(), udp.err(), name.err()], [denied; 3]);
}
