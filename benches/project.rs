//! A seeded project to work on: pages of notes, a request log and a table of orders.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;

const TOPICS: [&str; 12] = [
    "billing", "search", "storage", "login", "export", "alerts", "queue", "upload", "reports",
    "tokens", "mail", "audit",
];
const FILLER: &str = "a the of to when each request worker value is may returns holds needs \
                      before after every limit record version default error retry list name";
const REGIONS: [&str; 4] = ["Québec", "Lagos", "Kraków", "Osaka"];

/// At size 1: 1,000 pages of about 4 KB, 100,000 lines of log and 2,000 orders.
pub fn write(top: &Path, size: usize) {
    let random = &mut Rng::with_seed(1);
    let save = |path: String, text: String| {
        let path = top.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    for number in 0..1000 * size {
        let (topic, shelf) = (TOPICS[number % TOPICS.len()], number / 120);
        save(
            format!("notes/{topic}/{shelf}/{number}.md"),
            page(random, number),
        );
    }
    // Not held whole, since a child's peak memory starts from its parent's.
    let mut log = BufWriter::new(File::create(top.join("requests.log")).unwrap());
    for second in 0..100_000 * size {
        let status = if random.u8(..12) == 0 { 503 } else { 200 };
        let (client, route, time) = (random.u32(..300), topic(random), random.u32(..800));
        writeln!(
            log,
            "{} {status} client:{client} GET /v2/{route} took {time} ms",
            1_700_000_000 + second
        )
        .unwrap();
    }
    log.flush().unwrap();
    let order = |id| {
        let (region, paid) = (random.choice(REGIONS), random.bool());
        serde_json::json!({ "id": id, "region": region, "paid": paid, "cents": random.u32(..50_000) })
    };
    let orders: serde_json::Value = (0..2000 * size).map(order).collect();
    save("orders.json".into(), format!("{orders:#}\n"));
}

fn topic(random: &mut Rng) -> &'static str {
    TOPICS[random.usize(..TOPICS.len())]
}

fn page(random: &mut Rng, number: usize) -> String {
    let words: Vec<_> = FILLER.split(' ').chain(TOPICS).collect();
    let mut text = format!("# Note {number}\nowner: {}\n", topic(random));
    for _ in 0..random.usize(30..100) {
        let line = match random.u16(..400) {
            0 => "This is obsolete.".into(),
            1..=4 => format!("It reads CONF_{}_URL.", topic(random).to_uppercase()),
            _ => Vec::from_iter((0..10).map(|_| words[random.usize(..words.len())])).join(" "),
        };
        text += &(line + "\n");
    }
    text
}
