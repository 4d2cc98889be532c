//! The HTML file.
//!
//! No text of the store is ever markup: it is JSON, gzipped, in base 64, and the script puts it on
//! the page as text nodes. The Content-Security-Policy allows that script and style, by their
//! hashes, and nothing else.

use std::io::{self, BufWriter, Write};

use base64::Engine;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::error::{OnHost, Result};

const MARKUP: &str = include_str!("page/page.html");
const STYLE: &str = concat!(
    include_str!("page/layout.css"),
    include_str!("page/panel.css"),
    include_str!("page/rows.css"),
);
/// They share one scope.
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("page/format.js"),
    include_str!("page/dom.js"),
    include_str!("page/place.js"),
    include_str!("page/processes.js"),
    include_str!("page/output.js"),
    include_str!("page/files.js"),
    include_str!("page/failures.js"),
    include_str!("page/diff.js"),
    include_str!("page/panel.js"),
    include_str!("page/search.js"),
    include_str!("page/list.js"),
    include_str!("page/timeline.js"),
    include_str!("page/main.js"),
);
/// What an error calls the writer.
const NAME: &str = "the report";

/// Writes the data as one array: what the page is about, and then each run.
pub(super) struct Page<W: Write> {
    data: BufWriter<GzEncoder<EncoderWriter<'static, GeneralPurpose, W>>>,
    ending: String,
}

impl<W: Write> Page<W> {
    pub fn begin(mut out: W, about: &impl Serialize) -> Result<Self> {
        let hash = |source| STANDARD.encode(Sha256::digest(source));
        let markup = MARKUP
            .replace("{style hash}", &hash(STYLE))
            .replace("{script hash}", &hash(SCRIPT))
            .replace("<!-- style -->", &format!("<style>{STYLE}</style>"))
            .replace("<!-- script -->", &format!("<script>{SCRIPT}</script>"));
        let (start, ending) = markup
            .split_once("{data}")
            .expect("the page has a place for data");
        out.write_all(start.as_bytes()).on_host(NAME)?;
        let base64 = EncoderWriter::new(out, &STANDARD);
        let mut page = Self {
            data: BufWriter::new(GzEncoder::new(base64, Compression::new(3))),
            ending: ending.into(),
        };
        page.write(b"[", about).on_host(NAME)?;
        Ok(page)
    }

    pub fn add(&mut self, run: &impl Serialize) -> Result<()> {
        self.write(b",", run).on_host(NAME)
    }

    pub fn finish(mut self) -> Result<()> {
        let finish = || -> io::Result<()> {
            self.data.write_all(b"]")?;
            let mut out = self.data.into_inner()?.finish()?.finish()?;
            out.write_all(self.ending.as_bytes())?;
            out.flush()
        };
        finish().on_host(NAME)
    }

    fn write(&mut self, before: &[u8], value: &impl Serialize) -> io::Result<()> {
        self.data.write_all(before)?;
        Ok(serde_json::to_writer(&mut self.data, value)?)
    }
}
