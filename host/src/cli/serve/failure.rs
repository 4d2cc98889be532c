//! Errors as clients get them.

use std::fmt::Display;
use std::io;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use tapebox::Error;

use crate::console;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// A message may quote the request, which may be long.
const LONGEST_MESSAGE: usize = 2000;

/// The kind of an error. More may be added.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidRequest,
    Unauthorized,
    Forbidden,
    NoSuchRoute,
    NoSuchStore,
    NoSuchRun,
    NoSuchFile,
    NoSuchTool,
    MethodNotAllowed,
    RequestTimeout,
    Conflict,
    NotReplayable,
    HistoryLost,
    TooLarge,
    KeyReused,
    NotRunnable,
    Stopped,
    StoreBusy,
    Internal,
    Upstream,
    Overloaded,
    Contended,
    ShuttingDown,
    QuotaExceeded,
    DiskFull,
}

impl Code {
    fn status(self) -> StatusCode {
        use Code::*;
        match self {
            InvalidRequest => StatusCode::BAD_REQUEST,
            Unauthorized => StatusCode::UNAUTHORIZED,
            Forbidden => StatusCode::FORBIDDEN,
            NoSuchRoute | NoSuchStore | NoSuchRun | NoSuchFile | NoSuchTool => {
                StatusCode::NOT_FOUND
            }
            MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            RequestTimeout => StatusCode::REQUEST_TIMEOUT,
            Conflict | NotReplayable => StatusCode::CONFLICT,
            HistoryLost => StatusCode::GONE,
            TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            KeyReused | NotRunnable | Stopped => StatusCode::UNPROCESSABLE_ENTITY,
            StoreBusy => StatusCode::TOO_MANY_REQUESTS,
            Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Upstream => StatusCode::BAD_GATEWAY,
            Overloaded | Contended | ShuttingDown => StatusCode::SERVICE_UNAVAILABLE,
            QuotaExceeded | DiskFull => StatusCode::INSUFFICIENT_STORAGE,
        }
    }

    pub fn because(self, message: impl Display) -> Failure {
        let error = Details {
            code: self,
            message: console::shortened(message.to_string(), LONGEST_MESSAGE),
            errno: None,
            run: None,
        };
        Failure { error }
    }

    /// Tells the client only `summary`, since the cause may name a host's path or address.
    fn logged(self, summary: &str, cause: impl Display) -> Failure {
        console::say(cause);
        self.because(format!("{summary}; the server's log has the cause"))
    }
}

/// The body of every error.
#[derive(Debug, Serialize, JsonSchema, thiserror::Error)]
#[error("{}", error.message)]
pub struct Failure {
    error: Details,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
struct Details {
    code: Code,
    /// For people. Its wording may change.
    message: String,
    /// Why a path could not be used, such as `ENOENT`.
    #[serde(skip_serializing_if = "Option::is_none")]
    errno: Option<String>,
    /// The run that has the failed attempt on its tape.
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<u64>,
}

impl Failure {
    pub fn of_path(errno: &str, message: impl Display) -> Self {
        let code = match errno {
            "ENOENT" => Code::NoSuchFile,
            "EACCES" | "EPERM" | "EROFS" => Code::Forbidden,
            "EINVAL" | "EILSEQ" | "ENAMETOOLONG" => Code::InvalidRequest,
            "EIO" | "ETIMEDOUT" => Code::Upstream,
            _ => Code::Conflict,
        };
        let mut failure = code.because(message);
        failure.error.errno = Some(errno.into());
        failure
    }

    pub fn in_run(mut self, run: u64) -> Self {
        self.error.run = Some(run);
        self
    }

    pub fn shutting_down() -> Self {
        Code::ShuttingDown.because("the server is stopping; nothing was done")
    }

    pub fn no_store() -> Self {
        Code::NoSuchStore.because("there is no such store; its first run creates it")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::NoStore { .. } => return Self::no_store(),
            // Or the client has left, and reads no answer.
            Error::Cancelled => return Self::shutting_down(),
            Error::Path { errno, .. } => return Self::of_path(errno, &error),
            Error::Busy { .. } | Error::Locked { .. } => {
                return Code::StoreBusy.because("another program holds the store");
            }
            Error::Contended { .. } => {
                return Code::Contended
                    .because("other workers wrote to the store first each time; nothing was kept");
            }
            Error::KeyReused { .. } => {
                return Code::KeyReused.because("another request has had this Idempotency-Key");
            }
            Error::Full { .. } => return Code::DiskFull.logged("the disk is full", error),
            Error::Outside { .. } => {
                return Code::Upstream.logged("a bucket, provider or database failed", error);
            }
            // It may be about a mount, and name its directory.
            Error::Invalid { reason, .. } if reason.contains('/') => {
                return Code::InvalidRequest.logged("the request cannot be carried out", error);
            }
            Error::NotRunnable { name, .. } if name.contains('/') => {
                return Code::Upstream.logged("a provider cannot be run", error);
            }
            Error::Invalid { .. } => Code::InvalidRequest,
            Error::ToolNotFound { .. } => Code::NoSuchTool,
            Error::NotRunnable { .. } => Code::NotRunnable,
            Error::NoSuchRun { .. } => Code::NoSuchRun,
            Error::NotReplayable { .. } => Code::NotReplayable,
            Error::HistoryLost { .. } => Code::HistoryLost,
            Error::Conflict { .. } => Code::Conflict,
            _ => return Code::Internal.logged("the server failed", error),
        };
        code.because(error)
    }
}

/// For the temporary files that hold long answers.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Code::Internal.logged("the server failed", format!("a temporary file: {error}"))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = self.error.code.status();
        let mut response = (status, axum::Json(self)).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                (header::RETRY_AFTER, "1")
            }
            _ => return response,
        };
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
        response
    }
}
