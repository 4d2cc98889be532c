//! A route: its place, who may use it, and a function whose types also describe it.

use axum::Json;
use axum::body::Bytes;
use axum::extract::Query;
use axum::http::{HeaderValue, Method, Uri, header};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::admission::Lane;
use super::call::Call;
use super::failure::{Code, Result};
use super::reply::{Answer, BYTES, JSON, Reply};

/// Who may use a route. The admin may use all, and an issued token only those of its own store.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Anyone,
    /// Any token. Its profile's rules are enforced in the run.
    Token,
    /// It shows all of the store, so the token's profile must hide nothing.
    SeeAll,
    /// It can change all of the store, so the token's profile must not protect anything either.
    ChangeAll,
    Admin,
}

type Handler = dyn Fn(&Call, Bytes) -> Result<Reply> + Send + Sync;
type Describe<T> = fn(&mut SchemaGenerator) -> T;

pub struct Route {
    /// Its name in the description and in metrics.
    pub id: &'static str,
    pub method: Method,
    pub path: String,
    pub summary: &'static str,
    pub access: Access,
    /// None if it uses no store, and so does not block.
    pub lane: Option<Lane>,
    pub takes_key: bool,
    pub handler: Box<Handler>,
    pub query: Describe<Option<Schema>>,
    /// Each with its media type.
    pub body: Option<(&'static str, Describe<Schema>)>,
    pub answer: (&'static str, Describe<Schema>),
}

impl Route {
    pub fn new<I: Input + 'static, A: Answer + 'static>(
        id: &'static str,
        method: Method,
        path: &str,
        access: Access,
        handler: fn(&Call, I) -> Result<A>,
        summary: &'static str,
    ) -> Self {
        let handler = move |call: &Call, body| {
            let mut reply = handler(call, I::parse(&call.uri, body)?)?.into_reply()?;
            let media_type = HeaderValue::from_static(A::MEDIA_TYPE);
            reply.headers.insert(header::CONTENT_TYPE, media_type);
            Ok(reply)
        };
        Self {
            id,
            method,
            path: path.into(),
            summary,
            access,
            lane: None,
            takes_key: false,
            handler: Box::new(handler),
            query: I::query,
            body: I::BODY,
            answer: (A::MEDIA_TYPE, A::schema),
        }
    }

    /// Moves the route below a store's name.
    pub fn on_store(mut self, lane: Lane) -> Self {
        self.path.insert_str(0, "/v1/stores/{name}");
        self.lane = Some(lane);
        self
    }

    pub fn with_key(mut self) -> Self {
        self.takes_key = true;
        self
    }
}

/// What a route takes from the query and the body. Anything more is refused.
pub trait Input: Sized {
    const BODY: Option<(&str, Describe<Schema>)> = None;

    fn query(_: &mut SchemaGenerator) -> Option<Schema> {
        None
    }

    fn parse(uri: &Uri, body: Bytes) -> Result<Self>;
}

impl Input for () {
    fn parse(uri: &Uri, body: Bytes) -> Result<Self> {
        Query::<Nothing>::parse(uri, body).map(drop)
    }
}

impl<T: DeserializeOwned + JsonSchema> Input for Query<T> {
    fn query(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(T::json_schema(generator))
    }

    fn parse(uri: &Uri, body: Bytes) -> Result<Self> {
        if !body.is_empty() {
            from_body::<Nothing>(&body)?;
        }
        from_query(uri)
    }
}

impl<T: DeserializeOwned + JsonSchema> Input for Json<T> {
    const BODY: Option<(&str, Describe<Schema>)> =
        Some((JSON, SchemaGenerator::subschema_for::<T>));

    fn parse(uri: &Uri, body: Bytes) -> Result<Self> {
        from_query::<Nothing>(uri).and_then(|_| from_body(&body).map(Json))
    }
}

impl Input for Bytes {
    const BODY: Option<(&str, Describe<Schema>)> = Some((
        BYTES,
        |_| json_schema!({ "type": "string", "contentMediaType": BYTES }),
    ));

    fn parse(uri: &Uri, body: Bytes) -> Result<Self> {
        from_query::<Nothing>(uri).map(|_| body)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

fn from_query<T: DeserializeOwned>(uri: &Uri) -> Result<Query<T>> {
    Query::try_from_uri(uri).map_err(|error| Code::InvalidRequest.because(error.body_text()))
}

/// The Content-Type is not looked at: `curl -d` sends a wrong one.
fn from_body<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    // serde would also take a struct's fields from an array.
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Code::InvalidRequest.because("the body must be a JSON object"));
    }
    match Json::from_bytes(body) {
        Ok(Json(value)) => Ok(value),
        Err(error) => Err(Code::InvalidRequest.because(error.body_text())),
    }
}
