//! Ten questions about 1,000 pages, answered from a database's tree, by `sql` into a file, and from
//! the same files in the store. Each answer is a whole process, so it pays for its own connection.

#[path = "../tests/databases/server.rs"]
mod server;

use std::fs;
use std::time::Duration;

use self::server::Postgres;
use crate::{Bench, report};

const PAGES: usize = 1000;
const REPEATS: usize = 11;
const TREE: &str = "SELECT path, body AS content FROM pages";
/// Each is on about one page in its number.
const TOPICS: [(&str, u32); 4] = [("refund", 5), ("webhook", 8), ("token", 3), ("legacy", 20)];

/// A name, a script over the files in the working directory, the condition for the slice that `sql`
/// pulls, and a script over that slice as JSON Lines in `/slice`.
const QUESTIONS: [(&str, &str, &str, &str); 10] = [
    (
        "read one page",
        "cat part3/page123.md",
        "path = 'part3/page123.md'",
        "jq -j .body /slice",
    ),
    (
        "titles of three pages",
        "head -qn 1 part0/page010.md part5/page555.md part9/page909.md",
        "path IN ('part0/page010.md', 'part5/page555.md', 'part9/page909.md')",
        r#"jq -r '.body | split("\n")[0]' /slice"#,
    ),
    (
        "count the pages",
        "find . -type f | wc -l",
        "true",
        "wc -l < /slice",
    ),
    (
        "count the lines of a part",
        "cat part7/* | wc -l",
        "path LIKE 'part7/%'",
        "jq -j .body /slice | wc -l",
    ),
    (
        "count pages with a word",
        "grep -rl refund . | wc -l",
        "body LIKE '%refund%'",
        "wc -l < /slice",
    ),
    (
        "count uses of a word",
        "grep -rho token . | wc -l",
        "body LIKE '%token%'",
        "grep -o token /slice | wc -l",
    ),
    (
        "count pages by owner",
        "grep -rh ^owner: . | sort | uniq -c",
        "true",
        r#"grep -o 'owner: team[0-9]' /slice | sort | uniq -c"#,
    ),
    (
        "pages with both words",
        "grep -rl refund * | xargs grep -l webhook | sort",
        "body LIKE '%refund%'",
        "grep webhook /slice | jq -r .path",
    ),
    (
        "pages with one, not the other",
        "comm -23 <(grep -rl token * | sort) <(grep -rl refund * | sort)",
        "body LIKE '%token%'",
        "grep -v refund /slice | jq -r .path",
    ),
    (
        "pages that none links to",
        r"comm -23 <(find * -type f | sort) <(grep -rh ^see: . | cut -c 6- | sort -u)",
        "true",
        r"comm -23 <(jq -r .path /slice) <(grep -o 'see: [^\]*' /slice | cut -c 6- | sort -u)",
    ),
];

fn path(page: usize) -> String {
    format!("part{}/page{page:03}.md", page % 10)
}

/// About 4 KiB of made-up words.
fn body(page: usize) -> String {
    let mut random = fastrand::Rng::with_seed(page as u64);
    let (owner, link) = (random.u8(..7), path(random.usize(..PAGES)));
    let mut text = format!("# Page {page}\nowner: team{owner}\nsee: {link}\n");
    for _ in 0..random.usize(30..90) {
        let words: Vec<_> = (0..12)
            .map(|_| format!("w{}", random.u16(..5000)))
            .collect();
        text += &(words.join(" ") + "\n");
    }
    for (topic, rarity) in TOPICS {
        if random.u32(..rarity) == 0 {
            text += &format!("About the {topic}.\n").repeat(random.usize(1..4));
        }
    }
    text
}

/// Puts the pages in the store, in SQLite and in PostgreSQL, and writes the config.
fn prepare(bench: &Bench, postgres: &Postgres) {
    let host = |name: &str| bench.0.path().join(name);
    let mut sql = "CREATE TABLE pages (path text PRIMARY KEY, body text);".to_owned();
    for page in 0..PAGES {
        let (path, body) = (path(page), body(page));
        let file = host("pages").join(&path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, &body).unwrap();
        sql += &format!("INSERT INTO pages VALUES ('{path}', '{body}');\n");
    }
    bench.once(&["put", "pages", "/store"]);
    let sql = format!("BEGIN; {sql} COMMIT; ANALYZE;");
    let sqlite = rusqlite::Connection::open(host("pages.db")).unwrap();
    sqlite.execute_batch(&sql).unwrap();
    fs::write(host("pages.sql"), sql).unwrap();
    postgres.psql(
        "postgres",
        &format!("\\i '{}'", host("pages.sql").display()),
    );
    let url = postgres.url("reader", "postgres");
    let config = format!(
        "[databases.sqlite]\nsqlite = 'pages.db'\nmounts.'/sqlite' = '{TREE}'\n\
         [databases.postgres]\npostgres = '{url}?sslmode=disable'\nmounts.'/postgres' = '{TREE}'\n"
    );
    fs::write(host("box.toml"), config).unwrap();
}

pub fn measure(bench: &Bench) {
    let postgres = Postgres::start();
    prepare(bench, &postgres);
    let routes = ["store", "SQLite tree", "PG tree", "SQLite sql", "PG sql"];
    report("", routes.map(|route| format!("{route:>17}")).concat());
    let mut totals = [Duration::ZERO; 5];
    for (name, on_files, condition, on_slice) in QUESTIONS {
        let query = format!("SELECT * FROM pages WHERE {condition} ORDER BY path");
        let scripts = [
            format!("cd /store; {on_files}"),
            format!("cd /sqlite; {on_files}"),
            format!("cd /postgres; {on_files}"),
            format!("sql --json sqlite \"{query}\" > /slice && {on_slice}"),
            format!("sql --json postgres \"{query}\" > /slice && {on_slice}"),
        ];
        let answers = scripts.each_ref().map(|script| answer(bench, script));
        assert!(answers[0].len() > 2, "{name}: no answer");
        for (route, answer) in routes.iter().zip(&answers) {
            assert_eq!(*answer, answers[0], "{name}: {route}");
        }
        let times = medians(bench, &scripts);
        (totals.iter_mut().zip(times)).for_each(|(total, time)| *total += time);
        report(name, figures(times));
    }
    report("all ten, with equal answers", figures(totals));
}

/// The routes take turns, so that a change in the machine's load falls on all alike.
fn medians(bench: &Bench, scripts: &[String; 5]) -> [Duration; 5] {
    let mut times = [[Duration::ZERO; REPEATS]; 5];
    for repeat in 0..REPEATS {
        for (times, script) in times.iter_mut().zip(scripts) {
            times[repeat] = bench.once(&shell(script)).time;
        }
    }
    times.map(|mut times| *times.select_nth_unstable(REPEATS / 2).1)
}

fn shell(script: &str) -> [&str; 5] {
    ["sh", "--config", "box.toml", "-c", script]
}

fn answer(bench: &Bench, script: &str) -> String {
    bench.once(&shell(&format!("({script}) > /answer")));
    bench.once(&["get", "/answer", "answer"]);
    fs::read_to_string(bench.0.path().join("answer")).unwrap()
}

/// Each time, and its ratio to the first.
fn figures(times: [Duration; 5]) -> String {
    let figure = |time: Duration| {
        let (milliseconds, ratio) = (time.as_secs_f64() * 1e3, time.div_duration_f64(times[0]));
        format!("{milliseconds:>8.1} ms {ratio:>4.2}x")
    };
    times.map(figure).concat()
}
