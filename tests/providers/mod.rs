//! Providers: an application's state as files.

mod app;
mod component;
#[cfg(feature = "http-providers")]
mod crashes;
#[cfg(feature = "http-providers")]
mod example;
#[cfg(feature = "http-providers")]
mod http;
mod reading;
mod writing;

use std::sync::Arc;

use tapebox::{Command, Mount, Replay, Sandbox, Verdict};

use self::app::App;
use crate::support::{Outcome, Store};

/// A store, with an [`App`] to mount at `/app`.
struct Bench {
    store: Store,
    sandbox: Sandbox,
    app: Arc<App>,
}

impl Bench {
    fn new() -> Self {
        Self::with(App::new())
    }

    fn with(app: App) -> Self {
        let store = Store::new();
        let sandbox = store.sandbox();
        let app = Arc::new(app);
        Self {
            store,
            sandbox,
            app,
        }
    }

    #[track_caller]
    fn sh(&self, script: &str) -> Outcome {
        self.run(Command::script(script))
    }

    /// Also asserts that the run replays, with the same output and without a request.
    #[track_caller]
    fn run(&self, command: Command) -> Outcome {
        let command = command.mount("/app", Mount::provider(self.app.clone()));
        let output = self.sandbox.run(command.cwd("/app")).unwrap();
        let requests = self.app.requests();
        let echo = self.store.host("echo");
        let replay = Replay::new(output.run).stderr(std::fs::File::create(&echo).unwrap());
        let verdict = self.sandbox.replay(replay).unwrap();
        assert!(matches!(verdict, Verdict::Identical { .. }), "{verdict:?}");
        assert_eq!(std::fs::read(echo).unwrap(), output.stderr);
        assert_eq!(self.app.requests(), requests);
        Outcome {
            code: output.exit_code.into(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    fn assert_sound(&self) {
        assert_eq!(self.sandbox.check().unwrap().problems, [""; 0]);
    }
}
