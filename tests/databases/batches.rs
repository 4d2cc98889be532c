//! How many queries a tree takes, by the server's own log.

use super::{App, NUMBERS, POSTGRES, mounting};

const TREE: &str = "SELECT path, body AS content FROM pages";

/// 1,000 pages in ten directories. Each has its own path as its first line.
fn pages() -> String {
    format!(
        "CREATE TABLE pages AS {NUMBERS} SELECT path, path || '\n{}\n' AS body
         FROM (SELECT '/docs/' || (i % 10) || '/' || i AS path FROM n LIMIT 1000) paths;
         UPDATE pages SET path = substr(path, 7)",
        "filler ".repeat(100)
    )
}

fn logged() -> App {
    let app = App::postgres(&pages());
    let name = app.name.as_ref().unwrap();
    app.execute(&format!("ALTER DATABASE {name} SET log_statement = 'all'"));
    app.mount(TREE);
    app
}

/// The script's output, how many statements it took, and how many pages they asked for.
fn cost(app: &App, script: &str) -> (String, usize, usize) {
    let start = POSTGRES.log().len();
    let output = app.sh(script).ok();
    let log = POSTGRES.log();
    let entries = |level: &str| {
        let prefix = format!("{} {level}", app.name.as_ref().unwrap());
        (log[start..].lines()).filter(move |line| line.starts_with(&prefix))
    };
    let asked = entries("DETAIL").map(|parameters| parameters.matches('/').count());
    (output, entries("LOG").count(), asked.sum())
}

/// Prints how many pages, visited in this order, start with their own path.
fn visit(order: &str) -> String {
    format!("find /docs -type f | {order} | xargs awk 'FNR == 1 && $0 == FILENAME' | wc -l")
}

#[test]
fn a_thousand_pages_take_at_most_ten_statements_in_any_order() {
    let app = logged();
    let twice = "grep -r filler /docs > /dev/null; grep -rl filler /docs | wc -l".into();
    for script in [twice, visit("sort -r"), visit("shuf")] {
        let (output, statements, pages) = cost(&app, &script);
        assert_eq!((output.as_str(), pages), ("1000\n", 1000));
        assert!((3..=10).contains(&statements), "{script}: {statements}");
    }
}

#[test]
fn only_what_is_used_is_fetched() {
    let app = logged();
    assert_eq!(cost(&app, "ls / > /dev/null"), (String::new(), 0, 0));
    let (output, _, pages) = cost(&app, "find /docs -type f -size +1 | wc -l");
    assert_eq!((output.as_str(), pages), ("1000\n", 0));
    let (output, _, pages) = cost(&app, "head -n 1 /docs/7/77; head -n 1 /docs/7/77");
    assert_eq!((output.as_str(), pages), ("/docs/7/77\n/docs/7/77\n", 1));
}

#[test]
fn a_small_cache_fetches_again_and_gives_the_same_files() {
    let small = format!("cache-size = '200K'\n{}", mounting(TREE));
    let app = logged();
    app.configure(&small);
    let (output, statements, pages) = cost(&app, "grep -r filler /docs /docs | wc -l");
    assert_eq!(output, "2000\n");
    assert!(
        (2000..2200).contains(&pages) && statements < 30,
        "{pages} in {statements}"
    );
    let (output, _, pages) = cost(&app, &visit("shuf -n 200"));
    assert_eq!(output, "200\n");
    assert!(pages < 4000, "{pages}");

    let app = App::sqlite(&self::pages());
    for size in ["0", "'20K'"] {
        app.configure(&format!("cache-size = {size}\n{}", mounting(TREE)));
        assert_eq!(app.sh(&visit("shuf -n 200")).ok(), "200\n");
    }
}
