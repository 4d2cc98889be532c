//! A real S3 server on loopback. The benchmark uses it too.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use tapebox::BucketOptions;
use tempfile::TempDir;

pub const BUCKET: &str = "tapebox";
pub const KEY_ID: &str = "tapebox-test";
pub const SECRET: &str = "tapebox-test-secret";

/// A static is never dropped, so a shell ends the server when this process closes its input.
const KEEPER: &str = r#"
    minio server --quiet --certs-dir "$1/certs" --address "$2" "$1/data" > "$1/log" 2>&1 &
    read -r _; kill -KILL $!; wait; rm -rf "$1""#;

/// Starts the server, the first time.
pub fn server() -> SocketAddr {
    static SERVER: LazyLock<(SocketAddr, Child)> = LazyLock::new(start);
    SERVER.0
}

/// Reaches nothing but `address`.
pub fn options(address: SocketAddr) -> BucketOptions {
    BucketOptions::default()
        .endpoint(format!("http://{address}"))
        .credentials(KEY_ID, SECRET, None)
        .cache_dir(env!("CARGO_TARGET_TMPDIR"))
}

fn start() -> (SocketAddr, Child) {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let installed = Command::new(project.join("scripts/s3-server")).status();
    assert!(installed.unwrap().success(), "scripts/s3-server failed");
    let bin = project.join("target/s3-server/bin");
    let path = format!("{}:{}", std::env::var("PATH").unwrap(), bin.display());

    let directory = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    fs::create_dir_all(directory.join("data").join(BUCKET)).unwrap();
    // MinIO cannot be given port 0.
    let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
    let address = free.unwrap();
    let keeper = Command::new("sh")
        .args(["-c", KEEPER, "sh"])
        .args([directory.as_os_str(), address.to_string().as_ref()])
        .env_clear()
        .env("PATH", path)
        .env("HOME", &directory)
        .envs([("MINIO_ROOT_USER", KEY_ID), ("MINIO_ROOT_PASSWORD", SECRET)])
        .envs(["MINIO_BROWSER", "MINIO_UPDATE", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    let (keeper, started) = (keeper.unwrap(), Instant::now());
    while !is_ready(address).unwrap_or(false) {
        let log = || fs::read_to_string(directory.join("log")).unwrap();
        assert!(started.elapsed() < Duration::from_secs(60), "{}", log());
        thread::sleep(Duration::from_millis(50));
    }
    (address, keeper)
}

fn is_ready(address: SocketAddr) -> std::io::Result<bool> {
    let (mut stream, mut status) = (TcpStream::connect(address)?, [0; 12]);
    stream.write_all(b"GET /minio/health/cluster HTTP/1.0\r\nHost: localhost\r\n\r\n")?;
    stream.read_exact(&mut status)?;
    Ok(status.ends_with(b"200"))
}
