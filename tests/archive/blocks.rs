//! The format of a block, on rows and bytes that no run would make.

#[path = "../../host/src/store/upkeep/codec/mod.rs"]
#[allow(dead_code, reason = "the store uses more of it")]
mod codec;

use fastrand::Rng;

use self::codec::{Encoder, MAX_ROWS, Row, Rows};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\"", "\":", "\\", "\\\"", "{", "]", ",", "-", ".", "\0", "é", "è", "\u{10ffff}", "0", "007", "64",
    "9999999999999999999", "18446744073709551616", "\"\"", "\"/a/é\"", "\"/a/è\"", "\"len\":",
    "\"0123456789abcdef\"", "\"0123456789ABCDEF\"", "\"000000000000000a\"",
];

fn text(random: &mut Rng) -> String {
    let piece = |random: &mut Rng| match random.u8(..8) {
        0 => (random.u64(..) >> random.u8(..64)).to_string(),
        _ => PIECES[random.usize(..PIECES.len())].into(),
    };
    (0..random.usize(..12)).map(|_| piece(random)).collect()
}

fn random_rows<'a>(random: &mut Rng, texts: &'a [[String; 5]]) -> Vec<(u64, Row<'a>)> {
    let mut id = 0;
    let row = |[name, parameters, result, error, status]: &'a [String; 5]| {
        let mut time = || [0, -1, i64::MIN, i64::MAX, random.i64(..)][random.usize(..5)];
        let (started_at, completed_at, duration_ms) = (time(), time(), time());
        id += 1 + (random.u64(..) >> random.u8(12..64));
        let row = Row {
            name,
            parameters: random.bool().then_some(parameters),
            result: random.bool().then_some(result),
            error: random.bool().then_some(error),
            status,
            started_at,
            completed_at: random.bool().then_some(completed_at),
            duration_ms: random.bool().then_some(duration_ms),
        };
        (id, row)
    };
    texts.iter().map(row).collect()
}

fn random_texts(random: &mut Rng, count: usize) -> Vec<[String; 5]> {
    (0..count).map(|_| [(); 5].map(|()| text(random))).collect()
}

fn encode(rows: &[(u64, Row)]) -> Vec<u8> {
    let mut encoder = Encoder::default();
    rows.iter()
        .for_each(|(id, row)| assert!(encoder.push(*id, row)));
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_holds(block: &[u8], rows: &[(u64, Row)]) {
    let decoded = Rows::decode(block).unwrap();
    assert_eq!(decoded.count(), rows.len());
    for (index, row) in rows.iter().enumerate() {
        assert_eq!(decoded.get(index).as_ref(), Some(row));
    }
}

fn call<'a>(name: &'a str, parameters: &'a str, outcome: Result<&'a str, &'a str>) -> Row<'a> {
    Row {
        name,
        parameters: Some(parameters),
        result: outcome.ok(),
        error: outcome.err(),
        status: outcome.map_or("error", |_| "success"),
        started_at: 1_800_000_000,
        completed_at: Some(1_800_000_001),
        duration_ms: Some(1000),
    }
}

#[test]
fn any_rows_come_back_as_they_were() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let texts = random_texts(&mut random, 150);
        let rows = random_rows(&mut random, &texts);
        assert_holds(&encode(&rows), &rows);
    }
}

#[test]
fn a_full_block_refuses_more_and_can_be_read() {
    let (zeros, small) = ("0".repeat(1 << 20), call("sys.yield", "{}", Ok("{}")));
    for (row, room) in [(small, MAX_ROWS), (call("run", &zeros, Ok("{}")), 3)] {
        let mut encoder = Encoder::default();
        assert_eq!((1..).take_while(|&id| encoder.push(id, &row)).count(), room);
        assert_eq!(
            Rows::decode(&encoder.finish().unwrap()).unwrap().count(),
            room
        );
    }
}

#[test]
fn a_block_of_the_first_format_can_still_be_read() {
    let rows = [
        (
            5,
            call("sys.open", r#"{"run":2,"path":"/a/b"}"#, Ok(r#"{"fd":4}"#)),
        ),
        (
            6,
            call("sys.open", r#"{"run":2,"path":"/a/c"}"#, Err("ENOENT")),
        ),
        (
            7,
            call(
                "sys.write",
                r#"{"len":900,"digest":"00ff456789abcdef","path":"/a/b"}"#,
                Ok(r#"{"written":900}"#),
            ),
        ),
        (
            9,
            call(
                "sys.write",
                r#"{"len":70,"digest":"00ff456789abcdef","path":"/a/b"}"#,
                Ok(r#"{"written":70}"#),
            ),
        ),
    ];
    let block = "28b52ffd642d01e5050074090418ee01070802020104010202000102030580c8ceb40d03d10f0100\
                 027379732e6f70656eff7b2272756e223afb002c2270617468223a22fc01227dff7b226664223afb\
                 027dfffe73756363657373fffe454e4f454e54ff6572726f727772697465ff7b226c65032c226469\
                 67657374223a22fd22057406fc042f612f62ff63ff00ff456789abcdef0c00010710900e830d0206\
                 0001010d00942831093beed0b754f3d3657210ec57aba43224aaf68f550880b128af62a78012bc3f\
                 7116";
    assert_holds(&hex::decode(block).unwrap(), &rows);
}

#[test]
fn a_changed_block_is_refused_or_read_but_never_panics() {
    let mut random = Rng::with_seed(1);
    let texts = random_texts(&mut random, 12);
    let body = zstd::decode_all(&encode(&random_rows(&mut random, &texts))[..]).unwrap();
    let mut refused = 0;
    for _ in 0..4000 {
        let mut body = body.clone();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..body.len());
            body[at] = [0, 0x7f, random.u8(0xfb..), random.u8(..)][random.usize(..4)];
        }
        refused += u32::from(Rows::decode(&zstd::bulk::compress(&body, 1).unwrap()).is_none());
    }
    assert!((1000..4000).contains(&refused), "{refused}");
}

#[test]
fn a_block_cannot_unpack_to_more_than_its_limits() {
    assert!(Rows::decode(&zstd::bulk::compress(&vec![0; 17 << 20], 1).unwrap()).is_none());

    // One shape of 16 KiB for `rows` rows. Each length takes three bytes, whatever it is.
    let block = |rows: usize| {
        let shape = [vec![b'x'; 16 << 10], vec![0xff; 5]].concat();
        let mut streams = vec![vec![0; rows], [1, 0, 0, 0].repeat(rows), shape];
        streams.resize(261, Vec::new());
        let length = |len: usize| [len as u8 | 0x80, (len >> 7) as u8 | 0x80, (len >> 14) as u8];
        let lengths = streams.iter().flat_map(|stream| length(stream.len()));
        let body: Vec<_> = lengths.chain(streams.concat()).collect();
        Rows::decode(&zstd::bulk::compress(&body, 1).unwrap())
    };
    assert_eq!(block(256).unwrap().count(), 256);
    assert!(block(257).is_none());
}
