//! Waiting for the S3 client's futures, on any thread.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use tokio::runtime::{Builder, Runtime};

use crate::error::{OnHost, Result};

/// A runtime of our own. Tokio's `block_on` and drop would panic inside the application's.
pub(super) struct Reactor(Option<Runtime>);

impl Reactor {
    pub fn new() -> Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(2).thread_name("tapebox-s3");
        let runtime = builder.enable_all().build().on_host("the S3 client")?;
        Ok(Self(Some(runtime)))
    }

    pub fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        let _inside = self.0.as_ref().map(Runtime::enter);
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let mut future = pin!(tokio::task::unconstrained(future));
        loop {
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(value) => return value,
                Poll::Pending => thread::park(),
            }
        }
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
