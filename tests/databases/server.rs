//! A real PostgreSQL on loopback, for the tests and the benchmark.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub const PASSWORD: &str = "s3cret-word";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Makes a cluster, and a certificate for `localhost` with its authority.
const PREPARE: &str = r#"
    echo "$PASSWORD" > password
    "$BIN/initdb" -D data -U owner --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync
    new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@"; }
    new -subj /CN=authority -keyout authority.key -out authority.crt
    new -subj /CN=stranger -keyout stranger.key -out stranger.crt
    new -subj /CN=localhost -keyout data/server.key -out data/server.crt \
        -CA authority.crt -CAkey authority.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost
"#;
/// The server lasts until standard input closes, so it ends however this process does.
const SERVE: &str = r#"
    trap '' INT TERM
    "$BIN/postgres" -D data -p "$PORT" -h 127.0.0.1 -k "$PWD" -F -c ssl=on -c log_line_prefix='%d ' 2> log &
    server=$!
    read -r _ || :
    kill -QUIT $server && wait || :
    rm -rf "$PWD"
"#;

/// `owner` is a superuser, and `reader` can read every table. Both have [`PASSWORD`].
pub struct Postgres {
    pub directory: PathBuf,
    pub port: u16,
    _keeper: Child,
}

impl Postgres {
    pub fn start() -> Self {
        let directory = tempfile::tempdir().unwrap().keep();
        let is_root = rustix::process::geteuid().is_root();
        if is_root {
            chown(&directory, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let shell = |script| {
            let mut shell = Command::new("sh");
            shell.args(["-ec", script]).current_dir(&directory);
            shell.env("BIN", programs()).env("PASSWORD", PASSWORD);
            if is_root {
                shell.uid(NOBODY).gid(NOBODY);
            }
            shell
        };
        succeed(&mut shell(PREPARE));
        let port = free_port();
        let keeper = (shell(SERVE).env("PORT", port.to_string()))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let server = Self {
            directory,
            port,
            _keeper: keeper.unwrap(),
        };
        let is_up = |_| {
            std::thread::sleep(Duration::from_millis(20));
            server.log().contains("ready to accept connections")
        };
        assert!((0..3000).any(is_up), "no server: {}", server.log());
        let role =
            format!("CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data");
        server.psql("postgres", &role);
        server
    }

    pub fn url(&self, role: &str, database: &str) -> String {
        let port = self.port;
        format!("postgres://{role}:{PASSWORD}@127.0.0.1:{port}/{database}")
    }

    /// Runs SQL as `owner`, and returns the bare rows.
    #[track_caller]
    pub fn psql(&self, database: &str, sql: &str) -> String {
        let mut psql = Command::new(programs().join("psql"));
        psql.env_clear().env("PGCLIENTENCODING", "UTF8");
        succeed(psql.args(["-XAtq", "-c", sql, &self.url("owner", database)]))
    }

    /// Each entry starts with the name of its database.
    pub fn log(&self) -> String {
        let log = fs::read(self.directory.join("log")).unwrap_or_default();
        String::from_utf8_lossy(&log).into_owned()
    }
}

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

/// Where Debian keeps the newest server.
fn programs() -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let programs = versions.map(|version| version.unwrap().path().join("bin"));
    (programs
        .filter(|bin| Path::exists(&bin.join("initdb")))
        .max())
    .expect("PostgreSQL is needed: apt-get install postgresql")
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}
