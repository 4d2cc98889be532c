//! The application's own API below `/api`, and the provider protocol below `/files`.
//!
//! | request | does |
//! | --- | --- |
//! | `GET /api/invoices`, `GET /api/invoices/ID` | gives JSON |
//! | `PUT /api/invoices/ID/status` | sets the status to the body |
//! | `PUT /api/invoices/ID/comments/TITLE` | sets a comment to the body |

use std::error::Error;
use std::io::Read;

use reqwest::Url;
use serde_json::{Value, json};
use tapebox::{Attributes, NewEntry, Provider, Refusal};
use tiny_http::Method::{Get, Post, Put};
use tiny_http::{Request, Response, Server};

use crate::files::Invoices;

const MAX_BODY: u64 = 1 << 20;

pub fn serve(invoices: &Invoices, address: &str) -> Result<(), Box<dyn Error + Send + Sync>> {
    let server = Server::http(address)?;
    println!("http://{}", server.server_addr());
    for mut request in server.incoming_requests() {
        let (status, body) = match answer(invoices, &mut request) {
            Ok(body) => (200, body),
            Err(refusal) => (status(&refusal), refusal.to_string().into()),
        };
        if let Err(error) = request.respond(Response::from_data(body).with_status_code(status)) {
            eprintln!("a client has left: {error}");
        }
    }
    Ok(())
}

fn status(refusal: &Refusal) -> u16 {
    match refusal {
        Refusal::NotFound => 404,
        Refusal::Denied(_) => 409,
        Refusal::Invalid(_) => 400,
        _ => 500,
    }
}

fn answer(invoices: &Invoices, request: &mut Request) -> Result<Vec<u8>, Refusal> {
    let invalid = |message: &str| Refusal::Invalid(message.into());
    let mut body = Vec::new();
    let read = (request.as_reader().take(MAX_BODY + 1)).read_to_end(&mut body);
    if !read.is_ok_and(|len| len as u64 <= MAX_BODY) {
        return Err(invalid("the contents must be whole, and at most 1 MiB"));
    }
    let url = Url::parse(&format!("http://localhost{}", request.url()));
    let url = url.map_err(|_| Refusal::NotFound)?;
    let query = |wanted: &str| {
        let found = url.query_pairs().find(|(name, _)| name == wanted);
        (found.map(|(_, value)| value)).ok_or_else(|| invalid(&format!("{wanted} is missing")))
    };
    let key = || {
        let mut headers = request.headers().iter();
        let header = headers.find(|header| header.field.equiv("Idempotency-Key"));
        (header.map(|header| header.value.as_str())).ok_or_else(|| invalid("the key is missing"))
    };
    let text = || str::from_utf8(&body).map_err(|_| invalid("only UTF-8 text is accepted"));
    let reply = |value: Value| Ok(value.to_string().into());

    let route: Vec<_> = url.path().split('/').skip(1).collect();
    match (request.method(), &route[..]) {
        (Get, ["api", "invoices"]) => return reply(json!(invoices.ledger().invoices)),
        (Get, ["api", "invoices", id]) => return reply(json!(invoices.ledger().invoice(id)?)),
        (Put, ["api", "invoices", id, "status"]) => {
            invoices.ledger().invoice(id)?.set_status(text()?)?;
        }
        (Put, ["api", "invoices", id, "comments", title]) => {
            invoices.ledger().invoice(id)?.set_comment(title, text()?)?;
        }

        (Get, ["files", "list"]) => {
            let entries = invoices.list(&query("path")?)?.into_iter();
            let entries = entries.map(|(name, found)| json!({ "name": name, "kind": kind(found) }));
            return reply(entries.collect());
        }
        (Get, ["files", "stat"]) => {
            return reply(json!({ "kind": kind(invoices.stat(&query("path")?)?) }));
        }
        (Get, ["files", "read"]) => return invoices.read(&query("path")?),
        (Post, ["files", "write"]) => invoices.write(&query("path")?, &body, key()?)?,
        (Post, ["files", "create"]) => {
            let entry = match &*query("kind")? {
                "file" => NewEntry::File(&body),
                _ => NewEntry::Directory,
            };
            invoices.create(&query("path")?, entry, key()?)?;
        }
        (Post, ["files", "remove"]) => invoices.remove(&query("path")?, key()?)?,
        _ => return Err(Refusal::NotFound),
    }
    Ok(Vec::new())
}

fn kind(attributes: Attributes) -> &'static str {
    match attributes.is_directory {
        true => "directory",
        false => "file",
    }
}
