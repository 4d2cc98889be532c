//! Ctrl-C, `SIGTERM` and `SIGHUP`. The first stops a run that has started, and keeps it. A later
//! one, or one that finds no run, ends tapebox at once.

use std::sync::{Mutex, MutexGuard, Once, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{mem, process, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tapebox::Cancellation;

/// One request can arrive twice: `timeout` signals the process and then its group, and a wrapper
/// passes on the Ctrl-C that the terminal has sent to both.
pub const ECHO: Duration = Duration::from_millis(500);

struct Current {
    run: Option<Cancellation>,
    /// The exit status for the signal that stopped it.
    status: Option<u8>,
    /// When a signal last stopped a run.
    stopped: Option<Instant>,
}

fn current() -> MutexGuard<'static, Current> {
    static CURRENT: Mutex<Current> = Mutex::new(Current {
        run: None,
        status: None,
        stopped: None,
    });
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the next signal cancels.
pub fn cancellation() -> Cancellation {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        let wanted = [SIGINT, SIGTERM, SIGHUP].into_iter();
        // The thread comes first, since a handler cannot be taken back.
        let (hand_over, handed) = mpsc::channel::<Signals>();
        let listen = move || (handed.recv()).map(|mut signals| signals.forever().for_each(receive));
        // Without handlers, a signal ends tapebox as `kill -9` would, which is safe too.
        if thread::Builder::new().spawn(listen).is_ok()
            && let Ok(signals) = Signals::new(wanted.filter(|&signal| !is_ignored(signal)))
        {
            hand_over.send(signals).expect("the thread waits for them");
        }
    });
    let mut current = current();
    current.stopped = None;
    current.run.insert(Cancellation::default()).clone()
}

pub fn take_status() -> Option<u8> {
    current().status.take()
}

fn receive(signal: i32) {
    let mut current = current();
    if current.stopped.is_some_and(|first| first.elapsed() < ECHO) {
        return;
    }
    if !current.run.take().is_some_and(|run| run.cancel()) {
        process::exit(128 + signal);
    }
    current.status = Some(128 + signal as u8);
    current.stopped = Some(Instant::now());
}

/// A background job or `nohup` starts with a signal ignored, and then it stays so.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
