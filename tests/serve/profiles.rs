//! The server's config: mounts, providers and quotas.

use std::fs;

use serde_json::json;

use super::{Server, TOKEN};
use crate::support::{Outcome, Store, noise};

#[test]
fn the_server_does_not_start_without_a_token_or_with_a_wrong_config() {
    let store = Store::new();
    let start = |token: &str, options: &[&str]| {
        let mut command = store.command(&["serve", "--listen", "127.0.0.1:0"]);
        Outcome::of(command.args(options).env("TAPEBOX_TOKEN", token), b"")
    };
    store.assert_unchanged_by(|| {
        for token in ["", " \n", "pâté"] {
            start(token, &["--stores", "new"])
                .exits(125)
                .says("TAPEBOX_TOKEN");
        }
        start(TOKEN, &["--stores", "gs://a"])
            .exits(125)
            .says("s3://");
    });
    for (config, words) in [
        ("timeout = 5", "profiles"),
        ("[profiles.a]\nhidden = ['/a']", "unknown key `hidden`"),
        ("[profiles.a]\nquota = 'lots'", "expected a size"),
        ("[profiles.\"a.b\"]", "the name of a profile"),
        ("[profiles.a]\nmount = ['absent:/a']", "profiles.a"),
        (
            "[profiles.a]\nmax-processes = 0",
            "profiles.a: --max-processes",
        ),
    ] {
        store.host_file("server.toml", config);
        let outcome = start(TOKEN, &["--stores", ".", "--config", "server.toml"]);
        outcome.exits(125).says(words);
    }
}

#[test]
fn a_profile_mounts_a_directory_beside_its_config() {
    let store = Store::new();
    let readme = store.host_file("repo/README", "of the host\n");
    let server = Server::with_config(&store, "[profiles.coder]\nmount = ['repo:/repo']");
    let coder = server.tenant("agent", "coder");
    assert_eq!(
        coder.run("agent", "cat /repo/README").stdout(),
        "of the host\n"
    );
    assert_eq!(coder.get("agent/files/repo/README").text(), "of the host\n");
    server
        .get("agent/files/repo/README")
        .fails(404, "no_such_file");
    coder.put("agent/files/repo/README", "changed\n").ok();
    assert_eq!(coder.run("agent", "cat /repo/README").stdout(), "changed\n");
    assert_eq!(fs::read(readme).unwrap(), b"of the host\n");
}

#[test]
fn a_store_stops_growing_at_its_quota() {
    let store = Store::new();
    store.tapebox(&["sh", "-c", "cat /dev/null"]).ok();
    store.write("/a", "");
    let size = || fs::metadata(store.path()).unwrap().len();
    let quota = size() + (1 << 20);
    let server = Server::with_config(&store, &format!("[profiles.small]\nquota = {quota}"));
    let tenant = server.tenant("agent", "small");
    tenant.put("agent/files/a", "fits").ok();
    let run = tenant.run("agent", "cat /dev/urandom > /b").json();
    assert_eq!(
        (&run["exit_code"], &run["limit"]),
        (&json!(137), &json!("quota"))
    );
    (tenant.put("agent/files/a", noise(1, 1 << 20))).fails(507, "quota_exceeded");
    assert_eq!(store.read("/a"), b"fits");
    assert!(size() < quota + (256 << 10), "{} of {quota}", size());

    server.put("agent/files/c", noise(2, 1 << 20)).ok();
    store.assert_unchanged_by(|| {
        tenant.run("agent", "true").fails(507, "quota_exceeded");
        tenant.get("agent/download").ok();
    });
}

#[test]
fn a_retry_gets_its_first_answer_from_a_store_that_has_reached_its_quota() {
    let store = Store::new();
    store.tapebox(&["sh", "-c", "cat /dev/null"]).ok();
    let quota = fs::metadata(store.path()).unwrap().len() + (3 << 19);
    let config = format!("[profiles.small]\nquota = {quota}\nmax-store = '1MiB'");
    let server = Server::with_config(&store, &(config + "\n[profiles.none]\nquota = 1"));
    let tenant = server.tenant("agent", "small");
    let requests = [
        ("echo $RANDOM", "it's"),
        ("cat /dev/urandom > /a", "a"),
        ("cat /dev/urandom > /b", "b"),
    ];
    let send = || requests.map(|(script, key)| tenant.run_with_key("agent", script, key).json());
    let first = send();
    let limits = first.each_ref().map(|run| run["limit"].as_str());
    assert_eq!(limits, [None, Some("max-store"), Some("quota")]);

    server.put("agent/files/c", noise(1, 1 << 20)).ok();
    store.tapebox(&["archive", "1..4"]).ok();
    assert_eq!(send(), first);
    (tenant.run_with_key("agent", "true", "a")).fails(422, "key_reused");
    (tenant.run_with_key("agent", "true", "new")).fails(507, "quota_exceeded");
    let newcomer = server.tenant("new", "none");
    (newcomer.run_with_key("new", "true", "a")).fails(507, "quota_exceeded");
}

#[test]
fn no_mount_shows_the_config_or_other_tenants_stores() {
    let store = Store::new();
    store.host_file("README", "");
    store.host_file("server.toml", "[profiles.default]\nmount = ['.:/repo']");
    let options = ["serve", "--stores", "new/stores", "--config", "server.toml"];
    let server = Server::start(&mut store.command(&options));
    server.run("other", "true").stdout();
    let found = server.run("agent", "find /repo | sort").stdout();
    assert_eq!(found, "/repo\n/repo/README\n/repo/new\n");
    (server.get("agent/files/repo/new/stores/other.db")).fails(404, "no_such_file");
}

#[test]
fn a_bucket_is_not_served_with_a_writable_provider() {
    let store = Store::new();
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", unused.local_addr().unwrap());
    store.host_file(
        "server.toml",
        format!("[profiles.a.providers.'/app']\nurl = '{url}'"),
    );
    let mut command = store.command(&["serve", "--listen", "127.0.0.1:0", "--stores", "s3://b/p"]);
    command.args(["--config", "server.toml"]).envs([
        ("TAPEBOX_TOKEN", TOKEN),
        ("AWS_ENDPOINT_URL", &url),
        ("AWS_ACCESS_KEY_ID", "unused"),
        ("AWS_SECRET_ACCESS_KEY", "unused"),
    ]);
    (Outcome::of(&mut command, b"").exits(125))
        .says("profiles.a: the provider at /app is writable");
}

#[test]
fn undo_names_what_has_reached_the_host() {
    let store = Store::new();
    store.host_file("repo/README", "old\n");
    let server = Server::with_config(&store, "[profiles.default]\nmount = ['repo:/repo']");
    server.put("agent/files/repo/README", "new\n").ok();
    store.tapebox(&["apply", "repo:/repo"]).ok();
    let effect = json!({ "run": 2, "action": "apply", "path": "/repo/README", "key": null, "confirmed": true });
    let undone = server.post("agent/runs/2/undo", json!({})).json();
    assert_eq!(undone["effects"], json!([effect]));
}
