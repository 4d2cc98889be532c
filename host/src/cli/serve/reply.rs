//! Answers. A long one waits in a temporary file, so that slow readers take no memory.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};

use axum::Json;
use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use tempfile::{SpooledData, SpooledTempFile};
use tokio::sync::mpsc;

use super::failure::Result;

pub const JSON: &str = "application/json";
pub const BYTES: &str = "application/octet-stream";
pub const RUN_HEADER: &str = "tapebox-run";
const BLOCK_BYTES: usize = 128 << 10;

/// Somewhere to write an answer.
pub fn spool() -> BufWriter<SpooledTempFile> {
    BufWriter::new(SpooledTempFile::new(BLOCK_BYTES))
}

/// What a route returns.
pub trait Answer {
    const MEDIA_TYPE: &str;

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "contentMediaType": Self::MEDIA_TYPE })
    }

    fn into_reply(self) -> Result<Reply>;
}

impl<T: Serialize + JsonSchema> Answer for Json<T> {
    const MEDIA_TYPE: &str = JSON;

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }

    fn into_reply(self) -> Result<Reply> {
        let mut out = spool();
        serde_json::to_writer(&mut out, &self.0).map_err(io::Error::from)?;
        out.write_all(b"\n")?;
        Reply::spooled(out)
    }
}

/// Bytes of a store, which a browser is told to save and not to show.
pub struct Attachment(pub Reply);

impl Answer for Attachment {
    const MEDIA_TYPE: &str = BYTES;

    fn into_reply(mut self) -> Result<Reply> {
        let disposition = self.0.headers.entry(header::CONTENT_DISPOSITION);
        disposition.or_insert(HeaderValue::from_static("attachment"));
        Ok(self.0)
    }
}

pub struct Reply {
    pub headers: HeaderMap,
    content: Content,
}

enum Content {
    Memory(Vec<u8>),
    /// With its size.
    File(File, u64),
}

impl Reply {
    pub fn bytes(bytes: impl AsRef<[u8]>) -> Result<Self> {
        let mut out = spool();
        out.write_all(bytes.as_ref())?;
        Self::spooled(out)
    }

    pub fn file(mut file: File) -> Result<Self> {
        file.rewind()?;
        let size = file.metadata()?.len();
        Ok(Self::new(Content::File(file, size)))
    }

    pub fn spooled(spool: BufWriter<SpooledTempFile>) -> Result<Self> {
        match spool.into_inner().map_err(io::Error::from)?.into_inner() {
            SpooledData::InMemory(bytes) => Ok(Self::new(Content::Memory(bytes.into_inner()))),
            SpooledData::OnDisk(file) => Self::file(file),
        }
    }

    fn new(content: Content) -> Self {
        let headers = HeaderMap::new();
        Self { headers, content }
    }

    pub fn is_long(&self) -> bool {
        matches!(self.content, Content::File(..))
    }

    /// Keeps `held` for as long as a file is being sent.
    pub fn send(mut self, held: impl Send + 'static) -> Response {
        let body = match self.content {
            Content::Memory(bytes) => bytes.into(),
            Content::File(file, size) => {
                self.headers.insert(header::CONTENT_LENGTH, size.into());
                let (blocks, mut received) = mpsc::channel(1);
                tokio::task::spawn_blocking(move || {
                    pump(file, &blocks);
                    drop(held);
                });
                Body::from_stream(stream::poll_fn(move |context| received.poll_recv(context)))
            }
        };
        (self.headers, body).into_response()
    }
}

/// Ends early if the client has left, or the file fails, which breaks the connection.
fn pump(file: File, blocks: &mpsc::Sender<io::Result<Vec<u8>>>) {
    loop {
        let mut block = Vec::with_capacity(BLOCK_BYTES);
        let read = (&file).take(BLOCK_BYTES as u64).read_to_end(&mut block);
        if matches!(read, Ok(0)) || blocks.blocking_send(read.map(|_| block)).is_err() {
            return;
        }
    }
}
