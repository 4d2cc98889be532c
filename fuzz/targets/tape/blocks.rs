//! The archive's blocks. Damage goes inside the compression, whose checksum would hide it.

use crate::codec::{Encoder, Row, Rows};

const STREAMS: usize = 261;

/// The rows must come back as they were. After a NUL, each three bytes change one of the block's.
pub fn encode_and_damage(input: &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let text = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let rows: Vec<_> = (1..).step_by(3).zip(text.lines().map(row)).collect();
    let mut encoder = Encoder::default();
    for (id, row) in &rows {
        assert!(encoder.push(*id, row));
    }
    let block = encoder.finish().unwrap();
    let decoded = Rows::decode(&block).unwrap();
    assert_eq!(all(&decoded), rows);

    let mut body = zstd::bulk::decompress(&block, 1 << 20).unwrap();
    for &[high, low, byte] in parts.next().unwrap_or_default().as_chunks().0 {
        let from_end = usize::from(u16::from_be_bytes([high, low])) % body.len();
        *body.iter_mut().nth_back(from_end).unwrap() = byte;
    }
    decode_body(&body);
}

/// The input is a block's first streams, between newlines.
pub fn decode_streams(input: &[u8]) {
    let mut streams: Vec<_> = input.splitn(STREAMS, |&byte| byte == b'\n').collect();
    streams.resize(STREAMS, &[]);
    let mut body = Vec::new();
    for stream in &streams {
        body.extend([stream.len() as u8 | 0x80, (stream.len() >> 7) as u8]);
    }
    body.extend(streams.concat());
    decode_body(&body);
    Rows::decode(input);
}

fn decode_body(body: &[u8]) {
    if let Some(rows) = Rows::decode(&zstd::bulk::compress(body, -5).unwrap()) {
        assert!(all(&rows).is_sorted_by(|(one, _), (next, _)| one < next));
    }
}

fn all(rows: &Rows) -> Vec<(u64, Row<'_>)> {
    (0..rows.count()).map(|at| rows.get(at).unwrap()).collect()
}

fn row(line: &str) -> Row<'_> {
    let [name, parameters, result, error] = crate::fields(line);
    let time = |text: Option<&str>| text?.parse().ok();
    Row {
        name: name.unwrap_or_default(),
        parameters,
        result,
        error,
        status: if error.is_some() { "error" } else { "success" },
        started_at: time(parameters).unwrap_or_default(),
        completed_at: time(result),
        duration_ms: time(error),
    }
}
