//! Tokens, and the rules of their profiles.

use serde_json::json;

use super::{Client, Server, TOKEN};
use crate::support::{Store, eventually};

const PROFILES: &str = r#"
[profiles.open]
[profiles.hiding]
hide = ["/secret"]
[profiles.rooted]
root = "/work"
[profiles.careful]
read-only = ["/secret"]
[profiles.trying]
dry-run = true
"#;

fn with_secret() -> (Store, Server) {
    let store = Store::new();
    let server = Server::with_config(&store, PROFILES);
    (server.run("agent", "mkdir /work; echo swordfish | tee /secret")).stdout();
    (store, server)
}

#[test]
fn without_a_valid_token_only_health_answers() {
    let (store, server) = with_secret();
    let issued = server.tenant("other", "hiding").token.unwrap();
    let forged = [
        issued.replace("other", "agent"),
        issued.replace("hiding", "open"),
        issued.replace("hiding.", "hiding.9"),
        issued[..issued.len() - 1].into(),
        format!("{TOKEN}x"),
        TOKEN[1..].into(),
        String::new(),
    ];
    store.assert_unchanged_by(|| {
        for token in forged.iter().map(|token| Some(&token[..])).chain([None]) {
            let client = server.with_token(token);
            assert_eq!(client.get("/health").json(), json!({ "status": "ok" }));
            client.run("new", "true").fails(401, "unauthorized");
            for path in [
                "agent/log",
                "agent/runs",
                "No/log",
                "/metrics",
                "/openapi.json",
                "/",
            ] {
                let answer = client.get(path);
                answer.fails(401, "unauthorized");
                assert_eq!(answer.headers["www-authenticate"], "Bearer");
            }
        }
    });
}

#[test]
fn an_issued_token_is_good_for_one_store_on_any_server_with_the_same_secret() {
    let (store, server) = with_secret();
    let tenant = server.tenant("agent", "open");
    let on = |server: &Server| server.with_token(tenant.token.as_deref());
    let twin = Server::with_config(&store, PROFILES);
    assert_eq!(on(&twin).get("agent/files/secret").text(), "swordfish\n");
    let without_profile = Server::on(&store, &[]);
    on(&without_profile)
        .get("agent/log")
        .fails(401, "unauthorized");

    for answer in [
        tenant.run("agent2", "true"),
        tenant.get("other/log"),
        tenant.get("/metrics"),
        tenant.post("/v1/tokens", json!({ "store": "agent" })),
        tenant.put("agent/tools/bash", ""),
        tenant.delete("agent/tools/a"),
    ] {
        answer.fails(403, "forbidden");
    }
    let issue = |request| server.post("/v1/tokens", request);
    issue(json!({ "store": "a", "profile": "absent" })).is_invalid("no profile");
    issue(json!({ "store": "a.open" })).is_invalid("name of a store");
    issue(json!({ "store": "a", "expires_in": 0 })).is_invalid("expires_in");
}

#[test]
fn a_token_expires() {
    let (_store, server) = with_secret();
    let issued = server.post("/v1/tokens", json!({ "store": "agent", "expires_in": 1 }));
    let issued = issued.json();
    let tenant = server.with_token(issued["token"].as_str());
    eventually(|| tenant.get("agent/log").status != 200);
    let expiry: jiff::Timestamp = issued["expires_at"].as_str().unwrap().parse().unwrap();
    assert!(jiff::Timestamp::now() >= expiry);
    let error = tenant.get("agent/log").fails(401, "unauthorized");
    assert_eq!(error["message"], "the token has expired");
}

#[test]
fn what_a_profile_hides_is_reached_by_no_route() {
    let (_store, server) = with_secret();
    for profile in ["hiding", "rooted"] {
        let tenant = server.tenant("agent", profile);
        for path in ["log", "runs/1/trace", "runs/1/diff", "tools", "download"] {
            tenant.get(&format!("agent/{path}")).fails(403, "forbidden");
        }
        for path in ["agent/runs/1/replay", "agent/runs/1/undo"] {
            tenant.post(path, json!({})).fails(403, "forbidden");
        }
        assert_eq!(tenant.run("agent", "cat /secret").json()["exit_code"], 1);
        tenant.get("agent/files/secret").fails(404, "no_such_file");
        assert!(!tenant.get("agent/files").text().contains("secret"));
        tenant.put("agent/files/mine", profile).ok();
    }
    assert_eq!(server.get("agent/files/work/mine").text(), "rooted");
}

#[test]
fn what_a_profile_protects_is_changed_by_no_route() {
    let (store, server) = with_secret();
    for profile in ["careful", "trying"] {
        let tenant = server.tenant("agent", profile);
        (tenant.post("agent/runs/1/undo", json!({}))).fails(403, "forbidden");
        tenant.run("agent", "echo > /secret").ok();
        assert!(
            tenant
                .get("agent/runs/1/diff")
                .text()
                .contains("+swordfish")
        );
    }
    let careful = server.tenant("agent", "careful");
    careful
        .put("agent/files/secret", "")
        .fails(403, "forbidden");
    careful.delete("agent/files/secret").fails(403, "forbidden");
    assert_eq!(store.read("/secret"), b"swordfish\n");
    (server
        .tenant("agent", "open")
        .post("agent/runs/1/undo", json!({})))
    .ok();
}

#[test]
fn profiles_share_no_session_and_no_idempotency_key() {
    let (_store, server) = with_secret();
    let tenant = server.tenant("agent", "hiding");
    let in_session = |client: &Client, script: &str| {
        (client.post("agent/runs", json!({ "script": script, "session": "s" }))).stdout()
    };
    in_session(&server, "word=$(< /secret)");
    assert_eq!(
        in_session(&tenant, "echo ${word-none}; own=1; ls() { rm /secret; }"),
        "none\n"
    );
    assert_eq!(
        in_session(&server, "ls /secret; echo $word"),
        "/secret\nswordfish\n"
    );
    assert_eq!(in_session(&tenant, "echo $own"), "1\n");
    let log = server.get("agent/log?session=hiding/s").json();
    assert_eq!(log["runs"].as_array().unwrap().len(), 2);

    assert_eq!(
        server.run_with_key("agent", "cat /secret", "k").stdout(),
        "swordfish\n"
    );
    assert_eq!(
        tenant.run_with_key("agent", "cat /secret", "k").json()["stdout"],
        ""
    );
}
