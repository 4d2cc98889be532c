//! `tapebox report`, and its page in Chromium.

use std::{fs, io};

use serde_json::json;
use tapebox::{Runtime, Sandbox, Selection};

use crate::browser::Browser;
use crate::support::{Live, Store, module, noise};

#[track_caller]
fn open(store: &Store, summary: &str) -> Browser {
    let report = store.tapebox(&["report", "-o", "report.html"]);
    assert_eq!(report.exits(0).stderr, format!("tapebox: {summary}\n"));
    Browser::open(&store.host("report.html"))
}

fn show(page: &mut Browser, run: u64, tab: &str) {
    page.click(&format!("#run-{run}"), "");
    page.click(".tab", tab);
}

fn search(page: &mut Browser, query: &str) {
    page.press("Escape");
    page.press("/");
    page.type_text(query);
    page.press("Enter");
}

/// The first number in the note that has these words.
#[track_caller]
fn number_in_note(page: &mut Browser, words: &str) -> usize {
    let notes = page.texts(".note");
    let note = notes.iter().find(|note| note.contains(words));
    let note = note.unwrap_or_else(|| panic!("no {words:?} in {notes:?}"));
    let mut numbers = note
        .split(' ')
        .flat_map(|word| word.replace(',', "").parse());
    numbers.next().unwrap()
}

fn length(page: &mut Browser) -> usize {
    match page.texts(".range").first() {
        Some(range) => range
            .rsplit(' ')
            .next()
            .unwrap()
            .replace(',', "")
            .parse()
            .unwrap(),
        None => page.texts(".row").len(),
    }
}

fn session() -> Store {
    let store = Store::new();
    store.write("/notes", "apple\npear\nplum\n");
    let script = "sort -r notes | head -n 1; sed -i s/pear/quince/ notes; kv set fruit 3
                  for i in 1 2 3; do cat absent; done; exit 7";
    store.sh(&["--session", "orchard"], script).exits(7);
    store.shell("mv notes list; grep -c quince list");
    store
}

#[test]
fn shows_what_each_run_did() {
    let mut page = open(&session(), "reported 3 runs");
    assert_eq!(page.texts("h2"), ["Run 3"]);
    assert!(page.rows(".file").contains(&"/notes → /list".into()));

    show(&mut page, 2, "Processes");
    assert_eq!(page.texts(".title .badge"), ["exit 7"]);
    let (names, endings) = (page.texts(".name"), page.texts(".process .badge"));
    let processes: Vec<_> = names
        .iter()
        .zip(&endings)
        .map(|(a, b)| format!("{a}: {b}"))
        .collect();
    assert_eq!(processes[0], "bash -c …: exit 7");
    assert!(
        processes.contains(&"head -n 1: exit 0".into()),
        "{processes:?}"
    );
    assert_eq!(processes.last().unwrap(), "cat absent: exit 1");

    page.click(".tab", "Stdout");
    assert_eq!(page.rows(".row"), ["1|plum"]);
    page.click(".tab", "Stderr");
    assert_eq!(
        page.rows(".row")[2],
        "3|cat: absent: No such file or directory"
    );
    page.click(".tab", "Diff");
    let patch = [
        "/notes",
        "@@ -1,3 +1,3 @@",
        "1|1|apple",
        "2|−|pear",
        "2|+|quince",
        "3|3|plum",
    ];
    let rows = page.rows(".row");
    assert_eq!(rows[2..], patch);
    assert!(rows[1].contains("fruit"), "{rows:?}");
    page.click(".tab", "Files");
    let files = page.rows(".row");
    assert!(
        files[0].starts_with("modified|/notes|read 32 B"),
        "{files:?}"
    );
    assert!(files.contains(&"key|fruit|set".into()), "{files:?}");
    page.click(".tab", "Failed calls");
    let failure = page.rows(".row").remove(0);
    assert!(
        failure.starts_with("ENOENT|stat /absent×3|No such file"),
        "{failure}"
    );

    page.click("#run-1", "");
    page.click("#timeline .bars.bad", "");
    assert_eq!(page.texts("h2"), ["Run 2"]);
    page.click("#unsuccessful", "");
    assert_eq!(page.texts(".run .id"), ["2"]);
}

#[test]
fn devices_and_tools_are_not_among_the_files_under_a_root() {
    let store = Store::new();
    store.write("/repo/notes", "a");
    let script = "head -c 1 /dev/zero notes > /dev/null";
    store.sh(&["--root", "/repo"], script).ok();
    let mut page = open(&store, "reported 2 runs");
    show(&mut page, 2, "Files");
    let files = page.rows(".row").concat();
    assert!(files.contains("/repo/notes"), "{files}");
    assert!(
        !files.contains("/dev/") && !files.contains("/bin/"),
        "{files}"
    );
}

#[test]
fn search_leads_to_the_row_in_any_run() {
    let mut page = open(&session(), "reported 3 runs");
    search(&mut page, "QUINCE");
    assert_eq!(page.texts(".run .id"), ["2", "3"]);
    assert_eq!(page.texts(".hit .tag"), ["Processes", "Diff", "Processes"]);
    page.click(".hit", "Diff");
    assert_eq!(page.rows("#wanted"), ["2|+|quince"]);
    page.click(".matches a", "only those");
    assert_eq!(page.texts(".row mark"), ["quince"]);
    assert_eq!(page.rows(".row"), ["/notes", "2|+|quince"]);

    search(&mut page, "absent");
    let mut sections = page.texts(".hit .tag");
    sections.dedup();
    assert_eq!(sections, ["Processes", "Stderr", "Failed calls"]);
    search(&mut page, "/list");
    assert_eq!(page.texts(".hit .tag"), ["Diff", "Files", "Failed calls"]);
    search(&mut page, "orchard");
    assert_eq!(page.texts("h2"), ["1 match in 1 run"]);
    search(&mut page, "p.*[(\\");
    assert_eq!(page.texts("h2"), ["Nothing matches"]);
}

#[test]
fn works_by_keyboard_in_a_narrow_dark_window() {
    let mut page = open(&session(), "reported 3 runs");
    let background = "getComputedStyle(document.body).backgroundColor";
    let [light, dark] = ["light", "dark"].map(|scheme| {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        page.send(
            "Emulation.setEmulatedMedia",
            json!({ "features": features }),
        );
        page.eval(background)
    });
    assert_ne!(light, dark);
    page.resize(340, 700);
    ["Tab", "Tab", "Tab", "Home"]
        .iter()
        .for_each(|key| page.press(key));
    assert_eq!(page.texts("h2"), ["Run 1"]);
    ["ArrowDown", "j", "k"]
        .iter()
        .for_each(|key| page.press(key));
    assert_eq!(page.texts("h2"), ["Run 2"]);
    let tabs = page.texts(".tab");
    for (number, tab) in (1..=7).zip(tabs) {
        page.press(&number.to_string());
        assert_eq!(page.texts("[aria-current]"), [tab]);
        assert_eq!(
            page.eval("document.documentElement.scrollWidth <= innerWidth"),
            true
        );
    }
}

#[test]
fn users_text_stays_text() {
    const HOSTILE: &str = "</script><!--<img src=x onerror=alert(1)>{data}&lt;\u{202e}\x1b[2J";
    const SHOWN: &str = r"</script><!--<img src=x onerror=alert(1)>{data}&lt;\u{202e}\x1b[2J";
    let store = Store::new();
    let script = r#"mkdir '<'; echo "$1" > "$1"; cat "$1"; cat "$1?"; kv set "$1" 1
                    env printf '%s\0\xff\xc3\r\n' $'\xfe' | tee $'new\nline'
                    kv set __proto__ 1; echo $'\xfd' > constructor"#;
    let run = ["sh", "--session", HOSTILE, "-c", script, "sh", HOSTILE];
    store.tapebox(&run).ok();
    let mut page = open(&store, "reported 1 run");
    assert_eq!(page.texts(".facts code")[0], SHOWN);
    assert_eq!(page.texts(".stdout .text"), [SHOWN, r"\xfe\x00\xff\xc3\r"]);
    for tab in ["Processes", "Stderr", "Diff", "Files", "Failed calls"] {
        page.click(".tab", tab);
        let rows = page.texts(".row .text");
        // `cat` quotes the name in its own way.
        let wanted = if tab == "Stderr" { &SHOWN[..50] } else { SHOWN };
        assert!(rows.iter().any(|row| row.contains(wanted)), "{rows:#?}");
    }
    page.click(".tab", "Overview");
    assert!(
        page.texts(".name")
            .iter()
            .any(|name| name.ends_with(r"'\xfe'"))
    );
    let all = page.texts(".row .text");
    for text in [
        r"/new\nline",
        "binary contents, not shown",
        r"\xfd",
        "__proto__",
    ] {
        assert!(all.iter().any(|row| row.contains(text)), "{text}: {all:#?}");
    }
    search(&mut page, "</script><!--");
    assert!(
        page.texts(".hit mark")
            .iter()
            .all(|mark| mark == "</script><!--")
    );
    assert!(page.texts(".hit").len() >= 6);
    assert_eq!(page.texts("img, script").len(), 1);
    let raw = r"/[\u202e\x1b\0\r]/.test(document.body.innerText + document.title)";
    assert_eq!(page.eval(raw), false);

    // Were markup to get in, the policy would stop it.
    let markup = "try { document.body.innerHTML = '<b>' } catch (error) { error.name }";
    assert_eq!(page.eval(markup), "TypeError");
    let load = "fetch('data:,x').then(() => 'loaded', () => 'refused')";
    assert_eq!(page.eval(load), "refused");
    assert!(
        page.take_complaints()
            .concat()
            .contains("default-src 'none'")
    );
}

#[test]
fn says_why_a_run_has_less_to_show() {
    let store = Store::new();
    store.shell("echo collected | tee gone");
    store.sh(&["--dry-run"], "echo tried > dry").ok();
    let mut killed = Live::start(&mut store.command(&["run", "cat"]));
    killed.send("begun\n");
    killed.expect("begun");
    killed.kill().exits(-9);
    store.tapebox(&["kv", "set", "key", "1"]).ok();
    store.shell("echo damaged");
    let trap =
        module(r#"(module (memory (export "memory") 1) (func (export "_start") unreachable))"#);
    store.run(&[&trap]).exits(134);
    store.tapebox(&["gc", "1"]).ok();
    store.tapebox(&["archive", "..2"]).ok();
    store.execute("UPDATE tape_payloads SET data = x'00' WHERE data = CAST('damaged\n' AS BLOB)");

    let mut page = open(&store, "reported 6 runs");
    assert_eq!(page.texts(".process .badge"), ["trap"]);
    assert!(page.texts(".message")[0].contains("unreachable"));
    show(&mut page, 5, "Stdout");
    assert!(page.texts(".note")[0].contains("does not match its hash"));
    show(&mut page, 4, "Processes");
    assert_eq!(page.texts(".empty"), ["The run executed no wasm."]);
    page.click("#run-3", "");
    assert!(page.texts(".empty")[0].contains("None of its calls or changes were kept"));
    show(&mut page, 2, "Diff");
    assert!(page.texts(".title .badge")[1].starts_with("dry run"));
    assert_eq!(page.rows(".added"), ["1|+|tried"]);
    show(&mut page, 1, "Overview");
    let gone = ["its 10 bytes are gone.", "its diff is gone."];
    let gone = gone.map(|what| format!("The run was collected by tapebox gc, so {what}"));
    assert_eq!(page.texts(".note"), gone);
    assert_eq!(page.rows(".files .row"), ["written|/gone|wrote 10 B"]);
}

#[test]
fn a_diff_that_an_outside_writer_spoiled_gives_the_reason() {
    let store = Store::new();
    store.shell("echo kept > a; echo lost > b");
    store.execute(
        "UPDATE fs_data SET data = CAST('else\n' AS BLOB) WHERE data = CAST('lost\n' AS BLOB)",
    );
    let mut page = open(&store, "reported 1 run");
    assert_eq!(page.rows(".diff .added"), ["1|+|kept"]);
    let note = page.texts(".note").concat();
    assert!(
        note.starts_with("The rest of the diff cannot be shown: run 1: what /b held"),
        "{note}"
    );
}

#[test]
fn long_output_and_patches_keep_exact_counts_of_what_is_left_out() {
    const LINES: usize = 30_000;
    let store = Store::new();
    let text: String = (1..=LINES).map(|line| format!("{line:099}\n")).collect();
    store.write("/long", &text);
    store.write("/noise", noise(1, 3 << 20));
    store.run(&["cat", "/long"]).ok();
    store.run(&["cat", "/noise"]).ok();
    let mut page = open(&store, "reported 4 runs, 3 of them abridged");
    assert!(fs::metadata(store.host("report.html")).unwrap().len() < 2 << 20);

    show(&mut page, 3, "Stdout");
    let bytes = number_in_note(&mut page, "of 3,000,000 bytes. See tapebox replay 3");
    assert_eq!(bytes + 100 * (length(&mut page) - 1), text.len());
    assert_eq!(page.texts(".row").len(), 500);
    page.click(".step", "Last");
    assert_eq!(page.rows(".row").pop().unwrap(), format!("−1|{LINES:099}"));

    show(&mut page, 1, "Diff");
    let lines = number_in_note(&mut page, "of 1 file. See tapebox diff 1");
    // The other rows are the name, the mode, the hunk's heading and the gap.
    assert_eq!(lines + length(&mut page) - 4, LINES);

    search(&mut page, "0029999");
    assert!(page.texts(".note")[0].starts_with("Parts of 3 runs (1, 3, 4) are not on this page"));
    page.click(".hit", "Stdout");
    assert_eq!(page.rows("#wanted"), [format!("−2|{:099}", LINES - 1)]);
}

#[test]
fn lists_that_outgrow_the_page_count_the_rest() {
    const EACH: usize = 1400;
    let store = Store::new();
    // JSON takes six bytes for each of these characters, so few calls fill the page.
    let script = format!(
        r#"name=$(printf '\1%.0s' {{1..250}}); mkdir -p $name/$name/$name/$name
           deep=$(printf "$name/%.0s" {{1..15}}); mkdir -p $deep
           for i in {{1..{EACH}}}; do
             : > $deep$i; read < $deep$i; [ -e $deep-$i ]; /bin/false $deep
           done; :"#
    );
    store.shell(&script);
    let failed = store
        .rows(1)
        .iter()
        .filter(|row| row.error.is_some())
        .count();
    let mut page = open(&store, "reported 1 run, 1 of them abridged");

    page.click(".tab", "Processes");
    let lost = number_in_note(&mut page, "did not exit with 0. See tapebox trace 1 --call");
    assert_eq!(
        page.texts(".note")[0].matches(&format!(" {lost}")).count(),
        2
    );
    assert!(lost + length(&mut page) > EACH);
    page.click(".tab", "Failed calls");
    let lost = number_in_note(&mut page, "See tapebox trace 1 --failed");
    assert!((EACH..=failed).contains(&(lost + length(&mut page))));
    assert_eq!(
        page.texts("[aria-current] small")[0].replace(',', ""),
        failed.to_string()
    );
    page.click(".tab", "Files");
    for words in ["changed paths", "that wrote further", "that read further"] {
        assert!((1..EACH).contains(&number_in_note(&mut page, words)));
    }
    page.click(".tab", "Diff");
    assert_eq!(number_in_note(&mut page, "the rest of the patch"), EACH);
}

#[test]
fn selects_runs_and_refuses_what_would_lose_something() {
    let store = session();
    let report = |arguments: &[&str]| store.tapebox(&[&["report"], arguments].concat());
    report(&["2..", "-o", "page.html"])
        .exits(0)
        .says("reported 2 runs");
    let page = report(&["--session", "orchard", "-o", "-"]);
    page.says("reported 1 run");
    let sandbox = Sandbox::new(&Runtime::new().unwrap(), store.path());
    let (selection, mut same) = (Selection::default().ids(2..=2), Vec::new());
    assert_eq!(sandbox.report(&selection, &mut same).unwrap().runs, 1);
    assert_eq!(page.stdout, same);
    for room in [0, same.len() - 1000, same.len() - 1] {
        assert!(
            sandbox
                .report(&selection, io::Cursor::new(&mut same[..room]))
                .is_err()
        );
    }

    store.assert_unchanged_by(|| {
        report(&["-o", "agent.db"]).exits(125).says("is a database");
        report(&["9", "-o", "new"]).exits(125).says("no run 9");
        report(&["-o", "absent/page"])
            .exits(125)
            .says("absent/page: No such file");
        report(&[]).exits(125).says("--output");
    });
    report(&["--session", "other", "-o", "page.html"])
        .exits(0)
        .says("reported 0 runs");
    let totals = Browser::open(&store.host("page.html")).texts("#totals");
    assert_eq!(totals, ["No run matches the selection."]);
}

#[test]
fn a_page_holds_the_newest_runs_and_names_the_others() {
    let store = Store::new();
    store.write("/file", "");
    store.execute(
        "WITH RECURSIVE n (id) AS (SELECT 2 UNION ALL SELECT id + 1 FROM n WHERE id < 20005)
         INSERT INTO tape_runs (id, argv, dry_run, started_ms, state)
         SELECT id, json_array('task', 'n' || id || 'n'), 0, id * 1000, 'interrupted' FROM n",
    );
    let mut page = open(&store, "reported 20000 runs; left out 5 earlier runs");
    let note = "Left out: 5 earlier runs. See tapebox report 1..5 -o earlier.html";
    assert_eq!(page.texts(".note"), [note]);
    let listed = page.texts(".run .id");
    assert!(
        listed.len() < 50 && listed.last().unwrap() == "20005",
        "{listed:?}"
    );
    search(&mut page, "n77n");
    assert_eq!(page.texts(".run .id"), ["77"]);
}
