//! The client of the provider protocol.

use std::error::Error as _;
use std::fmt;
use std::io::Read;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Attributes, NewEntry, Provider, ProviderLimits, Refusal, time_at};
use crate::error::{Error, Result};

/// More than is ever shown, so that a secret is not cut in two before it is blotted out.
const MESSAGE_BYTES: u64 = 64 << 10;
/// Shorter values of headers are ordinary words and numbers.
const SHORTEST_SECRET: usize = 6;
/// The client's clock cannot count to every `Duration`.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// An application that speaks the provider protocol over HTTP. `docs/providers.md` has the protocol.
///
/// Its address and headers reach neither the guest nor the tape.
#[must_use]
pub struct HttpProvider {
    url: Url,
    headers: HeaderMap,
    limits: ProviderLimits,
    /// Made by the first request, since an async task may not make one.
    client: OnceLock<Result<Client, Refusal>>,
}

#[derive(Deserialize)]
struct Described {
    kind: Kind,
    modified: Option<f64>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    kind: Kind,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    File,
    Directory,
}

impl Kind {
    fn attributes(self, modified: Option<f64>) -> Attributes {
        Attributes::new(matches!(self, Self::Directory), modified.and_then(time_at))
    }
}

impl HttpProvider {
    /// The application whose routes lie below `url`. Nothing is sent until a run asks.
    pub fn new(url: &str) -> Result<Self> {
        let url = Url::parse(url).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self {
            url: url.ok_or_else(|| {
                Error::invalid("a provider's URL must be like http://HOST:PORT/PATH, or https")
            })?,
            headers: HeaderMap::new(),
            limits: ProviderLimits::default(),
            client: OnceLock::new(),
        })
    }

    /// Sends this header with every request.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self> {
        let key = HeaderName::try_from(name)
            .map_err(|_| Error::invalid(format!("{name:?} cannot be the name of a header")))?;
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
            Error::invalid(format!("the header {name} has a control character in it"))
        })?;
        value.set_sensitive(true);
        self.headers.insert(key, value);
        Ok(self)
    }

    /// Replaces the default limits.
    pub fn with_limits(mut self, limits: ProviderLimits) -> Self {
        self.limits = limits;
        self
    }

    fn get(&self, route: &str, path: &str) -> Result<Vec<u8>, Refusal> {
        let response = self.send(|| self.request(Method::GET, route, path))?;
        match response.status() {
            status if status.is_success() => {}
            // No verdict on the file. As a denial, it would have `stat` show an empty one.
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => {
                return Err(self.fault(response));
            }
            _ => return Err(self.refusal(response)),
        }
        let most = self.limits.max_size;
        if response.content_length().is_none_or(|len| len <= most) {
            let body = self.body(response, most.saturating_add(1))?;
            if body.len() as u64 <= most {
                return Ok(body);
            }
        }
        Err(Refusal::Failed(self.limits.too_large()))
    }

    fn get_json<T: DeserializeOwned>(&self, route: &str, path: &str) -> Result<T, Refusal> {
        serde_json::from_slice(&self.get(route, path)?).map_err(|error| {
            let problem = format!("the provider's answer to {route} is not as it must be: {error}");
            Refusal::Failed(self.without_secrets(problem))
        })
    }

    fn post(
        &self,
        (route, query): (&str, &[(&str, &str)]),
        path: &str,
        contents: &[u8],
        key: &str,
    ) -> Result<(), Refusal> {
        let request = || {
            Ok((self.request(Method::POST, route, path)?.query(query))
                .header("Idempotency-Key", key)
                .header(CONTENT_TYPE, "application/octet-stream")
                .body(contents.to_vec()))
        };
        match self.send(request)? {
            response if response.status().is_success() => Ok(()),
            response => Err(self.refusal(response)),
        }
    }

    fn request(&self, method: Method, route: &str, path: &str) -> Result<RequestBuilder, Refusal> {
        let client = self.client.get_or_init(|| self.connect()).clone()?;
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{route}", url.path().trim_end_matches('/')));
        url.query_pairs_mut().append_pair("path", path);
        let request = client.request(method, url).headers(self.headers.clone());
        Ok(request.timeout(self.limits.timeout.min(LONGEST_WAIT)))
    }

    fn connect(&self) -> Result<Client, Refusal> {
        // It fails only if the application has chosen its own.
        #[allow(deprecated, reason = "ring is the only provider that is built in")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder().redirect(redirect::Policy::none());
        if self.url.scheme() == "http" {
            // The system's certificates are slow to load, and may be missing.
            builder = builder.tls_certs_only([]);
        }
        if is_local(&self.url) {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| self.failure(error))
    }

    fn send(
        &self,
        request: impl Fn() -> Result<RequestBuilder, Refusal>,
    ) -> Result<Response, Refusal> {
        let response = match request()?.send() {
            // A connection that was kept open may have been closed just then.
            Err(error) if !error.is_timeout() && !error.is_connect() => request()?.send(),
            outcome => outcome,
        };
        response.map_err(|error| self.failure(error))
    }

    /// What a response that is no success means.
    fn refusal(&self, response: Response) -> Refusal {
        let status = response.status();
        let message = |response| self.message(response).unwrap_or_else(|| answered(status));
        match status {
            StatusCode::NOT_FOUND => Refusal::NotFound,
            StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY => {
                Refusal::Invalid(message(response))
            }
            _ if status.is_client_error() => Refusal::Denied(message(response)),
            _ if status.is_redirection() => {
                Refusal::Failed(answered(status) + ", and redirects are not followed")
            }
            _ => self.fault(response),
        }
    }

    fn fault(&self, response: Response) -> Refusal {
        let bare = answered(response.status());
        Refusal::Failed(match self.message(response) {
            Some(text) => format!("{bare}: {text}"),
            None => bare,
        })
    }

    fn message(&self, response: Response) -> Option<String> {
        let body = self.body(response, MESSAGE_BYTES).ok()?;
        let text = self.without_secrets(String::from_utf8_lossy(&body).trim().to_owned());
        Some(text).filter(|text| !text.is_empty())
    }

    fn body(&self, response: Response, most: u64) -> Result<Vec<u8>, Refusal> {
        let mut body = Vec::new();
        match response.take(most).read_to_end(&mut body) {
            Ok(_) => Ok(body),
            Err(error) => Err(match error.downcast::<reqwest::Error>() {
                Ok(error) if error.is_timeout() => self.limits.too_slow(),
                _ => Refusal::Failed("the provider's answer broke off".into()),
            }),
        }
    }

    fn failure(&self, error: reqwest::Error) -> Refusal {
        if error.is_timeout() {
            return self.limits.too_slow();
        }
        let error = error.without_url();
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let cause = cause.map_or_else(|| error.to_string(), ToString::to_string);
        let cause = cause.replace(self.url.host_str().unwrap_or("its host"), "its host");
        Refusal::Failed(format!("the provider cannot be reached: {cause}"))
    }

    /// An application may quote the credentials that it rejects.
    fn without_secrets(&self, message: String) -> String {
        let values = self.headers.values();
        let values = values.filter_map(|value| str::from_utf8(value.as_bytes()).ok());
        // The last word leaves out a scheme such as `Bearer`.
        let secrets = (values.filter_map(|value| value.split(' ').next_back()))
            .chain(self.url.password())
            .chain(self.url.query().into_iter().flat_map(|query| {
                (query.split('&')).filter_map(|pair| pair.split('=').next_back())
            }));
        (secrets.filter(|secret| secret.len() >= SHORTEST_SECRET))
            .fold(message, |message, secret| message.replace(secret, "***"))
    }
}

fn answered(status: StatusCode) -> String {
    format!("the provider answered {status}")
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    }
}

/// Each method blocks, so an async task must not call one itself.
impl Provider for HttpProvider {
    fn list(&self, path: &str) -> Result<Vec<(String, Attributes)>, Refusal> {
        let entries: Vec<Listed> = self.get_json("list", path)?;
        let named = |entry: Listed| (entry.name, entry.kind.attributes(None));
        Ok(entries.into_iter().map(named).collect())
    }

    fn stat(&self, path: &str) -> Result<Attributes, Refusal> {
        let Described { kind, modified } = self.get_json("stat", path)?;
        Ok(kind.attributes(modified))
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Refusal> {
        self.get("read", path)
    }

    fn write(&self, path: &str, contents: &[u8], key: &str) -> Result<(), Refusal> {
        self.post(("write", &[]), path, contents, key)
    }

    fn create(&self, path: &str, entry: NewEntry, key: &str) -> Result<(), Refusal> {
        let (kind, contents) = match entry {
            NewEntry::File(contents) => ("file", contents),
            NewEntry::Directory => ("directory", &[][..]),
        };
        self.post(("create", &[("kind", kind)]), path, contents, key)
    }

    fn remove(&self, path: &str, key: &str) -> Result<(), Refusal> {
        self.post(("remove", &[]), path, &[], key)
    }

    fn limits(&self) -> ProviderLimits {
        self.limits
    }
}

impl fmt::Debug for HttpProvider {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("HttpProvider")
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
