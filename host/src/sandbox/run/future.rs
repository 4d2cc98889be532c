//! A run as a future.

use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, thread};

use futures_channel::oneshot;

use crate::error::{OnHost, Result};
use crate::machine::Cancellation;
use crate::sandbox::{Command, Output, Sandbox};

/// That of a program's main thread.
const STACK: usize = 8 << 20;

/// A run that [`Sandbox::run_async`] has started. Dropping it [abandons](Cancellation::abandon) the
/// run, which keeps what it has done so far.
#[must_use = "dropping it cancels the run"]
pub struct Running {
    outcome: oneshot::Receiver<thread::Result<Result<Output>>>,
    cancellation: Cancellation,
}

impl Sandbox {
    /// Like [`run`](Self::run), on a thread of its own, which starts at once. The future needs no
    /// particular executor and never blocks one.
    ///
    /// ```
    /// use tapebox::{Command, Runtime, Sandbox};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let sandbox = Sandbox::in_memory(&Runtime::new()?)?;
    /// let output = sandbox.run_async(Command::script("echo hi")).await?;
    /// assert_eq!(output.stdout, b"hi\n");
    /// # Ok(()) }
    /// ```
    pub fn run_async(&self, mut command: Command) -> Running {
        // The command's own may control other runs too, which must outlive this future.
        let cancellation = command.cancellation.child();
        command.cancellation = cancellation.clone();
        let (sandbox, (finished, mut outcome)) = (self.clone(), oneshot::channel());
        let run = move || {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| sandbox.run(command)));
            // The future may have been dropped.
            let _ = finished.send(outcome);
        };
        let thread = thread::Builder::new().name("tapebox run".into());
        if let Err(error) = (thread.stack_size(STACK).spawn(run)).on_host("the run's thread") {
            let failed;
            (failed, outcome) = oneshot::channel();
            let _ = failed.send(Ok(Err(error)));
        }
        Running {
            outcome,
            cancellation,
        }
    }
}

impl Future for Running {
    type Output = Result<Output>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let outcome = ready!(Pin::new(&mut self.outcome).poll(context));
        let outcome = outcome.expect("a run's thread answers once");
        Poll::Ready(outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.cancellation.abandon();
    }
}

impl fmt::Debug for Running {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Running").finish_non_exhaustive()
    }
}
