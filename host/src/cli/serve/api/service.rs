//! The routes that concern no store.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use axum::Json;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::serve::call::Call;
use crate::serve::failure::{Code, Result};
use crate::serve::reply::{Answer, Reply};
use crate::serve::{names, openapi, profiles};

const LIFETIMES: RangeInclusive<u32> = 1..=366 * 24 * 3600;
const USUAL_LIFETIME: u32 = 3600;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    /// The one store that the token is good for. It need not exist yet.
    #[schemars(pattern(names::PATTERN))]
    store: String,
    /// A profile of the server's config. The default is `default`.
    profile: Option<String>,
    /// Seconds until the token expires: an hour by default, and at most a year.
    expires_in: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct IssuedToken {
    token: String,
    store: String,
    profile: String,
    /// In the form of RFC 3339.
    expires_at: String,
}

pub fn issue_token(call: &Call, Json(request): Json<TokenRequest>) -> Result<Json<IssuedToken>> {
    let store = request.store;
    let profile = request.profile.unwrap_or(profiles::DEFAULT.into());
    names::check("store", &store)?;
    call.server.profiles.get(&profile)?;
    let lifetime = request.expires_in.unwrap_or(USUAL_LIFETIME);
    if !LIFETIMES.contains(&lifetime) {
        let (least, most) = LIFETIMES.into_inner();
        return Err(Code::InvalidRequest.because(format!("expires_in is from {least} to {most}")));
    }
    // Rounded up, so that a token lasts at least as long as was asked.
    let expiry = Timestamp::from_second(Timestamp::now().as_second() + 1 + i64::from(lifetime));
    let expiry = expiry.unwrap_or(Timestamp::MAX);
    Ok(Json(IssuedToken {
        token: call.server.tokens.issue(&store, &profile, expiry),
        store,
        profile,
        expires_at: expiry.to_string(),
    }))
}

#[derive(Serialize, JsonSchema)]
pub struct Health {
    /// Always `ok`.
    status: &'static str,
}

pub fn health(_: &Call, (): ()) -> Result<Json<Health>> {
    Ok(Json(Health { status: "ok" }))
}

pub struct OpenMetrics(String);

impl Answer for OpenMetrics {
    const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    fn into_reply(self) -> Result<Reply> {
        Reply::bytes(self.0)
    }
}

pub fn metrics(call: &Call, (): ()) -> Result<OpenMetrics> {
    let server = &call.server;
    Ok(OpenMetrics(server.metrics.text(&server.admission)))
}

pub fn openapi(_: &Call, (): ()) -> Result<Json<&'static Map<String, Value>>> {
    static DESCRIPTION: LazyLock<Map<String, Value>> =
        LazyLock::new(|| openapi::describe(&super::ROUTES));
    Ok(Json(&*DESCRIPTION))
}
