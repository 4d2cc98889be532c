//! The way of a request: its token, its names, its body, its turn, and its route's function.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::{HeaderMap, HeaderValue, Method, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use tapebox::Cancellation;
use tokio::select;

use super::admission::Lane;
use super::call::Call;
use super::failure::{Code, Failure, Result};
use super::profiles::{self, Profile};
use super::route::{Access, Route};
use super::tokens::Caller;
use super::{Server, api, body, names};

pub const KEY_HEADER: &str = "idempotency-key";
pub const LONGEST_KEY: usize = 128;

pub fn router(server: &Arc<Server>) -> Router {
    let mut router = Router::new();
    for route in api::ROUTES.iter() {
        let server = server.clone();
        let handler = move |request: Request| async move {
            respond(&server, route.id, answer(&server, route, request)).await
        };
        let method =
            MethodFilter::try_from(route.method.clone()).expect("the method is a usual one");
        router = router.route(&route.path, on(method, handler));
    }
    let refusal = |code: Code, message: &'static str| {
        let server = server.clone();
        move |headers: HeaderMap| async move {
            let refused = (server.tokens.caller(&headers)).and_then(|_| Err(code.because(message)));
            respond(&server, "none", std::future::ready(refused)).await
        }
    };
    router
        .method_not_allowed_fallback(refusal(
            Code::MethodNotAllowed,
            "the route has no such method",
        ))
        .fallback(refusal(
            Code::NoSuchRoute,
            "there is no such route; /openapi.json lists them",
        ))
}

async fn respond(
    server: &Server,
    operation: &'static str,
    answer: impl Future<Output = Result<Response>>,
) -> Response {
    let mut measurement = server.metrics.measure(operation);
    let mut response = answer.await.into_response();
    measurement.status = response.status().as_u16();
    // Guests write much of what is sent.
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; sandbox",
        ),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn answer(server: &Arc<Server>, route: &'static Route, request: Request) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let parameters = RawPathParams::from_request_parts(&mut head, &()).await;
    let mut values = (parameters.iter().flatten()).map(|(_, value)| value.to_owned());
    let (store, parameter) = (values.next(), values.next());
    let profile = authorize(server, route.access, &head.headers, store.as_deref())?;
    if parameters.is_err() {
        return Err(Code::InvalidRequest.because("the path is not UTF-8"));
    }
    store
        .iter()
        .try_for_each(|name| names::check("store", name))?;
    if route.method != Method::GET {
        refuse_unsupported(&head.headers)?;
    }
    let key = idempotency_key(route, &head.headers)?;
    let call = Call {
        server: server.clone(),
        key: key.map(|key| profile.own_key(key)),
        profile,
        store: store.unwrap_or_default(),
        parameter: parameter.unwrap_or_default(),
        uri: head.uri,
        cancellation: Cancellation::default(),
    };
    match route.lane {
        Some(lane) => work(server, route, lane, call, body).await,
        None => {
            let (body, _) = body::receive(body, body::SMALL, server.client_timeout, None).await?;
            Ok((route.handler)(&call, body)?.send(()))
        }
    }
}

/// Returns the profile that the request is served under.
fn authorize(
    server: &Server,
    access: Access,
    headers: &HeaderMap,
    wanted: Option<&str>,
) -> Result<Arc<Profile>> {
    let caller = (access != Access::Anyone).then(|| server.tokens.caller(headers));
    let Some(Caller::Tenant { store, profile }) = caller.transpose()? else {
        return server.profiles.get(profiles::DEFAULT);
    };
    let profile = (server.profiles.get(profile))
        .map_err(|_| Code::Unauthorized.because("the server does not have the token's profile"))?;
    let refusal = match access {
        _ if wanted.is_some_and(|wanted| wanted != store) => "the token is for another store",
        Access::Admin => "this needs the admin's token",
        Access::SeeAll | Access::ChangeAll if profile.runs.hides() => {
            "this would reach what the token's profile hides"
        }
        Access::ChangeAll if profile.runs.protects() => {
            "this could change what the token's profile protects"
        }
        _ => return Ok(profile),
    };
    Err(Code::Forbidden.because(refusal))
}

/// To ignore one of these would write something other than what the client meant.
fn refuse_unsupported(headers: &HeaderMap) -> Result<()> {
    let unsupported = [
        header::CONTENT_ENCODING,
        header::CONTENT_RANGE,
        header::IF_MATCH,
        header::IF_NONE_MATCH,
        header::IF_UNMODIFIED_SINCE,
    ];
    match unsupported.iter().find(|&name| headers.contains_key(name)) {
        Some(name) => Err(Code::InvalidRequest.because(format!("{name} is not supported"))),
        None => Ok(()),
    }
}

/// A route that changes nothing is safe to repeat anyway. One that does must not seem to be.
fn idempotency_key<'a>(route: &Route, headers: &'a HeaderMap) -> Result<Option<&'a str>> {
    if route.method == Method::GET || route.lane != Some(Lane::Write) {
        return Ok(None);
    }
    let mut keys = headers.get_all(KEY_HEADER).iter().map(HeaderValue::to_str);
    match (keys.next(), keys.next()) {
        (None, _) => Ok(None),
        _ if !route.takes_key => {
            Err(Code::InvalidRequest.because("this route does not support Idempotency-Key"))
        }
        (Some(Ok(key)), None) if (1..=LONGEST_KEY).contains(&key.len()) => Ok(Some(key)),
        _ => Err(Code::InvalidRequest.because(format!(
            "send one Idempotency-Key, of 1 to {LONGEST_KEY} ASCII characters"
        ))),
    }
}

/// Answers on a worker's thread. If the client leaves, this future is dropped.
async fn work(
    server: &Server,
    route: &'static Route,
    lane: Lane,
    call: Call,
    body: Body,
) -> Result<Response> {
    let ticket = server.admission.admit(&call.store)?;
    let prepare = async {
        let limit = route.body.map_or(body::SMALL, |_| server.max_body);
        let body = body::receive(body, limit, server.client_timeout, Some(&ticket)).await?;
        Ok::<_, Failure>((body, ticket.turn(lane).await?))
    };
    let ((body, room), turn) = (server.stopping.run_until_cancelled(prepare).await)
        .ok_or_else(Failure::shutting_down)??;

    let cancel = CancelOnDrop(call.cancellation.clone());
    let mut worker = tokio::task::spawn_blocking(move || {
        let reply = (route.handler)(&call, body);
        drop((room, turn.server));
        (reply, turn.store, ticket)
    });
    let outcome = select! {
        outcome = &mut worker => outcome,
        () = server.stopping.cancelled() => {
            cancel.0.abandon();
            worker.await
        }
    };
    let panicked = |_| Code::Internal.because("the server failed; its log has the cause");
    let (reply, _turn, ticket) = outcome.map_err(panicked)?;
    let reply = reply?;
    // The turn is kept until then, so that slow readers stop a store from making more.
    let sending = match reply.is_long() {
        true => Some(ticket.turn_to_send().await),
        false => None,
    };
    Ok(reply.send((sending, ticket)))
}

struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.abandon();
    }
}
