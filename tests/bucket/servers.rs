//! Several `tapebox serve` on one bucket.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::s3::server;
use super::site::{Site, point_at};
use crate::serve::{Client, Server};
use crate::support::{Store, names_in};

const CLIENTS: usize = 4;
const KILLS: usize = 4;
/// Between two kills.
const ANSWERS: usize = 10;

/// `machine` has its temporary files.
fn start(site: &Site, machine: &Store) -> Server {
    let mut command = machine.command(&["serve", "--stores", &site.url()]);
    Server::start(point_at(server(), &mut command).env("TMPDIR", machine.host("")))
}

fn download(worker: &Client) -> Store {
    let store = Store::new();
    store.host_file("agent.db", worker.get("a/download").ok());
    store
}

/// None if the worker died, or lost too many races.
fn try_run(worker: &Client, key: &str) -> Option<Value> {
    let script = format!("echo {key} >> /log; wc -l < /log");
    let request = (worker.request(Method::POST, "a/runs")).header("Idempotency-Key", key);
    let response = request.json(&json!({ "script": script })).send().ok()?;
    let (status, body) = (response.status().as_u16(), response.json().ok()?);
    assert!(matches!(status, 200 | 503), "{status}: {body}");
    (status == 200).then_some(body)
}

#[test]
fn racing_and_killed_servers_lose_nothing_and_repeat_nothing() {
    let (site, machine) = (Site::new(), Store::new());
    let mut servers = [(); 2].map(|()| start(&site, &machine));
    let workers = (servers.each_ref()).map(|server| Mutex::new(Client::clone(server)));
    let (answers, wanted) = (Mutex::new(Vec::new()), AtomicUsize::new(usize::MAX));
    let answered = || answers.lock().unwrap().len();
    let client = |id: usize| {
        for turn in (0..).take_while(|_| answered() < wanted.load(SeqCst)) {
            let key = format!("{id}-{turn}");
            let mut retries = workers.iter().cycle().skip(id + turn).take(1000);
            let answer = retries.find_map(|worker| {
                let worker = worker.lock().unwrap().clone();
                try_run(&worker, &key)
            });
            answers.lock().unwrap().push((key, answer.unwrap()));
        }
    };
    thread::scope(|scope| {
        let clients = Vec::from_iter((0..CLIENTS).map(|id| scope.spawn(move || client(id))));
        let mut random = fastrand::Rng::with_seed(1);
        for kill in 0..KILLS {
            let enough = answered() + ANSWERS;
            while answered() < enough && !clients.iter().any(|client| client.is_finished()) {
                thread::sleep(Duration::from_millis(5));
            }
            let successor = start(&site, &machine);
            thread::sleep(Duration::from_micros(random.u64(..40_000)));
            let next = Client::clone(&successor);
            servers[kill % 2] = successor;
            *workers[kill % 2].lock().unwrap() = next;
        }
        wanted.store(answered() + ANSWERS, SeqCst);
    });

    let store = download(&start(&site, &machine));
    let log = String::from_utf8(store.read("/log")).unwrap();
    let (lines, answers) = (Vec::from_iter(log.lines()), answers.into_inner().unwrap());
    assert_eq!(lines.len(), answers.len());
    for (key, answer) in &answers {
        let run = answer["run"].as_u64().unwrap() as usize;
        assert_eq!(lines[run - 1], key);
        assert_eq!(answer["stdout"], format!("{run}\n"));
    }
    assert_eq!(site.keys("stores/a/commits").len(), answers.len());
    store.assert_sound();
    // Those of the two that live, and of the one that downloaded.
    let left = names_in(&machine.host(""));
    let copies = left.iter().filter(|name| name.contains("replicas"));
    assert_eq!(copies.count(), 3, "{left:?}");
}

#[test]
fn one_server_sees_the_files_and_history_that_another_made() {
    let (site, machine) = (Site::new(), Store::new());
    let [one, two] = [(); 2].map(|()| start(&site, &machine));
    one.get("a/log").fails(404, "no_such_store");
    one.get("a/files/note").fails(404, "no_such_store");
    assert_eq!(site.keys("stores"), [""; 0]);

    one.put("a/files/note", *b"\xfftext").ok();
    assert_eq!(two.get("a/files/note").ok(), b"\xfftext");
    let removal = two.run("a", "rm /note").json()["run"].clone();
    assert_eq!(one.get("a/files/note").status, 404);
    let diff = one.get(&format!("a/runs/{removal}/diff"));
    assert!(diff.ok().starts_with(b"diff --git a/note b/note\n"));
    one.post(&format!("a/runs/{removal}/replay"), json!({}))
        .ok();
    one.post(&format!("a/runs/{removal}/undo"), json!({})).ok();
    assert_eq!(two.run("a", "wc -c < /note").stdout(), "5\n");
    download(&one).assert_sound();
}
