//! Invoice reconciliation: one ledger, which the application's own API and an agent's files share.
//!
//! ```sh
//! cargo run --release --example invoices          # an agent works through the ledger, by the library
//! cargo run --release --example invoices serve    # the API and the provider protocol
//! ```

mod files;
mod ledger;
mod server;

use std::error::Error;
use std::sync::Arc;

use tapebox::{Command, Mount, Runtime, Sandbox, Selection};

use self::files::Invoices;

const AGENT: &str = r#"
cd /invoices
cat INV-1002/summary.md
echo approved > INV-1002/status || echo "(so it must be reconciled first)"
for invoice in *; do
  if cmp -s "$invoice/input/invoice.csv" "$invoice/input/order.csv"; then
    echo reconciled > "$invoice/status" && echo approved > "$invoice/status"
  else
    diff "$invoice"/input/{order,invoice}.csv > "$invoice/comments/difference.txt"
    echo disputed > "$invoice/status"
  fi
done
"#;

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let invoices = Arc::new(Invoices::sample());
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => reconcile(&invoices),
        ["serve"] => server::serve(&invoices, "127.0.0.1:8700"),
        ["serve", address] => server::serve(&invoices, address),
        _ => Err("usage: invoices [serve [ADDRESS]]".into()),
    }
}

fn reconcile(invoices: &Arc<Invoices>) -> Result<(), Box<dyn Error + Send + Sync>> {
    let directory = tempfile::tempdir()?;
    let sandbox = Sandbox::new(&Runtime::new()?, directory.path().join("agent.db"));
    let command = Command::new("sh")
        .args(["-c", AGENT])
        .mount("/invoices", Mount::provider(invoices.clone()))
        .stdout(std::io::stdout())
        .stderr(std::io::stdout());
    let run = sandbox.run(command)?.run;

    println!("\nThe application now has:");
    for invoice in &invoices.ledger().invoices {
        println!("  {} {}", invoice.id, invoice.status);
    }
    println!("\nUndoing the run cannot take back:");
    for effect in sandbox.undo(&Selection::default().ids(run..=run))?.effects {
        println!("  {} {}", effect.action, effect.path);
    }
    Ok(())
}
