//! Receiving a request's body, within bounds on its size and on its time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};

use super::admission::{Permits, Ticket};
use super::failure::{Code, Result};

/// The bound on requests alone bounds the memory that bodies of this size take.
pub const SMALL: u64 = 64 << 10;
/// Bytes a second. Without it, a byte now and then would hold a request's room for ever.
const LEAST_RATE: f64 = 16.0 * 1024.0;

/// Returns the bytes, and their room if they are more than [`SMALL`].
pub async fn receive(
    body: Body,
    limit: u64,
    patience: Duration,
    ticket: Option<&Ticket>,
) -> Result<(Bytes, Option<Permits>)> {
    let too_large = || Code::TooLarge.because(format!("the body has more than {limit} bytes"));
    let declared = body.size_hint().exact();
    if declared > Some(limit) {
        return Err(too_large());
    }
    let (mut chunks, mut bytes, mut room) = (body.into_data_stream(), Vec::new(), None);
    let mut deadline = Instant::now() + patience;
    loop {
        let chunk = match timeout_at(deadline, chunks.next()).await {
            Ok(Some(Ok(chunk))) => chunk,
            Ok(None) => return Ok((bytes.into(), room)),
            Ok(Some(Err(_))) => return Err(Code::InvalidRequest.because("the body broke off")),
            Err(_) => return Err(Code::RequestTimeout.because("the body came too slowly")),
        };
        let len = (bytes.len() + chunk.len()) as u64;
        if len > limit {
            return Err(too_large());
        }
        if let Some(ticket) = ticket.filter(|_| len > SMALL && room.is_none()) {
            let most = declared.unwrap_or(limit);
            room = Some(ticket.room(most).await?);
            bytes.reserve_exact(most as usize - bytes.len());
            deadline = Instant::now() + patience;
        }
        bytes.extend_from_slice(&chunk);
        let earned = Duration::from_secs_f64(chunk.len() as f64 / LEAST_RATE);
        deadline = (deadline + earned).min(Instant::now() + patience);
    }
}
