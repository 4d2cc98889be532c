//! Headless Chromium on one page, driven by the DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::PATIENCE;

/// Chromium reads descriptor 3 and writes descriptor 4.
const LAUNCH: &str = r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 </dev/null >log 2>&1"#;
const FLAGS: [&str; 9] = [
    "--headless",
    "--remote-debugging-pipe",
    "--user-data-dir=profile",
    "--no-first-run",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

/// Dropping it asserts that the page logged nothing, threw nothing and requested nothing.
pub struct Browser {
    child: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    directory: TempDir,
    last_id: u64,
    session: Value,
    url: String,
    complaints: Vec<String>,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let directory = TempDir::new().unwrap();
        let mut child = Command::new("sh")
            .args(["-c", LAUNCH, "sh"])
            .args(FLAGS)
            // Chromium does not start as root otherwise.
            .args(
                rustix::process::geteuid()
                    .is_root()
                    .then_some("--no-sandbox"),
            )
            .current_dir(&directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let replies = BufReader::new(child.stdout.take().unwrap()).split(0);
        thread::spawn(move || {
            let mut parsed = replies.map(|json| serde_json::from_slice(&json.ok()?).ok());
            parsed.try_for_each(|message| sender.send(message?).ok())
        });
        let mut browser = Self {
            commands: child.stdin.take().unwrap(),
            child,
            messages,
            directory,
            last_id: 0,
            session: Value::Null,
            url: format!("file://{}", page.display()),
            complaints: Vec::new(),
        };
        let tab = browser.send("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = browser.send("Target.attachToTarget", attach)["sessionId"].take();
        for domain in ["Runtime", "Log", "Network"] {
            browser.send(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1280, 900);
        browser.send("Page.navigate", json!({ "url": browser.url }));
        browser.wait_until("document.body?.ariaBusy === 'false'");
        browser
    }

    #[track_caller]
    pub fn send(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({ "id": self.last_id, "method": method, "params": params });
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        // If Chromium has gone, the wait below says why.
        let _ = self.commands.write_all(format!("{command}\0").as_bytes());
        loop {
            let Ok(mut message) = self.messages.recv_timeout(PATIENCE) else {
                let log = fs::read_to_string(self.directory.path().join("log"));
                panic!("no answer to {command}: {log:?} {:?}", self.complaints);
            };
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{command}: {message}");
                return message["result"].take();
            }
            let is_complaint = match message["method"].as_str().unwrap_or_default() {
                "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => true,
                "Network.requestWillBeSent" => message["params"]["request"]["url"] != self.url,
                _ => false,
            };
            self.complaints
                .extend(is_complaint.then(|| message.to_string()));
        }
    }

    /// The value of a JavaScript expression, or of its promise.
    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut outcome = self.send("Runtime.evaluate", params);
        assert!(
            outcome["exceptionDetails"].is_null(),
            "{expression}: {outcome}"
        );
        outcome["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        let pause = Duration::from_millis(10);
        for _ in 0..PATIENCE.as_millis() / pause.as_millis() {
            if self.eval(condition) == true {
                return;
            }
            thread::sleep(pause);
        }
        panic!("{condition} never held: {:?}", self.complaints);
    }

    /// Lets the page handle the events that an action has queued, and draw.
    fn settle(&mut self) {
        self.eval("new Promise((done) => setTimeout(() => requestAnimationFrame(done)))");
    }

    /// The text of each matching element, with `|` between that of its children.
    #[track_caller]
    pub fn rows(&mut self, selector: &str) -> Vec<String> {
        let cells = "[...row.childNodes].map((cell) => cell.textContent).filter(Boolean).join('|')";
        self.each(selector, cells)
    }

    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        self.each(selector, "row.textContent")
    }

    #[track_caller]
    fn each(&mut self, selector: &str, text: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.eval(&format!("{all}.map((row) => {text})"))).unwrap()
    }

    /// Clicks, with the pointer, the first matching element that has this text in it.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let (selector, text) = (json!(selector), json!(text));
        let middle = self.eval(&format!(
            "{{ const all = [...document.querySelectorAll({selector})];
                const element = all.find((one) => one.textContent.includes({text}));
                element.scrollIntoView({{ block: 'nearest' }});
                const box = element.getBoundingClientRect();
                [box.x + box.width / 2, box.y + box.height / 2] }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let (x, y) = (&middle[0], &middle[1]);
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.send("Input.dispatchMouseEvent", event);
        }
        self.settle();
    }

    /// Presses a key such as `j`, `Enter` or `ArrowUp`.
    pub fn press(&mut self, key: &str) {
        let code = match key {
            "Tab" => 9,
            "Enter" => 13,
            _ => 0,
        };
        for kind in ["rawKeyDown", "keyUp"] {
            let event = json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code });
            self.send("Input.dispatchKeyEvent", event);
        }
        self.settle();
    }

    pub fn type_text(&mut self, text: &str) {
        self.send("Input.insertText", json!({ "text": text }));
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.send("Emulation.setDeviceMetricsOverride", size);
        self.settle();
    }

    /// What the page has logged, thrown or requested so far.
    pub fn take_complaints(&mut self) -> Vec<String> {
        self.settle();
        std::mem::take(&mut self.complaints)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let complaints = (!thread::panicking()).then(|| self.take_complaints());
        let close = json!({ "id": 0, "method": "Browser.close" });
        if complaints.is_none() || write!(self.commands, "{close}\0").is_err() {
            let _ = self.child.kill();
        }
        let _ = self.child.wait();
        assert_eq!(complaints.unwrap_or_default(), [""; 0]);
    }
}
