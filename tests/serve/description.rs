//! The OpenAPI description, held against the server, a validator and the manual.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};

use super::files::tool_that_exits_with_7;
use super::{Answer, Server};
use crate::support::{Outcome, Store, in_tests, python};

const MANUAL: &str = include_str!("../../docs/http.md");

/// Each described route, as its method, its path and its description.
fn operations(description: &Value) -> impl Iterator<Item = (Method, &str, &Value)> {
    let paths = description["paths"].as_object().unwrap();
    paths.iter().flat_map(|(path, methods)| {
        let methods = methods.as_object().unwrap().iter();
        methods.map(|(name, about)| (name.to_uppercase().parse().unwrap(), path.as_str(), about))
    })
}

fn filled(path: &str) -> String {
    let values = [
        ("{name}", "agent"),
        ("{run}", "1"),
        ("{path}", "d/f"),
        ("{tool}", "t"),
    ];
    (values.iter()).fold(path.into(), |path, (name, value)| path.replace(name, value))
}

#[test]
fn every_route_answers_as_it_is_described() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let description = server.get("/openapi.json").json();
    let mut exchanges = Vec::new();
    for (method, path, about) in operations(&description) {
        let id = about["operationId"].as_str().unwrap();
        let body = match id {
            "run" => json!({ "script": r"echo > /a; printf '\377'", "env": { "A": "b" } }),
            "issue_token" => json!({ "store": "agent", "expires_in": 5 }),
            _ => Value::Null,
        };
        if id == "read_file" {
            server.put(&filled(path), "").ok();
        }
        let request = server.request(method.clone(), &filled(path));
        let answer = Answer::to(match id {
            "add_tool" => request.body(tool_that_exits_with_7()),
            _ if body.is_null() => request,
            _ => request.json(&body),
        });
        answer.ok();
        let stranger = Answer::to(server.with_token(None).request(method, &filled(path)));
        assert_eq!(
            stranger.status == 401,
            about.get("security").is_none(),
            "{id}"
        );
        for answer in [answer, stranger] {
            exchanges.push(json!({
                "operation": about,
                "request": body,
                "status": answer.status,
                "media_type": answer.headers["content-type"].to_str().unwrap(),
                "body": String::from_utf8_lossy(&answer.body),
            }));
        }
    }
    let input = json!({ "description": description, "exchanges": exchanges }).to_string();
    let checked = Outcome::of(
        python().arg(in_tests("serve/conforms.py")),
        input.as_bytes(),
    );
    assert_eq!(
        checked.ok(),
        format!("{} exchanges conform\n", exchanges.len())
    );
}

#[test]
fn a_path_has_no_method_that_is_not_described() {
    let store = Store::new();
    let server = Server::on(&store, &[]);
    let description = server.get("/openapi.json").json();
    for (path, methods) in description["paths"].as_object().unwrap() {
        for method in [
            Method::GET,
            Method::PUT,
            Method::POST,
            Method::DELETE,
            Method::PATCH,
        ] {
            if methods.get(method.as_str().to_lowercase()).is_none() {
                Answer::to(server.request(method, &filled(path))).fails(405, "method_not_allowed");
            }
        }
    }
}

#[test]
fn the_manual_has_every_route_and_every_error() {
    let store = Store::new();
    let description = Server::on(&store, &[]).get("/openapi.json").json();
    let described = operations(&description)
        .map(|(method, path, _)| format!("{method} {}", path.replace("/v1/stores/{name}", "…")));
    let in_manual = (MANUAL
        .lines()
        .filter_map(|row| row.strip_prefix("| `")?.split('`').next()))
    .filter(|route| route.contains(" /") || route.contains(" …/"))
    .map(String::from);
    assert_eq!(
        BTreeSet::from_iter(described),
        BTreeSet::from_iter(in_manual)
    );
    for code in description["components"]["schemas"]["Code"]["enum"]
        .as_array()
        .unwrap()
    {
        assert!(
            MANUAL.contains(&format!("`{}`", code.as_str().unwrap())),
            "{code}"
        );
    }
}
