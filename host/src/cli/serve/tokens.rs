//! Bearer tokens: the admin's, and those that it issues.
//!
//! An issued token is `tb1.STORE.PROFILE.EXPIRY.TAG`. The tag is a keyed hash of the rest, under a
//! key derived from the admin's token, so any server that has that can verify it.

use anyhow::ensure;
use axum::http::{HeaderMap, header};
use blake3::Hash;
use jiff::Timestamp;

use super::failure::{Code, Result};

const VERSION: &str = "tb1";
const KEY_CONTEXT: &str = "tapebox serve: the key of issued tokens, version 1";

pub struct Tokens {
    /// Hashes are compared in constant time.
    admin: Hash,
    key: [u8; blake3::KEY_LEN],
}

/// Who sent a request.
pub enum Caller<'a> {
    Admin,
    Tenant { store: &'a str, profile: &'a str },
}

impl Tokens {
    pub fn from_environment() -> anyhow::Result<Self> {
        let token = std::env::var("TAPEBOX_TOKEN").unwrap_or_default();
        // A secret that was read from a file often keeps its newline.
        let token = token.trim();
        ensure!(
            !token.is_empty(),
            "set TAPEBOX_TOKEN to the bearer token that clients must send, such as the output of \
             `openssl rand -hex 32`"
        );
        ensure!(
            token.bytes().all(|byte| matches!(byte, b' '..=b'~')),
            "TAPEBOX_TOKEN must be printable ASCII, to fit in a header"
        );
        Ok(Self {
            admin: blake3::hash(token.as_bytes()),
            key: blake3::derive_key(KEY_CONTEXT, token.as_bytes()),
        })
    }

    /// Neither name may have a dot.
    pub fn issue(&self, store: &str, profile: &str, expiry: Timestamp) -> String {
        let claims = format!("{VERSION}.{store}.{profile}.{}", expiry.as_second());
        format!("{claims}.{}", self.tag(&claims))
    }

    pub fn caller<'a>(&self, headers: &'a HeaderMap) -> Result<Caller<'a>> {
        let refusal = |message| Code::Unauthorized.because(message);
        let token = bearer(headers).ok_or_else(|| refusal("send Authorization: Bearer TOKEN"))?;
        if blake3::hash(token.as_bytes()) == self.admin {
            return Ok(Caller::Admin);
        }
        match self.verify(token) {
            Some((caller, expiry)) if Timestamp::now().as_second() < expiry => Ok(caller),
            Some(_) => Err(refusal("the token has expired")),
            None => Err(refusal("the token is not valid")),
        }
    }

    fn verify<'a>(&self, token: &'a str) -> Option<(Caller<'a>, i64)> {
        let (claims, tag) = token.rsplit_once('.')?;
        if Hash::from_hex(tag).ok()? != self.tag(claims) {
            return None;
        }
        let [VERSION, store, profile, expiry] = Vec::from_iter(claims.split('.'))[..] else {
            return None;
        };
        Some((Caller::Tenant { store, profile }, expiry.parse().ok()?))
    }

    fn tag(&self, claims: &str) -> Hash {
        blake3::keyed_hash(&self.key, claims.as_bytes())
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let value = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
