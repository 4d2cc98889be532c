//! Sandboxes in an async program: runs side by side, streaming, cancellation, and other operations.

use std::error::Error;
use std::io::{self, ErrorKind, Write};

use tapebox::{Command, Runtime, Sandbox, Selection};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

/// A run writes to its sink from a thread of its own, which may therefore block.
struct Chunks(mpsc::Sender<Vec<u8>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(bytes.to_vec());
        sent.map_err(|_| ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let runtime = Runtime::new()?;
    let (first, second) = (Sandbox::in_memory(&runtime)?, Sandbox::in_memory(&runtime)?);

    let (sum, product) = tokio::try_join!(
        first.run_async(Command::script("echo $((6 + 7))")),
        second.run_async(Command::script("echo $((6 * 7))")),
    )?;
    io::stdout().write_all(&[sum.stdout, product.stdout].concat())?;

    // Output arrives while the run goes on, and dropping the future stops it.
    let (sender, mut chunks) = mpsc::channel(16);
    let endless = Command::script("echo started; while :; do :; done");
    let running = first.run_async(endless.stdout(Chunks(sender)));
    io::stdout().write_all(&chunks.recv().await.unwrap_or_default())?;
    drop(running);

    // Every other operation blocks, so it goes where tokio allows that.
    for run in spawn_blocking(move || first.runs(&Selection::default())).await?? {
        println!("run {}: {}", run.id, run.state);
    }
    Ok(())
}
